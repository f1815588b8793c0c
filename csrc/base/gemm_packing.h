/* Rows that many other rows are compared with. A microcontroller only stores a pointer to them. A
 * 64-bit host also copies them in column-major order, into 32 kB, so that its vectorized code has
 * one row per lane and needs no horizontal sums. */
#ifndef PYSV_GEMM_PACKING_H
#define PYSV_GEMM_PACKING_H

#include "compiler.h"
#include "vector.h"

#define PYSV_PACKED_BATCH 32

typedef struct {
    const int8_t *rows;
    size_t width;
#if PYSV_VECTORIZED
    size_t stride; /* between columns; 0 if there is no copy */
    int16_t columns[16384];
#endif
} pysv_packed_rows_t;

/* pysv_pack_rows: `rows` are as in vector.h, and must stay valid and unchanged. A `count` of 0
 * makes no copy, which is faster for a single use.
 * pysv_compute_packed_distances: as pysv_compute_squared_distances, to `count` rows from `first`.
 * `count` is at most PYSV_PACKED_BATCH, and `out` has PYSV_PACKED_BATCH elements. */
#if PYSV_VECTORIZED

void pysv_pack_rows(pysv_packed_rows_t *packed, const int8_t *rows, size_t count, size_t width);
void pysv_compute_packed_distances(const pysv_packed_rows_t *packed, const int8_t *row,
                                   size_t first, size_t count, uint32_t *out);

#else

PYSV_INLINE void pysv_pack_rows(pysv_packed_rows_t *packed, const int8_t *rows, size_t count,
                                 size_t width)
{
    (void)count;
    packed->rows = rows;
    packed->width = width;
}

PYSV_INLINE void pysv_compute_packed_distances(const pysv_packed_rows_t *packed, const int8_t *row,
                                               size_t first, size_t count, uint32_t *out)
{
    pysv_compute_squared_distances(row, packed->rows + first * packed->width, count, packed->width,
                                   out);
}

#endif
#endif
