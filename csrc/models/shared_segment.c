#include "shared_segment.h"

#include <stdbool.h>

#include "../base/fixed.h"

PYSV_COLD
unsigned pysv_measure_shared_segment(const pysv_row_pair_t *pair)
{
    size_t width = pair->width, row_count = pair->a_count - 1; /* The last has no next row. */
    int32_t max_run = 0;
    for (size_t diagonal = 1; diagonal < row_count + pair->b_count; diagonal++) {
        size_t i = diagonal < row_count ? row_count - diagonal : 0, j = i + diagonal - row_count;
        for (int32_t run = 0; i < row_count && j < pair->b_count; i++, j++) {
            if (run || i % 2 == 0) {
                const int8_t *row = pair->a + i * width;
                bool is_match =
                    4 * pair->compute_distance(row, pair->b + j * width, width) <
                    PYSV_SHARED_SEGMENT_MATCH_RATIO_Q2 *
                        pair->compute_distance(row, row + width, width);
                run = is_match ? run + 1 : pysv_max(run - 1, 0);
                max_run = pysv_max(max_run, run);
            }
        }
    }
    return (unsigned)max_run;
}

uint32_t pysv_compute_shape_distance(const int8_t *a, const int8_t *b, size_t width)
{
    int32_t a_peak = INT8_MIN, b_peak = INT8_MIN, sum = 0, square_sum = 0;
    for (size_t band = 0; band < width; band++) {
        a_peak = pysv_max(a_peak, a[band]);
        b_peak = pysv_max(b_peak, b[band]);
    }
    for (size_t band = 0; band < width; band++) {
        int32_t difference = pysv_max(a[band] - a_peak, -PYSV_SHARED_SEGMENT_DYNAMIC_RANGE) -
                             pysv_max(b[band] - b_peak, -PYSV_SHARED_SEGMENT_DYNAMIC_RANGE);
        sum += difference;
        square_sum += difference * difference;
    }
    /* `width` times the squared distance after each side's mean is removed: below 2^24. */
    return (uint32_t)((int32_t)width * square_sum - sum * sum);
}
