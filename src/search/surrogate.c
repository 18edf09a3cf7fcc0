/* merit = level + trust * the hints' merit + a process whose covariance is a Matern 5/2 function of
 * the weighted distance between features. The level, the trust and the variance have closed forms.
 * The weights and the noise climb their posterior a little at each fit, which spreads that cost. */
#include "search/surrogate.h"

#include "search/features.h"
#include "search/prior.h"

#include <math.h>
#include <string.h>

/* Loops run over whole groups of LANES, so that compilers vectorise them at -O2. */
enum { LANES = 8, MOST = KS_MOST_KNOWN + KS_MOST_PENDING };
_Static_assert(MOST % LANES == 0, "rows hold whole groups");

#define USUAL_NOISE 0.01 /* as a share of the process's variance */
#define LEAST_NOISE 1e-4 /* outweighs the rounding of covariances to floats */
#define PRIOR_SPREAD 0.8 /* of the logarithm of a weight or the noise */
#define STEP_SIZE 0.3
#define USUAL_TRUST 1
#define TRUST_FIRMNESS 1

/* Fortran's calling convention: columns are our rows, and string lengths come last. */
void dpotrf_(const char *uplo, const int *n, double *a, const int *lda, int *info, size_t);
void dpotri_(const char *uplo, const int *n, double *a, const int *lda, int *info, size_t);
void dtrsv_(const char *uplo, const char *trans, const char *diag, const int *n, const double *a,
            const int *lda, double *x, const int *step, size_t, size_t, size_t);

typedef struct {
    double log_value, log_usual;
    double momentum, mean_square; /* of recent gradients */
} tunable;

struct ks_surrogate {
    const ks_feature *features;
    size_t feature_count;
    const ks_prior *prior;
    tunable *tunables; /* each feature's weight, then the noise */

    float *weights;
    double noise, level, trust, variance;
    int known, count;                               /* count includes the pending */
    float (*values)[MOST];                          /* of each feature, at each spot */
    double hinted[MOST];                            /* the prior's merit of each known spot */
    double influence[MOST];                         /* of each known spot on a prediction */
    double factor[MOST][MOST], inverse[MOST][MOST]; /* of the covariance: Cholesky's, and its own */
    float slope[MOST][MOST];                        /* of the covariance, against distance */
};

ks_surrogate *ks_surrogate_create(ks_trials *trials)
{
    ks_surrogate *m = ks_arena_alloc(&trials->arena, 1, sizeof *m);
    m->features = ks_features_of(trials, &m->feature_count);
    m->prior = ks_prior_create(trials);
    m->tunables = ks_arena_alloc(&trials->arena, m->feature_count + 1, sizeof *m->tunables);
    m->weights = ks_arena_alloc(&trials->arena, m->feature_count, sizeof *m->weights);
    m->values = ks_arena_alloc(&trials->arena, m->feature_count, sizeof *m->values);
    for (size_t f = 0; f <= m->feature_count; f++) {
        double usual = log(f < m->feature_count ? m->features[f].usual_weight : USUAL_NOISE);
        m->tunables[f] = (tunable){.log_value = usual, .log_usual = usual};
    }
    return m;
}

static inline float gap(float a, float b)
{
    float difference = fabsf(a - b);
    return difference < 1 ? difference : 1;
}

/* The covariance of a spot with each of the first `count`, and its slope. */
static void compare(const ks_surrogate *m, const uint32_t *spot, int count, double *alike,
                    float *slope)
{
    float distances[MOST] = {0};
    int groups = (count + LANES - 1) / LANES;
    for (size_t f = 0; f < m->feature_count; f++) {
        const float *values = m->values[f];
        float own = m->features[f].of_level[spot[m->features[f].axis]];
        float weight = m->weights[f];
        for (int i = 0; i < groups * LANES; i++)
            distances[i] += gap(values[i], own) * weight;
    }
    for (int i = 0; i < count; i++) {
        float r = sqrtf(5 * distances[i]);
        float decay = expf(-r);
        alike[i] = (1 + r + r * r * (1.0F / 3)) * decay;
        if (slope)
            slope[i] = -5.0F / 6 * (1 + r) * decay;
    }
}

static void solve(const ks_surrogate *m, const char *transpose, int n, double *vector)
{
    dtrsv_("L", transpose, "N", &n, &m->factor[0][0], &(int){MOST}, vector, &(int){1}, 1, 1, 1);
}

static double dot(const double *a, const double *b, int n)
{
    double sum = 0;
    for (int i = 0; i < n; i++)
        sum += a[i] * b[i];
    return sum;
}

static bool factorise(ks_surrogate *m, const ks_evidence *e, int count)
{
    for (size_t f = 0; f < m->feature_count; f++)
        m->weights[f] = (float)exp(m->tunables[f].log_value);
    m->noise = exp(m->tunables[m->feature_count].log_value) + LEAST_NOISE;
    for (int i = 0; i < count; i++) {
        double alike[MOST];
        compare(m, e->spots[i], i, alike, m->slope[i]);
        for (int j = 0; j < i; j++)
            m->factor[j][i] = alike[j];
        m->factor[i][i] = 1 + m->noise;
    }
    int info = 0;
    dpotrf_("L", &count, &m->factor[0][0], &(int){MOST}, &info, 1);
    return info == 0;
}

/* Generalised least squares, so that a crowd of trials around one optimum counts as few. */
static bool regress(ks_surrogate *m, const ks_evidence *e)
{
    int n = m->known;
    double ones[MOST];
    double hinted[MOST];
    double *rest = m->influence;
    for (int i = 0; i < n; i++) {
        ones[i] = 1;
        hinted[i] = m->hinted[i];
        rest[i] = e->merits[i];
    }
    solve(m, "N", n, ones);
    solve(m, "N", n, hinted);
    solve(m, "N", n, rest);
    double mean_hinted = dot(ones, hinted, n) / dot(ones, ones, n);
    double mean_merit = dot(ones, rest, n) / dot(ones, ones, n);
    for (int i = 0; i < n; i++) {
        hinted[i] -= mean_hinted * ones[i];
        rest[i] -= mean_merit * ones[i];
    }
    m->trust = (dot(hinted, rest, n) + TRUST_FIRMNESS * USUAL_TRUST) /
               (dot(hinted, hinted, n) + TRUST_FIRMNESS);
    m->level = mean_merit - m->trust * mean_hinted;
    for (int i = 0; i < n; i++)
        rest[i] -= m->trust * hinted[i];
    m->variance = dot(rest, rest, n) / n;
    solve(m, "T", n, rest);
    return m->variance > 1e-18;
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

static double gradient_of_weight(const ks_surrogate *m, const float *values)
{
    float sums[LANES] = {0};
    for (int i = 0; i < m->known; i++)
        for (int j = 0; j < i; j += LANES)
            for (int lane = 0; lane < LANES; lane++)
                sums[lane] += m->slope[i][j + lane] * gap(values[i], values[j + lane]);
    double gradient = 0;
    for (int lane = 0; lane < LANES; lane++)
        gradient += sums[lane];
    return gradient;
}

/* Changes only what the next factorisation uses, so predictions still fit the last. */
static void improve(ks_surrogate *m)
{
    int n = m->known;
    int info = 0;
    memcpy(m->inverse, m->factor, (size_t)n * sizeof *m->factor);
    dpotri_("L", &n, &m->inverse[0][0], &(int){MOST}, &info, 1);
    double trace = 0;
    for (int i = 0; i < n; i++) {
        double scaled = m->influence[i] / m->variance;
        for (int j = 0; j < i; j++)
            m->slope[i][j] *= (float)(scaled * m->influence[j] - m->inverse[j][i]);
        for (int j = i; j % LANES != 0; j++)
            m->slope[i][j] = 0;
        trace += scaled * m->influence[i] - m->inverse[i][i];
    }
    for (size_t f = 0; f < m->feature_count; f++)
        nudge(&m->tunables[f], gradient_of_weight(m, m->values[f]));
    nudge(&m->tunables[m->feature_count], trace / 2);
}

bool ks_surrogate_fit(ks_surrogate *m, const ks_evidence *e, int steps)
{
    m->known = (int)e->known;
    m->count = (int)(e->known + e->pending);
    for (size_t f = 0; f < m->feature_count; f++)
        for (int i = 0; i < m->count; i++)
            m->values[f][i] = m->features[f].of_level[e->spots[i][m->features[f].axis]];
    for (int i = 0; i < m->known; i++)
        m->hinted[i] = ks_prior_merit(m->prior, e->spots[i]);
    do {
        if (!factorise(m, e, steps > 1 ? m->known : m->count) || !regress(m, e))
            return false;
        if (steps > 0)
            improve(m);
    } while (--steps > 0);
    return true;
}

static double mean_at(const ks_surrogate *m, const uint32_t *spot, double *alike)
{
    compare(m, spot, m->count, alike, NULL);
    return m->level + m->trust * ks_prior_merit(m->prior, spot) +
           dot(alike, m->influence, m->known);
}

static ks_belief believe(const ks_surrogate *m, double mean, double explained)
{
    return (ks_belief){mean, sqrt(m->variance * KS_MAX(1 - explained, 1e-9))};
}

ks_belief ks_surrogate_predict(const ks_surrogate *m, const uint32_t *spot)
{
    double alike[MOST] = {0};
    double mean = mean_at(m, spot, alike);
    solve(m, "N", m->count, alike);
    return believe(m, mean, dot(alike, alike, m->count));
}

/* All the spots together explain at least as much as the nearest alone. */
ks_belief ks_surrogate_bound(const ks_surrogate *m, const uint32_t *spot)
{
    double alike[MOST] = {0};
    double mean = mean_at(m, spot, alike);
    double nearest = 0;
    for (int i = 0; i < m->count; i++)
        nearest = KS_MAX(nearest, alike[i]);
    return believe(m, mean, nearest * nearest / (1 + m->noise));
}
