/* A weighted sum of int8 rows. They are added four at a time, so that each 64-bit sum is fetched
 * once for all four. */
#ifndef PYSV_WEIGHTED_SUM_H
#define PYSV_WEIGHTED_SUM_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    int64_t *sums; /* one for each value; complete only after pysv_weighted_sum_flush */
    int64_t total; /* of the weights, likewise */
    size_t width, pending_count;
    const int8_t *rows[4];
    int32_t weights[4];
} pysv_weighted_sum_t;

/* Starts from zero. */
void pysv_weighted_sum_init(pysv_weighted_sum_t *sum, int64_t *sums, size_t width);
void pysv_weighted_sum_flush(pysv_weighted_sum_t *sum);

/* `weight` is below 2^22 in magnitude. The row stays in place until the next flush. */
static inline void pysv_weighted_sum_add(pysv_weighted_sum_t *sum, const int8_t *row,
                                         int32_t weight)
{
    sum->rows[sum->pending_count] = row;
    sum->weights[sum->pending_count] = weight;
    if (++sum->pending_count == 4) pysv_weighted_sum_flush(sum);
}

#endif
