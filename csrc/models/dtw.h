/* Dynamic time warping with the symmetric step, on one row of cells:
 *     g(i,j) = min(g(i-1,j-1) + 2d, g(i-1,j) + d, g(i,j-1) + d),   g(1,1) = 2d.
 * A tie goes to the first of the three. */
#ifndef PYSV_DTW_H
#define PYSV_DTW_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* cffi: begin */
/* Rows as in vector.h, at most 64 wide; each count is at least 1, and their sum at most 1024 for
 * squared distances or 65536 for Euclidean ones, so that g stays below 2^32. */
typedef struct {
    const int8_t *a, *b;
    size_t a_count, b_count, width;
    size_t band;    /* how far in b the path may stray from the straight line; 0 for any way */
    bool euclidean; /* d is the distance in Q4, in place of its square */
    uint16_t window_prior; /* the typical d; 0 to leave max_window_mean uncomputed */
    /* If not NULL, called with `source` for each row of a in turn, so that a need not be held. */
    const int8_t *(*read_next_a)(void *source);
    void *source;
} pysv_dtw_alignment_t;

typedef struct {
    uint32_t total; /* g at the end: divide by a_count + b_count for the mean of d */
    /* The maximum of the running mean of d along that path. It starts from window_prior, so
     * that the first word counts as much as the last. It forgets in 32 steps (16 rows of each
     * side), and counts d as at most 65535. */
    uint32_t max_window_mean;
} pysv_dtw_cost_t;

/* Bytes of 4-byte aligned scratch. Only the counts, the band and `window_prior` matter. */
size_t pysv_get_dtw_scratch_size(const pysv_dtw_alignment_t *alignment);
pysv_dtw_cost_t pysv_run_dtw(const pysv_dtw_alignment_t *alignment, void *scratch);

/* The same in parts: consecutive, non-empty ranges of rows of `a`, with `scratch` preserved between
 * the calls. The result is valid once `end_row` is a_count. */
pysv_dtw_cost_t pysv_run_dtw_rows(const pysv_dtw_alignment_t *alignment, size_t first_row,
                                  size_t end_row, void *scratch);
/* cffi: end */

#endif
