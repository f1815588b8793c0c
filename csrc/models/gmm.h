/* Mixtures of diagonal Gaussians over int8 rows of at most PYSV_MAX_MIXTURE_WIDTH values.
 *
 * A component is two int32, `bias` and `shift`, then two int16, p and b, for each value x of a row.
 * The log2 of its weight times its density is, in Q6,
 *
 *     bias - (sum of p x^2 + b 256 x) / 2^shift,
 *
 * one dot product of int16. p is a precision, and -128 b / p the mean. The p of a component add up
 * to less than 2^15 and |b| <= p, so the sum is within 3 * 2^29. Padding has p = b = 0. */
#ifndef PYSV_GMM_H
#define PYSV_GMM_H

#include <stdbool.h>

#include "../generated/mixture.h"
#include "codebook.h"

/* cffi: begin */
typedef struct {
    const uint8_t *components; /* 4-byte aligned, read in place */
    size_t size;
    size_t width;
} pysv_gmm_t;

size_t pysv_gmm_get_component_size(size_t width);

/* False unless the bytes are 1 to PYSV_MAX_CENTROIDS components within the limits above. */
bool pysv_gmm_open(pysv_gmm_t *gmm, const uint8_t *bytes, size_t size, size_t width);

/* log2 of the density at one row. */
int32_t pysv_gmm_compute_log2_density_q6(const pysv_gmm_t *gmm, const int8_t *row);

/* The mean of that over 1 to 2^23 rows, each raised to `floor_q6`, which is within 2^19. */
int32_t pysv_gmm_score_q16(const pysv_gmm_t *gmm, const int8_t *rows, size_t count,
                           int32_t floor_q6);

/* Writes one component, whose first `feature_count` values are not padding. The weight is a ratio,
 * and a variance is at least PYSV_MIN_VARIANCE_Q16. */
void pysv_gmm_write_component(uint32_t weight_numerator, uint32_t weight_denominator,
                              const int32_t *means_q16, const int32_t *variances_q16,
                              size_t feature_count, size_t width, uint8_t *out);

/* Makes a component of each cluster of a trained job that has any rows, and returns their number.
 * `out` is 4-byte aligned, with space for job->size of them. */
size_t pysv_gmm_build_from_codebook(const pysv_training_job_t *job, size_t feature_count,
                                    uint8_t *out);
/* cffi: end */

#endif
