#include "search/forecast.h"

#include <math.h>

/* The logarithm of the time is taken as a sum with a term for each parameter. Each term is a line
 * over the value's place in its list, which a handful of compiles can fit, plus a correction for
 * the value itself, which takes more. The lines are fitted by recursive least squares. */

enum { MAX_CORRECTED = 64 }; /* values of one parameter that get a correction of their own */
static const double FIRST_SLOPE = 0.1; /* lists tend to run from small tiles to large */
static const double CORRECTION_RATE = 0.1;

struct ks_forecast {
    size_t size; /* the parameters, then a constant */
    double *steps, *weights, *covariance, *corrections;
    double *features, *gain;
};

ks_forecast *ks_forecast_create(const ks_value *values, size_t param_count, ks_arena *arena)
{
    ks_forecast *f = ks_arena_alloc(arena, 1, sizeof *f);
    size_t size = param_count + 1;
    *f = (ks_forecast){.size = size,
                       .steps = ks_arena_alloc(arena, size, sizeof(double)),
                       .weights = ks_arena_alloc(arena, size, sizeof(double)),
                       .covariance = ks_arena_alloc(arena, size * size, sizeof(double)),
                       .corrections = ks_arena_alloc(arena, size * MAX_CORRECTED, sizeof(double)),
                       .features = ks_arena_alloc(arena, size, sizeof(double)),
                       .gain = ks_arena_alloc(arena, size, sizeof(double))};
    for (size_t p = 0; p < param_count; p++) {
        f->steps[p] = values[p].count > 1 ? 1.0 / (values[p].count - 1) : 0;
        f->weights[p] = FIRST_SLOPE;
        f->covariance[p * size + p] = 4;
    }
    f->covariance[size * size - 1] = 100;
    return f;
}

static double *correction_of(const ks_forecast *f, size_t param, uint32_t index)
{
    return &f->corrections[param * MAX_CORRECTED + KS_MIN(index, MAX_CORRECTED - 1)];
}

static double log_seconds(const ks_forecast *f, const uint32_t *point)
{
    double sum = f->weights[f->size - 1];
    for (size_t p = 0; p + 1 < f->size; p++)
        sum += f->weights[p] * f->steps[p] * point[p] + *correction_of(f, p, point[p]);
    return sum;
}

double ks_forecast_seconds(const ks_forecast *f, const uint32_t *point)
{
    return exp(fmin(log_seconds(f, point), 20));
}

void ks_forecast_learn(ks_forecast *f, const uint32_t *point, double seconds)
{
    size_t size = f->size;
    double target = log(fmax(seconds, 1e-3));
    double error = target - log_seconds(f, point);
    for (size_t p = 0; p < size; p++)
        f->features[p] = p + 1 < size ? f->steps[p] * point[p] : 1;
    double spread = 1;
    for (size_t i = 0; i < size; i++) {
        f->gain[i] = 0;
        for (size_t j = 0; j < size; j++)
            f->gain[i] += f->covariance[i * size + j] * f->features[j];
        spread += f->gain[i] * f->features[i];
    }
    for (size_t i = 0; i < size; i++) {
        f->weights[i] += f->gain[i] / spread * error;
        for (size_t j = 0; j < size; j++)
            f->covariance[i * size + j] -= f->gain[i] * f->gain[j] / spread;
    }
    double rest = target - log_seconds(f, point);
    for (size_t p = 0; p + 1 < size; p++)
        *correction_of(f, p, point[p]) += CORRECTION_RATE * rest / (double)size;
}
