#include "vqit.h"

#include "../base/fixed.h"
#include "../base/vector.h"
#include "lloyd.h"
#include "exponential.h"
#include "weighted_sum.h"

#define BATCH_SIZE 64 /* distances on the stack at once */

typedef struct {
    size_t width;
    uint32_t max_distance; /* beyond this squared distance the kernel is below 2^-12 */
    uint32_t gain_q28;     /* the base-2 exponent for each unit of squared distance */
    int64_t *sums;         /* one for each value of a row */
} kernel_t;

/* Returns the sum (Q12, at most 2^35) of the kernel from a centroid to some rows, and sets the
 * vector from the centroid to the rows' mean under those weights. */
static int64_t compute_mean_shift(const kernel_t *kernel, const int8_t *centroid,
                                  const int8_t *rows, size_t count, int32_t *shift_q8)
{
    size_t width = kernel->width;
    uint32_t distances[BATCH_SIZE], max_distance = kernel->max_distance,
                                    gain_q28 = kernel->gain_q28;
    pysv_weighted_sum_t weighted_sum;

    pysv_weighted_sum_init(&weighted_sum, kernel->sums, width);
    for (size_t first = 0; first < count; first += BATCH_SIZE) {
        size_t batch = count - first < BATCH_SIZE ? count - first : BATCH_SIZE;
        pysv_compute_squared_distances(centroid, rows + first * width, batch, width, distances);
        for (size_t i = 0; i < batch; i++) {
            if (distances[i] <= max_distance) {
                uint32_t weight_q12 = pysv_exp2_q12((distances[i] * gain_q28 + (1u << 21)) >> 22);
                pysv_weighted_sum_add(&weighted_sum, rows + (first + i) * width,
                                      (int32_t)weight_q12);
            }
        }
    }
    pysv_weighted_sum_flush(&weighted_sum);

    int64_t kernel_sum = weighted_sum.total;
    for (size_t d = 0; d < width; d++) {
        shift_q8[d] =
            kernel_sum ? (int32_t)(kernel->sums[d] * 256 / kernel_sum) - centroid[d] * 256 : 0;
    }
    return kernel_sum;
}

void pysv_run_vqit_step(pysv_training_job_t *job, uint32_t sharpness, uint32_t variance)
{
    size_t width = job->width, size = job->size;
    int64_t *row_kernel_sums = job->scratch, row_potential = 0, centroid_potential = 0;
    kernel_t kernel = {width, PYSV_EXP2_MAX_Q6 / 64 * variance / sharpness,
                       (sharpness << 28) / variance, row_kernel_sums + size};
    int32_t *centroid_shift_q8 = (int32_t *)(kernel.sums + width),
            *steps_q8 = centroid_shift_q8 + width;

    for (size_t k = 0; k < size; k++) {
        const int8_t *centroid = job->centroids + k * width;
        row_potential += row_kernel_sums[k] =
            compute_mean_shift(&kernel, centroid, job->rows, job->count, steps_q8 + k * width);
        centroid_potential +=
            compute_mean_shift(&kernel, centroid, job->centroids, size, centroid_shift_q8);
    }
    int64_t potential_ratio_q12 = row_potential * 4096 / centroid_potential;
    for (size_t k = 0; k < size; k++) {
        int64_t centroid_kernel_sum = compute_mean_shift(&kernel, job->centroids + k * width,
                                                         job->centroids, size, centroid_shift_q8);
        int64_t repulsion = potential_ratio_q12 * centroid_kernel_sum >>
                            12; /* At most row_potential, so at most 2^43. */
        int64_t normalizer = (repulsion > row_kernel_sums[k] ? repulsion : row_kernel_sums[k]) | 1;
        int32_t attraction_q12 = (int32_t)(row_kernel_sums[k] * 4096 / normalizer);
        int32_t repulsion_q12 = (int32_t)(repulsion * 4096 / normalizer);
        for (size_t d = 0; d < width; d++) {
            int32_t *step_q8 = steps_q8 + k * width + d;
            *step_q8 = (attraction_q12 * *step_q8 - repulsion_q12 * centroid_shift_q8[d]) >> 12;
        }
    }
    for (size_t i = 0; i < size * width; i++) {
        job->centroids[i] = pysv_saturate_i8(job->centroids[i] + pysv_round_shift(steps_q8[i], 8));
    }
    job->passes++;
}

/* The rows' total variance about their rounded mean, at least 1. */
static uint32_t compute_total_variance(pysv_training_job_t *job)
{
    pysv_clusters_t clusters;
    pysv_clusters_init_mean(&clusters, job);
    uint64_t sum = pysv_compute_distortion(job->rows, job->count, job->centroids, 1, job->width);
    return (uint32_t)(sum / job->count) + 1;
}

void pysv_train_vqit(pysv_training_job_t *job)
{
    uint32_t variance = compute_total_variance(job);
    pysv_init_random_centroids(job);
    for (uint32_t sharpness = PYSV_VQIT_FIRST_SHARPNESS; sharpness <= PYSV_VQIT_LAST_SHARPNESS;
         sharpness++) {
        pysv_run_vqit_step(job, sharpness, variance);
    }
}
