#include "gemm_packing.h"

#if PYSV_VECTORIZED

#define BATCH PYSV_PACKED_BATCH

void pysv_pack_rows(pysv_packed_rows_t *packed, const int8_t *rows, size_t count, size_t width)
{
    /* A batch may read past a column's end: into the next one, or into zeros after the last. */
    size_t value_count = count * width, capacity = sizeof packed->columns / sizeof *packed->columns;
    packed->rows = rows;
    packed->width = width;
    packed->stride = value_count + BATCH <= capacity ? count : 0;
    if (packed->stride) {
        for (size_t column = 0; column < width; column++) {
            for (size_t row = 0; row < count; row++) {
                packed->columns[column * count + row] = rows[row * width + column];
            }
        }
        for (size_t i = 0; i < BATCH; i++) {
            packed->columns[value_count + i] = 0;
        }
    }
}

/* All in 16-bit lanes: a sum is known modulo 2^16, and the sum of the squares' high bytes locates
 * it within 2^16. */
PYSV_HOT void pysv_compute_packed_distances(const pysv_packed_rows_t *packed, const int8_t *row,
                                            size_t first, size_t count, uint32_t *PYSV_RESTRICT out)
{
    size_t width = packed->width, stride = packed->stride;
    if (!stride) {
        pysv_compute_squared_distances(row, packed->rows + first * width, count, width, out);
        return;
    }
    uint16_t wrapped_sums[BATCH] = {0}, high_sums[BATCH] = {0};
    const int16_t *column = packed->columns + first;
    for (size_t i = 0; i < width; i++, column += stride) {
        for (size_t k = 0; k < BATCH; k++) {
            int16_t difference = (int16_t)(column[k] - row[i]);
            uint16_t square = (uint16_t)(difference * difference);
            wrapped_sums[k] = (uint16_t)(wrapped_sums[k] + square);
            high_sums[k] = (uint16_t)(high_sums[k] + (square >> 8));
        }
    }
    for (size_t k = 0; k < BATCH; k++) {
        out[k] = high_sums[k] * 256u + (uint16_t)(wrapped_sums[k] - high_sums[k] * 256u);
    }
}

#endif
