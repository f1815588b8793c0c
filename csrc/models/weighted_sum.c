#include "weighted_sum.h"

#include "../base/bytes.h"
#include "../base/compiler.h"

void pysv_weighted_sum_init(pysv_weighted_sum_t *sum, int64_t *sums, size_t width)
{
    pysv_zero(sums, width * sizeof *sums);
    sum->sums = sums;
    sum->total = 0;
    sum->width = width;
    sum->pending_count = 0;
}

PYSV_HOT void pysv_weighted_sum_flush(pysv_weighted_sum_t *sum)
{
    if (!sum->pending_count) return;
    for (size_t i = sum->pending_count; i < 4; i++) {
        sum->rows[i] = sum->rows[0];
        sum->weights[i] = 0;
    }
    const int8_t *a = sum->rows[0], *b = sum->rows[1], *c = sum->rows[2], *d = sum->rows[3];
    int32_t weight_a = sum->weights[0], weight_b = sum->weights[1];
    int32_t weight_c = sum->weights[2], weight_d = sum->weights[3];
    int64_t *PYSV_RESTRICT sums = sum->sums;
    sum->total += weight_a + weight_b + weight_c + weight_d;
    sum->pending_count = 0;
    for (size_t i = 0, width = sum->width; i < width; i++) {
        sums[i] += weight_a * a[i] + weight_b * b[i] + weight_c * c[i] + weight_d * d[i];
    }
}
