/* A sum has at most 256 products or squares, each below 2^16. `is_distance` is always a constant,
 * so each loop is written once and compiled twice.
 *
 * Each target defines reduce_rows, which writes out[k] for the first `row_count` of `rows`. A
 * larger `row_count` loads the shared row less often; BLOCK_ROWS is limited by the registers. */
#include "vector.h"

#include <stdbool.h>

#include "simd16x2.h"

#if PYSV_HELIUM
#include <arm_mve.h>

#define BLOCK_ROWS 4

PYSV_INLINE int32_t accumulate_vector(int32_t sum, int8x16_t a, int8x16_t b, bool is_distance)
{
    if (!is_distance) {
        return vmladavaq_s8(sum, a, b);
    }
    uint8x16_t difference = vreinterpretq_u8_s8(vabdq_s8(a, b));
    return (int32_t)vmladavaq_u8((uint32_t)sum, difference, difference);
}

/* The first 4 to 16 values are loaded under a predicate, which leaves whole vectors. */
PYSV_INLINE void reduce_rows(const int8_t *row, const int8_t *rows, int row_count, size_t width,
                             int32_t *out, bool is_distance)
{
    int32_t sums[BLOCK_ROWS] = {0};
    size_t column = (width - 1) % 16 + 1;
    mve_pred16_t predicate = vctp8q(column);
    int8x16_t a = vldrbq_z_s8(row, predicate);
    PYSV_REPEAT(k, BLOCK_ROWS, if (k < row_count) {
        sums[k] = accumulate_vector(0, a, vldrbq_z_s8(rows + k * width, predicate), is_distance);
    });
    for (; column < width; column += 16) {
        a = vldrbq_s8(row + column);
        PYSV_REPEAT(k, BLOCK_ROWS, if (k < row_count) {
            int8x16_t b = vldrbq_s8(rows + k * width + column);
            sums[k] = accumulate_vector(sums[k], a, b, is_distance);
        });
    }
    PYSV_REPEAT(k, BLOCK_ROWS, if (k < row_count) { out[k] = sums[k]; });
}

/* For a `width` of `vector_count` vectors, 2 or 3, `row` stays in registers. The last vector ends
 * at the row's end, and `mask` clears the lanes that overlap the vector before it. */
PYSV_INLINE void reduce_short_rows(const int8_t *row, const int8_t *rows, size_t count,
                                   size_t width, int32_t *out, bool is_distance, int vector_count)
{
    mve_pred16_t is_overlap = vctp8q(16 * (size_t)vector_count - width);
    int8x16_t mask = vpselq_s8(vdupq_n_s8(0), vdupq_n_s8(-1), is_overlap);
    __asm__("" : "+w"(mask));
    int8x16_t first = vldrbq_s8(row), second = vldrbq_s8(row + 16 * (vector_count - 2));
    int8x16_t last = vandq_s8(vldrbq_s8(row + width - 16), mask);
    for (; count; count--) {
        int32_t sum = accumulate_vector(0, first, vldrbq_s8(rows), is_distance);
        if (vector_count > 2) {
            sum = accumulate_vector(sum, second, vldrbq_s8(rows + 16), is_distance);
        }
        rows += width;
        __asm__("" : "+r"(rows));
        int8x16_t tail = vldrbq_s8(rows - 16);
        *out++ =
            accumulate_vector(sum, last, is_distance ? vandq_s8(tail, mask) : tail, is_distance);
    }
}

#elif PYSV_DSP

#define BLOCK_ROWS 4

/* For a distance, `even` and `odd` are negated, so that unpacking `word` also subtracts. */
PYSV_INLINE int32_t accumulate_word(int32_t sum, pysv_simd16x2_t even, pysv_simd16x2_t odd,
                                    int32_t word, bool is_distance)
{
    if (is_distance) {
        even = pysv_simd16x2_add_even_bytes(even, word);
        odd = pysv_simd16x2_add_odd_bytes(odd, word);
        return pysv_simd16x2_dot(odd, odd, pysv_simd16x2_dot(even, even, sum));
    }
    sum = pysv_simd16x2_dot(pysv_simd16x2_unpack_even(word), even, sum);
    return pysv_simd16x2_dot(pysv_simd16x2_unpack_odd(word), odd, sum);
}

PYSV_INLINE void reduce_rows(const int8_t *row, const int8_t *rows, int row_count, size_t width,
                             int32_t *out, bool is_distance)
{
    int32_t sums[BLOCK_ROWS] = {0};
    const int8_t *row_pairs[2] = {rows, row_count > 2 ? rows + 2 * width : rows};
    const int8_t *end = row + width;
    do {
        PYSV_REGISTER_BARRIER(row_pairs[0]);
        if (row_count > 2) {
            PYSV_REGISTER_BARRIER(row_pairs[1]);
        }
        pysv_simd16x2_t even = pysv_simd16x2_unpack_even(pysv_load_word(row));
        pysv_simd16x2_t odd = pysv_simd16x2_unpack_odd(pysv_load_word(row));
        if (is_distance) {
            even = pysv_simd16x2_subtract(0, even);
            odd = pysv_simd16x2_subtract(0, odd);
        }
        PYSV_REPEAT(i, BLOCK_ROWS, if ((i ^ 1) < row_count) {
            const int k = i ^ 1; /* The odd row is read before its pair's pointer advances. */
            int32_t word = pysv_load_word(row_pairs[k / 2] + (k % 2 ? width : 0));
            row_pairs[k / 2] += k % 2 ? 0 : 4;
            sums[k] = accumulate_word(sums[k], even, odd, word, is_distance);
            PYSV_REGISTER_BARRIER(sums[k]);
        });
    } while ((row += 4) != end);
    PYSV_REPEAT(k, BLOCK_ROWS, if (k < row_count) { out[k] = sums[k]; });
}

#elif PYSV_VECTORIZED

#define BLOCK_ROWS 1

PYSV_INLINE int32_t reduce_masked(const int8_t *a, const int8_t *b, size_t length,
                                  const int16_t *mask, bool is_distance)
{
    int32_t sum = 0;
#pragma GCC unroll 1
    for (size_t i = 0; i < length; i++) {
        int16_t x = (int16_t)((is_distance ? a[i] - b[i] : a[i]) & (mask ? mask[i] : -1));
        sum += x * (is_distance ? x : b[i]);
    }
    return sum;
}

/* Vectorized code is fast on multiples of 16 values, so the remainder is read as the row's last 16
 * values, with a mask over those already summed. */
PYSV_INLINE void reduce_rows(const int8_t *row, const int8_t *rows, int row_count, size_t width,
                             int32_t *out, bool is_distance)
{
    static const int16_t masks[28] = {[16] = -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1};
    size_t remainder = width > 16 ? width % 16 : 0;
    (void)row_count;
    *out = reduce_masked(row, rows, width - remainder, NULL, is_distance);
    if (remainder) {
        size_t tail = width - 16;
        *out += reduce_masked(row + tail, rows + tail, 16, masks + remainder, is_distance);
    }
}

#else

#if PYSV_THUMB1
#define BLOCK_ROWS 2
#else
#define BLOCK_ROWS 4
#endif

/* Thumb-1 loads a signed byte only with a register offset, and RISC-V only with an immediate. */
PYSV_INLINE void reduce_rows(const int8_t *row, const int8_t *rows, int row_count, size_t width,
                             int32_t *out, bool is_distance)
{
    int32_t sums[BLOCK_ROWS] = {0};
    const int8_t *starts[BLOCK_ROWS] = {NULL};
    PYSV_REPEAT(k, BLOCK_ROWS, if (k < row_count) {
        starts[k] = rows + (size_t)k * width;
        PYSV_REGISTER_BARRIER(starts[k]);
    });
    do {
        PYSV_REGISTER_BARRIER(width);
        PYSV_REPEAT(j, 4, {
            width--;
            if (PYSV_THUMB1) {
                PYSV_REGISTER_BARRIER(width);
            }
            int32_t a = row[width];
            PYSV_REPEAT(k, BLOCK_ROWS, if (k < row_count) {
                int32_t b = starts[k][width];
                sums[k] += is_distance ? (b - a) * (b - a) : b * a;
                PYSV_REGISTER_BARRIER(sums[k]);
            });
        });
    } while (width);
    PYSV_REPEAT(k, BLOCK_ROWS, if (k < row_count) { out[k] = sums[k]; });
}

#endif

PYSV_INLINE void reduce_blocks(const int8_t *row, const int8_t *rows, size_t count, size_t width,
                               int32_t *PYSV_RESTRICT out, bool is_distance)
{
    for (; count % BLOCK_ROWS; count--, rows += width) {
        if (is_distance) { /* Inlined, because DTW has the deepest stack. */
            reduce_rows(row, rows, 1, width, out++, true);
        } else {
            *out++ = pysv_compute_dot(row, rows, width);
        }
    }
    for (int32_t *end = out + count; out != end; out += BLOCK_ROWS, rows += BLOCK_ROWS * width) {
        reduce_rows(row, rows, BLOCK_ROWS, width, out, is_distance);
    }
}

/* Vectorized code for short rows is fast only when `width` is a compile-time constant. */
PYSV_INLINE void dispatch_width(const int8_t *row, const int8_t *rows, size_t count, size_t width,
                                int32_t *out, bool is_distance)
{
#if PYSV_HELIUM
    if (width > 16 && width <= 32) {
        reduce_short_rows(row, rows, count, width, out, is_distance, 2);
        return;
    }
    if (width > 32 && width <= 48) {
        reduce_short_rows(row, rows, count, width, out, is_distance, 3);
        return;
    }
#endif
    switch (PYSV_VECTORIZED ? width : 0) {
    case 16: reduce_blocks(row, rows, count, 16, out, is_distance); break;
    case 20: reduce_blocks(row, rows, count, 20, out, is_distance); break;
    case 24: reduce_blocks(row, rows, count, 24, out, is_distance); break;
    case 32: reduce_blocks(row, rows, count, 32, out, is_distance); break;
    default: reduce_blocks(row, rows, count, width, out, is_distance);
    }
}

PYSV_HOT PYSV_NOINLINE int32_t pysv_compute_dot(const int8_t *a, const int8_t *b, size_t width)
{
    int32_t sum;
    reduce_rows(a, b, 1, width, &sum, false);
    return sum;
}

PYSV_HOT PYSV_NOINLINE uint32_t pysv_compute_squared_distance(const int8_t *a, const int8_t *b,
                                                              size_t width)
{
    int32_t sum;
    reduce_rows(a, b, 1, width, &sum, true);
    return (uint32_t)sum;
}

PYSV_HOT void pysv_compute_dots(const int8_t *row, const int8_t *rows, size_t count, size_t width,
                                int32_t *out)
{
    dispatch_width(row, rows, count, width, out, false);
}

PYSV_HOT void pysv_compute_squared_distances(const int8_t *row, const int8_t *rows, size_t count,
                                             size_t width, uint32_t *out)
{
    dispatch_width(row, rows, count, width, (int32_t *)out, true);
}
