/* Finds a segment of one recording in two utterances, such as a prompt that the device played.
 *
 * A row of `a` matches a row of `b` if it is clearly nearer to that than to its own next row. Two
 * copies of a recording are at most half a frame apart, so their rows match along a diagonal. A
 * speaker who repeats the words does not keep their timing that exactly. */
#ifndef PYSV_SHARED_SEGMENT_H
#define PYSV_SHARED_SEGMENT_H

#include <stddef.h>
#include <stdint.h>

#include "../generated/shared_segment.h"

/* cffi: begin */
typedef uint32_t pysv_row_distance_t(const int8_t *a, const int8_t *b, size_t width);

/* Rows as in vector.h; each count is at most PYSV_BLOCK_FRAMES. */
typedef struct {
    const int8_t *a, *b;
    size_t a_count, b_count, width;
    pysv_row_distance_t *compute_distance;
} pysv_row_pair_t;

/* The maximum of matches minus mismatches in any segment of a diagonal. For speed, a segment
 * starts only at an even row of `a`. */
unsigned pysv_measure_shared_segment(const pysv_row_pair_t *pair);

/* The squared distance between two mel spectra of at most 64 bands, whatever their levels. Bands
 * more than PYSV_SHARED_SEGMENT_DYNAMIC_RANGE under the peak are floored, as noise differs there.
 */
uint32_t pysv_compute_shape_distance(const int8_t *a, const int8_t *b, size_t width);
/* cffi: end */

#endif
