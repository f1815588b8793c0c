/* Pop and Lupu's three distances from a reference to a probe, each a mean of Euclidean distances
 * between rows of PYSV_PAPER_WIDTH values. The results are in Q8, and below 2^18. */
#ifndef PYSV_DISTANCES_H
#define PYSV_DISTANCES_H

#include <stddef.h>
#include <stdint.h>

#include "../generated/paper_features.h"

/* cffi: begin */
typedef struct {
    const int8_t *rows;
    size_t count; /* at least 1 */
} pysv_sequence_t;

/* From each of the probe's frames, of which there are under 2^16, to its nearest centroid.
 * It needs no scratch. */
uint32_t pysv_compute_vq_distance_q8(pysv_sequence_t codebook, pysv_sequence_t frames,
                                     void *scratch);

/* Along the best symmetric path. Neither side has more than PYSV_BLOCK_FRAMES rows. */
uint32_t pysv_compute_dtw_distance_q8(pysv_sequence_t reference, pysv_sequence_t probe,
                                      void *scratch);

/* The same between two codebooks, once position i of the probe's holds its centroid nearest to
 * reference centroid i. */
uint32_t pysv_compute_vq_dtw_distance_q8(pysv_sequence_t reference, pysv_sequence_t probe,
                                         void *scratch);

/* From each centroid to the nearest other; 0 if there is only one. */
uint32_t pysv_compute_centroid_spacing_q8(pysv_sequence_t codebook);

/* Bytes of 8-byte aligned scratch for the DTW distances, with a reference of up to `count` rows. */
size_t pysv_get_dtw_distance_scratch_size(size_t count);
size_t pysv_get_vq_dtw_distance_scratch_size(size_t count);
/* cffi: end */

typedef uint32_t pysv_distance_function_t(pysv_sequence_t reference, pysv_sequence_t probe,
                                          void *scratch);

#endif
