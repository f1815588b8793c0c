/* Single-precision EM for a diagonal mixture: the baseline for the codebook trainers.
 * The twin of pysv/reference/models/em.py. Inverse variances and logarithms are taken once a pass,
 * and the loops over a row are unrolled, so a chip with an FPU keeps the row in registers. */
#include "generated/paper_features.h"
#include "models/gmm.h"

#define DIMENSION PYSV_PAPER_MFCC_COUNT
#define FOR_EACH_VALUE(d) _Pragma("GCC unroll 16") for (size_t d = 0; d < DIMENSION; d++)

float expf(float x);
float logf(float x);

typedef struct {
    float weight, means[DIMENSION], variances[DIMENSION];
    float bias, square_terms[DIMENSION], linear_terms[DIMENSION]; /* of the log density */
    float count, sums[DIMENSION], squares[DIMENSION];
    float density; /* of the current row */
} component_t;

typedef struct {
    float variance_floors[DIMENSION];
    float log_likelihood; /* of the previous pass */
} em_state_t;

size_t em_get_scratch_size(size_t size) { return size * sizeof(component_t); }

static void load_row(const pysv_training_job_t *job, const int8_t *rows, size_t index, float *x)
{
    FOR_EACH_VALUE(d) { x[d] = rows[index * job->width + d]; }
}

static void init_mixture(pysv_training_job_t *job, component_t *mixture, float *floors)
{
    float x[DIMENSION], sums[DIMENSION] = {0}, squares[DIMENSION] = {0};
    float scale = 1.0f / (float)job->count;
    for (size_t i = 0; i < job->count; i++) {
        load_row(job, job->rows, i, x);
        FOR_EACH_VALUE(d) { sums[d] += x[d], squares[d] += x[d] * x[d]; }
    }
    pysv_init_random_centroids(job);
    for (size_t k = 0; k < job->size; k++) {
        mixture[k].weight = 1.0f / (float)job->size;
        load_row(job, job->centroids, k, mixture[k].means);
    }
    for (size_t d = 0; d < DIMENSION; d++) {
        float variance = (squares[d] - sums[d] * sums[d] * scale) * scale;
        floors[d] = variance / PYSV_VARIANCE_SMOOTHING_DIVISOR + PYSV_MIN_VARIANCE_Q16 / 65536.0f;
        for (size_t k = 0; k < job->size; k++) {
            mixture[k].variances[d] = variance + floors[d];
        }
    }
}

static void prepare_component(component_t *c)
{
    c->bias = logf(c->weight);
    c->count = 1e-15f;
    for (size_t d = 0; d < DIMENSION; d++) {
        float precision = 1.0f / c->variances[d];
        c->square_terms[d] = -0.5f * precision;
        c->linear_terms[d] = c->means[d] * precision;
        c->bias += 0.5f * (logf(precision) - c->means[d] * c->linear_terms[d]);
        c->sums[d] = c->squares[d] = 0;
    }
}

/* The E-step: adds one row to every component's sums. Returns its log-likelihood plus a constant. */
static float accumulate_row(const pysv_training_job_t *job, size_t index, component_t *restrict mixture)
{
    component_t *end = mixture + job->size;
    float x[DIMENSION], xx[DIMENSION], best = -3e38f, total = 0;
    load_row(job, job->rows, index, x);
    for (component_t *c = mixture; c < end; c++) {
        float sum = c->bias;
        FOR_EACH_VALUE(d) { sum += (c->square_terms[d] * x[d] + c->linear_terms[d]) * x[d]; }
        c->density = sum;
        best = sum > best ? sum : best;
    }
    for (component_t *c = mixture; c < end; c++) {
        total += c->density = expf(c->density - best);
    }
    float scale = 1.0f / total;
    FOR_EACH_VALUE(d) { xx[d] = x[d] * x[d]; }
    for (component_t *c = mixture; c < end; c++) {
        float posterior = c->density * scale;
        c->count += posterior;
        FOR_EACH_VALUE(d) { c->sums[d] += posterior * x[d], c->squares[d] += posterior * xx[d]; }
    }
    return best + logf(total);
}

/* The M-step. */
static void update_component(component_t *c, float row_count, const float *floors)
{
    float scale = 1.0f / c->count;
    c->weight = c->count / row_count;
    for (size_t d = 0; d < DIMENSION; d++) {
        c->means[d] = c->sums[d] * scale;
        c->variances[d] = c->squares[d] * scale - c->means[d] * c->means[d] + floors[d];
    }
}

/* job->scratch has em_get_scratch_size bytes, and holds the mixture. */
void em_begin(pysv_training_job_t *job, em_state_t *state)
{
    init_mixture(job, job->scratch, state->variance_floors);
    state->log_likelihood = -3e38f;
}

/* Returns true if another pass is needed. */
bool em_run_pass(pysv_training_job_t *job, em_state_t *state)
{
    component_t *mixture = job->scratch;
    float row_count = (float)job->count, log_likelihood = 0;
    for (size_t k = 0; k < job->size; k++) {
        prepare_component(mixture + k);
    }
    for (size_t i = 0; i < job->count; i++) {
        log_likelihood += accumulate_row(job, i, mixture);
    }
    for (size_t k = 0; k < job->size; k++) {
        update_component(mixture + k, row_count, state->variance_floors);
    }
    float change = (log_likelihood - state->log_likelihood) / row_count;
    state->log_likelihood = log_likelihood;
    return ++job->passes < EM_MAX_PASSES && (change >= EM_TOLERANCE || change <= -EM_TOLERANCE);
}
