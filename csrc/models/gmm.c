#include "gmm.h"

#include "../base/bytes.h"
#include "../base/fixed.h"
#include "../base/simd16x2.h"
#include "exponential.h"

typedef struct {
    int32_t bias_q6;
    uint32_t shift;
    int16_t terms[]; /* p and b, interleaved */
} component_t;

#define MAX_SHIFT 24
#define MIN_BIAS_Q6 (-(1 << 28)) /* p mean^2 / 2^shift is below 2^22 for each value */
#define MAX_BIAS_Q6 (1 << 16)

size_t pysv_gmm_get_component_size(size_t width) { return sizeof(component_t) + 4 * width; }

static const component_t *get_component(const pysv_gmm_t *gmm, size_t index)
{
    return (const void *)(gmm->components + index * pysv_gmm_get_component_size(gmm->width));
}

static bool is_within_limits(const component_t *gaussian, size_t width)
{
    int32_t total = 0;
    for (size_t d = 0; d < width; d++) {
        int32_t p = gaussian->terms[2 * d], b = gaussian->terms[2 * d + 1];
        if (b > p || b < -p) {
            return false;
        }
        total += p;
    }
    return total <= INT16_MAX && gaussian->shift <= MAX_SHIFT && gaussian->bias_q6 >= MIN_BIAS_Q6 &&
           gaussian->bias_q6 <= MAX_BIAS_Q6;
}

bool pysv_gmm_open(pysv_gmm_t *gmm, const uint8_t *bytes, size_t size, size_t width)
{
    size_t component_size = pysv_gmm_get_component_size(width);
    gmm->components = bytes;
    gmm->size = size / component_size;
    gmm->width = width;
    bool is_valid = size && size % component_size == 0 && gmm->size <= PYSV_MAX_CENTROIDS;
    for (size_t k = 0; is_valid && k < gmm->size; k++) {
        is_valid = is_within_limits(get_component(gmm, k), width);
    }
    return is_valid;
}

/* `count` is a multiple of 8. */
PYSV_INLINE int32_t compute_dot(const int16_t *a, const int16_t *b, size_t count)
{
    int32_t sum = 0;
#if PYSV_VECTORIZED
    for (size_t i = 0; i < count; i++) {
        sum += a[i] * b[i];
    }
#else
    for (const int16_t *end = a + count; a != end; a += 8, b += 8) {
        PYSV_REPEAT(i, 4, {
            pysv_simd16x2_t pair = pysv_simd16x2_load(a + 2 * i);
            sum = pysv_simd16x2_dot(pair, pysv_simd16x2_load(b + 2 * i), sum);
        });
    }
#endif
    return sum;
}

PYSV_HOT int32_t pysv_gmm_compute_log2_density_q6(const pysv_gmm_t *gmm, const int8_t *row)
{
    int16_t powers[2 * PYSV_MAX_MIXTURE_WIDTH] PYSV_ALIGNED;
    for (size_t d = 0; d < gmm->width; d++) {
        powers[2 * d] = (int16_t)(row[d] * row[d]);
        powers[2 * d + 1] = (int16_t)(row[d] * 256);
    }

    int32_t best_q6 = INT32_MIN;
    uint32_t sum_q12 = 0; /* of the densities so far, over the best one's */
    for (size_t k = 0; k < gmm->size; k++) {
        const component_t *gaussian = get_component(gmm, k);
        int32_t quadratic_q6 =
            compute_dot(gaussian->terms, powers, 2 * gmm->width) >> gaussian->shift;
        int32_t log_q6 = gaussian->bias_q6 - quadratic_q6;
        if (log_q6 > best_q6) {
            uint32_t difference_q6 = (uint32_t)log_q6 - (uint32_t)best_q6;
            sum_q12 =
                difference_q6 > PYSV_EXP2_MAX_Q6 ? 0 : sum_q12 * pysv_exp2_q12(difference_q6) >> 12;
            best_q6 = log_q6;
        }
        uint32_t difference_q6 = (uint32_t)best_q6 - (uint32_t)log_q6;
        if (difference_q6 <= PYSV_EXP2_MAX_Q6) {
            sum_q12 += pysv_exp2_q12(difference_q6);
        }
    }
    return best_q6 + pysv_round_shift(pysv_log2_q16(sum_q12), 10) - 12 * 64;
}

int32_t pysv_gmm_score_q16(const pysv_gmm_t *gmm, const int8_t *rows, size_t count,
                           int32_t floor_q6)
{
    int64_t sum_q6 = 0;
    for (size_t i = 0; i < count; i++) {
        sum_q6 += pysv_clamp(pysv_gmm_compute_log2_density_q6(gmm, rows + i * gmm->width), floor_q6,
                             MAX_BIAS_Q6);
    }
    return (int32_t)(sum_q6 * 1024 / (int64_t)count);
}

/* log2(e) / (2 variance) in Q6, times 2^MAX_SHIFT: below 2^32. */
static uint32_t compute_precision(int32_t variance_q16)
{
    return (uint32_t)(((uint64_t)PYSV_LOG2_E_Q16 << (5 + MAX_SHIFT)) / (uint32_t)variance_q16);
}

void pysv_gmm_write_component(uint32_t weight_numerator, uint32_t weight_denominator,
                              const int32_t *means_q16, const int32_t *variances_q16,
                              size_t feature_count, size_t width, uint8_t *out)
{
    uint64_t total = 0;
    for (size_t d = 0; d < feature_count; d++) {
        total += compute_precision(variances_q16[d]);
    }
    unsigned dropped_bits = 1; /* Rounding adds at most 1 to each p. */
    while (total >> dropped_bits >= INT16_MAX - feature_count) {
        dropped_bits++;
    }

    component_t *gaussian = (void *)out;
    pysv_zero(out, pysv_gmm_get_component_size(width));
    gaussian->shift = MAX_SHIFT - dropped_bits;
    /* The normalizer is that of the rounded terms, so the density still integrates to one. */
    int32_t twice_peak_q16 =
        2 * (pysv_log2_q16(weight_numerator) - pysv_log2_q16(weight_denominator));
    uint64_t mean_term_q8 = 0; /* the sum of p mean^2 */
    for (size_t d = 0; d < feature_count; d++) {
        int32_t p = pysv_max(
            (int32_t)(((compute_precision(variances_q16[d]) >> (dropped_bits - 1)) + 1) >> 1), 1);
        int32_t b = -pysv_round_shift(p * pysv_round_shift(means_q16[d], 8), 15);
        gaussian->terms[2 * d] = (int16_t)p;
        gaussian->terms[2 * d + 1] = (int16_t)b;
        mean_term_q8 += ((uint64_t)(b * b) << 22) / (uint32_t)p;
        twice_peak_q16 += pysv_log2_q16((uint32_t)p) - (6 + (int32_t)gaussian->shift) * 65536 -
                          PYSV_LOG2_PI_LOG2_E_Q16;
    }
    gaussian->bias_q6 =
        pysv_round_shift(twice_peak_q16, 11) - (int32_t)(mean_term_q8 >> (8 + gaussian->shift));
}

/* The mean and variance of the rows with one label, or of all of them; returns their number. */
static uint32_t compute_moments(const pysv_training_job_t *job, const uint8_t *labels,
                                size_t cluster, int32_t *means_q16, int32_t *variances_q16)
{
    size_t width = job->width;
    int64_t *PYSV_RESTRICT squares = job->scratch;
    int32_t *PYSV_RESTRICT sums = means_q16;
    uint32_t count = 0;
    pysv_zero(squares, width * sizeof *squares);
    pysv_zero(sums, width * sizeof *sums);
    for (size_t i = 0; i < job->count; i++) {
        if (!labels || labels[i] == cluster) {
            const int8_t *row = job->rows + i * width;
            for (size_t d = 0; d < width; d++) {
                sums[d] += row[d];
                squares[d] += (uint32_t)(row[d] * row[d]);
            }
            count++;
        }
    }
    for (size_t d = 0; d < width && count; d++) {
        int64_t sum = sums[d], mean_q16 = sum * 65536 / count;
        variances_q16[d] = (int32_t)((squares[d] * 65536 - sum * mean_q16) / count);
        sums[d] = (int32_t)mean_q16;
    }
    return count;
}

size_t pysv_gmm_build_from_codebook(const pysv_training_job_t *job, size_t feature_count,
                                    uint8_t *out)
{
    size_t width = job->width, size = 0;
    int32_t *means_q16 = (int32_t *)job->scratch + 2 * width, *variances_q16 = means_q16 + width;
    int32_t *overall_q16 = variances_q16 + width;
    uint8_t *labels = (uint8_t *)(overall_q16 + width);

    compute_moments(job, NULL, 0, means_q16, overall_q16);
    for (size_t i = 0; i < job->count; i++) {
        labels[i] =
            (uint8_t)pysv_find_nearest(job->rows + i * width, job->centroids, job->size, width)
                .index;
    }
    for (size_t k = 0; k < job->size; k++) {
        uint32_t count = compute_moments(job, labels, k, means_q16, variances_q16);
        if (count) {
            for (size_t d = 0; d < feature_count; d++) {
                variances_q16[d] +=
                    overall_q16[d] / PYSV_VARIANCE_SMOOTHING_DIVISOR + PYSV_MIN_VARIANCE_Q16;
            }
            pysv_gmm_write_component(count, (uint32_t)job->count, means_q16, variances_q16,
                                     feature_count, width,
                                     out + size++ * pysv_gmm_get_component_size(width));
        }
    }
    return size;
}
