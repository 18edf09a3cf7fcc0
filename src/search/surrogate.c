/* merit = level + trust * the hints' merit + a process whose covariance has two parts. One falls
 * off with the weighted distance between features as a rational quadratic does, and lets parameters
 * act together. The other falls in a straight line, which makes it a sum of one effect for each
 * feature: it carries what a value did in one place to places far away.
 *
 * The level, the trust and the variance have closed forms. The weights and the noise climb their
 * posterior a little at each fit, which spreads that cost. */
#include "search/surrogate.h"

#include "search/lapack.h"
#include "search/prior.h"

#include <math.h>
#include <string.h>

/* Loops run over whole groups of LANES, so that compilers vectorise them at -O2. */
enum { LANES = KS_PREDICTED_TOGETHER, MOST = KS_MOST_KNOWN + KS_MOST_PENDING };

#define ADDITIVE_SLOPE 0.4F
#define USUAL_SOURCE_WEIGHT 0.2
#define USUAL_NOISE 0.015 /* as a share of the process's variance */
#define LEAST_NOISE 1e-3  /* outweighs the rounding of covariances to floats */
#define PRIOR_SPREAD 0.9  /* of the logarithm of a weight or the noise */
#define STEP_SIZE 0.3
#define USUAL_TRUST 1.7
#define TRUST_FIRMNESS 3

typedef struct {
    double log_value, log_usual;
    double momentum, mean_square; /* of recent gradients */
} tunable;

struct ks_surrogate {
    ks_features features;
    size_t axis_count;
    size_t width; /* the features and, with peers, one more: the source */
    const ks_prior *prior;
    tunable *tunables; /* the weight of each of those, then the noise */
};

struct ks_fit {
    ks_surrogate *model;
    const ks_evidence *evidence;
    int rated, count;
    int stride; /* of a row in `values` and the matrices: whole groups */
    float *weights;
    float *values;  /* of each feature, at each spot */
    double *factor; /* of the covariance: Cholesky's, in the lower triangle */
    float *slope;   /* of the covariance, against distance */
    float alike_at_most;
    double noise, level, trust, variance;
    double hinted[MOST];    /* the prior's merit of each rated spot */
    double surprises[MOST]; /* how far each merit is from what those before it foretell */
    float (*asked)[LANES];  /* room for the features of the spots to predict */
};

static tunable start_at(double usual)
{
    return (tunable){.log_value = log(usual), .log_usual = log(usual)};
}

ks_surrogate *ks_surrogate_create(ks_trials *trials, ks_features features)
{
    ks_surrogate *m = ks_arena_alloc(&trials->arena, 1, sizeof *m);
    *m = (ks_surrogate){features, trials->axis_count, features.count + (trials->peer_count > 0),
                        ks_prior_create(trials), NULL};
    m->tunables = ks_arena_alloc(&trials->arena, m->width + 1, sizeof *m->tunables);
    for (size_t f = 0; f < m->width; f++)
        m->tunables[f] =
            start_at(f < features.count ? features.all[f].usual_weight : USUAL_SOURCE_WEIGHT);
    m->tunables[m->width] = start_at(USUAL_NOISE);
    return m;
}

static float feature_at(const ks_surrogate *m, size_t f, const uint32_t *spot, size_t source)
{
    const ks_feature *feature = &m->features.all[f];
    return f < m->features.count ? feature->of_level[spot[feature->axis]] : (float)source;
}

static inline float gap(float a, float b)
{
    float difference = fabsf(a - b);
    return difference < 1 ? difference : 1;
}

/* The covariance of one witness with a group of spots, whose features are `stride` apart. */
static void compare(const ks_fit *fit, int witness, const float *group, size_t stride,
                    float *restrict alike, float *restrict slope)
{
    float distances[LANES] = {0};
    for (size_t f = 0; f < fit->model->width; f++) {
        const float *values = group + f * stride;
        float own = fit->values[f * fit->stride + witness];
        float weight = fit->weights[f];
#pragma GCC unroll 8
        for (int i = 0; i < LANES; i++)
            distances[i] += gap(values[i], own) * weight;
    }
    float shared = fit->alike_at_most - 1;
    for (int i = 0; i < LANES; i++) {
        float base = 1 / (1 + distances[i] / 4);
        float power = (base * base) * (base * base);
        alike[i] = power + shared - ADDITIVE_SLOPE * distances[i];
        slope[i] = -power * base - ADDITIVE_SLOPE;
    }
}

static void solve(const ks_fit *fit, const char *transpose, double *vector)
{
    dtrsv_("U", transpose, "N", &fit->rated, fit->factor, &fit->stride, vector, &(int){1}, 1, 1, 1);
}

static double dot(const double *a, const double *b, int n)
{
    double sum = 0;
    for (int i = 0; i < n; i++)
        sum += a[i] * b[i];
    return sum;
}

static bool factorise(ks_fit *fit, int count)
{
    const ks_surrogate *m = fit->model;
    fit->alike_at_most = 1;
    for (size_t f = 0; f < m->width; f++) {
        fit->weights[f] = (float)exp(m->tunables[f].log_value);
        fit->alike_at_most += ADDITIVE_SLOPE * fit->weights[f];
    }
    fit->noise = exp(m->tunables[m->width].log_value) + LEAST_NOISE;
    for (int i = 0; i < count; i++) {
        size_t row = (size_t)i * fit->stride;
        for (int j = 0; j < i; j += LANES) {
            float alike[LANES];
            compare(fit, i, fit->values + j, fit->stride, alike, &fit->slope[row + j]);
            for (int lane = 0; lane < LANES; lane++)
                fit->factor[row + j + lane] = alike[lane];
        }
        fit->factor[row + i] = fit->alike_at_most + fit->noise;
    }
    int info = 0;
    dpotrf_("U", &count, fit->factor, &fit->stride, &info, 1);
    return info == 0;
}

/* Generalised least squares, so that a crowd of trials around one optimum counts as few. */
static bool regress(ks_fit *fit)
{
    int n = fit->rated;
    double ones[MOST];
    double hinted[MOST];
    double *rest = fit->surprises;
    for (int i = 0; i < n; i++) {
        ones[i] = 1;
        hinted[i] = fit->hinted[i];
        rest[i] = fit->evidence->all[i].merit;
    }
    solve(fit, "T", ones);
    solve(fit, "T", hinted);
    solve(fit, "T", rest);
    double mean_hinted = dot(ones, hinted, n) / dot(ones, ones, n);
    double mean_merit = dot(ones, rest, n) / dot(ones, ones, n);
    for (int i = 0; i < n; i++) {
        hinted[i] -= mean_hinted * ones[i];
        rest[i] -= mean_merit * ones[i];
    }
    fit->trust = (dot(hinted, rest, n) + TRUST_FIRMNESS * USUAL_TRUST) /
                 (dot(hinted, hinted, n) + TRUST_FIRMNESS);
    fit->level = mean_merit - fit->trust * mean_hinted;
    for (int i = 0; i < n; i++)
        rest[i] -= fit->trust * hinted[i];
    fit->variance = dot(rest, rest, n) / n;
    return fit->variance > 1e-18;
}

/* One step, scaled by recent gradients. `gradient` is the log-likelihood's, against the value. */
static void nudge(tunable *t, double gradient)
{
    gradient *= exp(t->log_value);
    gradient -= (t->log_value - t->log_usual) / (PRIOR_SPREAD * PRIOR_SPREAD);
    t->momentum += 0.5 * (gradient - t->momentum);
    t->mean_square += (t->mean_square > 0 ? 0.2 : 1) * (gradient * gradient - t->mean_square);
    t->log_value += STEP_SIZE * t->momentum / sqrt(t->mean_square + 0.25);
}

static double sum_of_sloped_gaps(const ks_fit *fit, const float *values)
{
    float sums[LANES] = {0};
    for (int i = 0; i < fit->rated; i++) {
        const float *slope = &fit->slope[(size_t)i * fit->stride];
        for (int j = 0; j < i; j += LANES)
            for (int lane = 0; lane < LANES; lane++)
                sums[lane] += slope[j + lane] * gap(values[i], values[j + lane]);
    }
    double sum = 0;
    for (int lane = 0; lane < LANES; lane++)
        sum += sums[lane];
    return sum;
}

/* Uses up the factor. */
static void improve(ks_fit *fit)
{
    ks_surrogate *m = fit->model;
    double *influence = fit->surprises;
    solve(fit, "N", influence);
    int info = 0;
    dpotri_("U", &fit->rated, fit->factor, &fit->stride, &info, 1);
    double on_diagonal = 0;
    double off_diagonal = 0;
    for (int i = 0; i < fit->rated; i++) {
        const double *inverse = &fit->factor[(size_t)i * fit->stride];
        float *slope = &fit->slope[(size_t)i * fit->stride];
        double scaled = influence[i] / fit->variance;
        for (int j = 0; j < i; j++) {
            double pull = scaled * influence[j] - inverse[j];
            slope[j] *= (float)pull;
            off_diagonal += pull;
        }
        for (int j = i; j % LANES != 0; j++)
            slope[j] = 0;
        on_diagonal += (scaled * influence[i] - inverse[i]) / 2;
    }
    for (size_t f = 0; f < m->width; f++)
        nudge(&m->tunables[f], sum_of_sloped_gaps(fit, &fit->values[f * fit->stride]) +
                                   ADDITIVE_SLOPE * (on_diagonal + off_diagonal));
    nudge(&m->tunables[m->width], on_diagonal);
}

static ks_fit *start_fit(ks_surrogate *m, const ks_evidence *e, ks_arena *scratch)
{
    size_t stride = (e->count / LANES + 1) * LANES;
    ks_fit *fit = ks_arena_alloc(scratch, 1, sizeof *fit);
    *fit = (ks_fit){.model = m,
                    .evidence = e,
                    .rated = (int)e->rated,
                    .count = (int)e->count,
                    .stride = (int)stride,
                    .weights = ks_arena_alloc(scratch, m->width, sizeof(float)),
                    .values = ks_arena_alloc(scratch, m->width * stride, sizeof(float)),
                    .factor = ks_arena_alloc(scratch, e->count * stride, sizeof(double)),
                    .slope = ks_arena_alloc(scratch, e->count * stride, sizeof(float)),
                    .trust = USUAL_TRUST,
                    .variance = 1,
                    .asked = ks_arena_alloc(scratch, m->width, sizeof *fit->asked)};
    for (size_t f = 0; f < m->width; f++)
        for (size_t i = 0; i < e->count; i++)
            fit->values[f * stride + i] = feature_at(m, f, e->all[i].spot, e->all[i].source);
    for (size_t i = 0; i < e->rated; i++)
        fit->hinted[i] = ks_prior_merit(m->prior, e->all[i].spot);
    return fit;
}

const ks_fit *ks_surrogate_fit(ks_surrogate *m, const ks_evidence *e, int steps, ks_arena *scratch)
{
    ks_fit *fit = start_fit(m, e, scratch);
    for (; fit->rated > 0 && steps > 0; steps--) {
        if (!factorise(fit, fit->rated) || !regress(fit))
            return NULL;
        improve(fit);
    }
    return factorise(fit, fit->count) && (fit->rated == 0 || regress(fit)) ? fit : NULL;
}

/* One row of a forward substitution, for a group of right-hand sides. */
static void substitute(const double *row, int index, float (*solved)[LANES], const float *sides)
{
    float rest[LANES];
    memcpy(rest, sides, sizeof rest);
    for (int j = 0; j < index; j++) {
        float factor = (float)row[j];
#pragma GCC unroll 8
        for (int lane = 0; lane < LANES; lane++)
            rest[lane] -= factor * solved[j][lane];
    }
    float scale = (float)(1 / row[index]);
    for (int lane = 0; lane < LANES; lane++)
        solved[index][lane] = rest[lane] * scale;
}

void ks_fit_predict(const ks_fit *fit, const uint32_t *spots, size_t count, ks_belief *beliefs)
{
    const ks_surrogate *m = fit->model;
    for (size_t f = 0; f < m->width; f++)
        for (size_t s = 0; s < count; s++)
            fit->asked[f][s] = feature_at(m, f, spots + s * m->axis_count, 0);
    float solved[MOST][LANES];
    float means[LANES] = {0};
    float explained[LANES] = {0};
    for (int i = 0; i < fit->count; i++) {
        float alike[LANES];
        float unused[LANES];
        compare(fit, i, (const float *)fit->asked, LANES, alike, unused);
        substitute(&fit->factor[(size_t)i * fit->stride], i, solved, alike);
        float surprise = (float)fit->surprises[i];
        for (int lane = 0; lane < LANES; lane++) {
            means[lane] += solved[i][lane] * surprise;
            explained[lane] += solved[i][lane] * solved[i][lane];
        }
    }
    for (size_t s = 0; s < count; s++) {
        double hinted = ks_prior_merit(m->prior, spots + s * m->axis_count);
        double unexplained = fmax(fit->alike_at_most - explained[s], 1e-6);
        beliefs[s] = (ks_belief){fit->level + fit->trust * hinted + means[s],
                                 sqrt(fit->variance * unexplained)};
    }
}
