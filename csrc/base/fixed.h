/* Scalar fixed-point primitives. The core assumes two's complement, an int of at least 32 bits,
 * and that >> is an arithmetic shift. */
#ifndef PYSV_FIXED_H
#define PYSV_FIXED_H

#include <stdint.h>

#include "compiler.h"

PYSV_INLINE int32_t pysv_min(int32_t a, int32_t b) { return a < b ? a : b; }
PYSV_INLINE int32_t pysv_max(int32_t a, int32_t b) { return a > b ? a : b; }
PYSV_INLINE int32_t pysv_abs(int32_t x) { return x < 0 ? -x : x; }

PYSV_INLINE int32_t pysv_clamp(int32_t x, int32_t low, int32_t high)
{
    return pysv_min(pysv_max(x, low), high);
}

PYSV_INLINE int8_t pysv_saturate_i8(int32_t x) { return (int8_t)pysv_clamp(x, -128, 127); }
PYSV_INLINE int16_t pysv_saturate_i16(int32_t x) { return (int16_t)pysv_clamp(x, -32768, 32767); }

/* x / 2^bits, rounded half up; bits is 1 to 31. */
PYSV_INLINE int32_t pysv_round_shift(int32_t x, unsigned bits)
{
    return ((x >> (bits - 1)) + 1) >> 1;
}

/* x / divisor, rounded half away from zero; divisor > 0. */
static inline int32_t pysv_round_divide(int32_t x, int32_t divisor)
{
    return (x + (x < 0 ? -divisor : divisor) / 2) / divisor;
}

/* The index of the most significant set bit, 0 to 31; x > 0. */
#if PYSV_DSP || PYSV_VECTORIZED
PYSV_INLINE int pysv_find_msb(uint32_t x) { return 31 - __builtin_clz(x); }
#else
int pysv_find_msb(uint32_t x);
#endif

/* cffi: begin */
/* log2(x), within 2^-14; x = 0 is treated as 1. */
int32_t pysv_log2_q16(uint32_t x);
/* The square root, rounded down. */
uint32_t pysv_sqrt(uint32_t x);
/* cffi: end */

#endif
