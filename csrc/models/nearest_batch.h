/* Codebook search for many rows at once, on a 64-bit host. Each vector lane holds one row, so
 * ranking the centroids needs no horizontal reduction. */
#ifndef PYSV_NEAREST_BATCH_H
#define PYSV_NEAREST_BATCH_H

#include "codebook.h"

#if PYSV_VECTORIZED
/* pysv_find_nearest among the first `size` centroids of `job`, for the `count` rows whose indices
 * are first + offsets[k]. It takes 38 kB of stack. */
void pysv_find_nearest_batch(const pysv_training_job_t *job, size_t size, size_t first,
                             const uint8_t *offsets, size_t count, pysv_nearest_t *results);
#endif

#endif
