/* A pair of adjacent int16 lanes, the operand of the dual multiply-accumulates. A pair in memory
 * is 4-byte aligned. No result may overflow. Each name has the prefix pysv_simd16x2_.
 *
 *   load(address)              (address[0], address[1])
 *   pack(x, y)                 (x, y)
 *   get_low(a), get_high(a)    a0, a1
 *   store_high(address, x, y)  address[0] = x >> 16, address[1] = y >> 16
 *   dot(a, b, sum)             sum + a0 b0 + a1 b1
 *   multiply_real(a, b, sum)   sum + a0 b0 - a1 b1, the real part of a complex product
 *   multiply_imag(a, b, sum)   sum + a0 b1 + a1 b0, its imaginary part
 *   multiply_low(a, b, sum)    sum + a0 b0
 *   multiply_high(a, b, sum)   sum + a1 b0
 */
#ifndef PYSV_SIMD16X2_H
#define PYSV_SIMD16X2_H

#include <stdint.h>

#include "compiler.h"

#if PYSV_PACKED

typedef int32_t pysv_simd16x2_t;

PYSV_INLINE pysv_simd16x2_t pysv_simd16x2_load(const int16_t *address)
{
    return pysv_load_word(address);
}
PYSV_INLINE pysv_simd16x2_t pysv_simd16x2_pack(int16_t x, int16_t y)
{
    return (uint16_t)x + y * 65536;
}

/* A cast would make vectorized code narrow its lanes and widen them again. */
PYSV_INLINE int32_t pysv_simd16x2_get_low(pysv_simd16x2_t a)
{
    return PYSV_VECTORIZED ? ((a & 0xffff) ^ 0x8000) - 0x8000 : (int16_t)a;
}

PYSV_INLINE int32_t pysv_simd16x2_get_high(pysv_simd16x2_t a) { return a >> 16; }

#else

typedef struct {
    int32_t low, high;
} pysv_simd16x2_t;

PYSV_INLINE pysv_simd16x2_t pysv_simd16x2_pack(int16_t x, int16_t y)
{
    return (pysv_simd16x2_t){x, y};
}
PYSV_INLINE pysv_simd16x2_t pysv_simd16x2_load(const int16_t *address)
{
    return pysv_simd16x2_pack(address[0], address[1]);
}
PYSV_INLINE int32_t pysv_simd16x2_get_low(pysv_simd16x2_t a) { return a.low; }
PYSV_INLINE int32_t pysv_simd16x2_get_high(pysv_simd16x2_t a) { return a.high; }

#endif

/* address[i], and address[0] = x, address[1] = y. Vectorized code is fastest with word accesses. */
PYSV_INLINE int32_t pysv_simd16x2_load_lane(const int16_t *address, int i)
{
    return !PYSV_VECTORIZED ? address[i]
           : i              ? pysv_simd16x2_get_high(pysv_simd16x2_load(address))
                            : pysv_simd16x2_get_low(pysv_simd16x2_load(address));
}

PYSV_INLINE void pysv_simd16x2_store_lanes(int16_t *address, int32_t x, int32_t y)
{
#if PYSV_VECTORIZED
    *(pysv_word_t *)(void *)address = (int32_t)((uint32_t)y << 16) | (x & 0xffff);
#else
    address[0] = (int16_t)x;
    address[1] = (int16_t)y;
#endif
}

#if PYSV_DSP

/* Inline assembly replaces <arm_acle.h>, which has no packing and no rotated unpacking. GCC selects
 * neither instruction by itself, and both compilers allocate a register for a zero accumulator. */
#define PYSV_DEFINE_DUAL_MAC(name, multiply, accumulate)                                  \
    PYSV_INLINE int32_t name(pysv_simd16x2_t a, pysv_simd16x2_t b, int32_t sum)           \
    {                                                                                     \
        if (__builtin_constant_p(sum) && !sum) {                                          \
            __asm__(multiply " %0, %1, %2" : "=r"(sum) : "r"(a), "r"(b));                 \
        } else {                                                                          \
            __asm__(accumulate " %0, %1, %2, %3" : "=r"(sum) : "r"(a), "r"(b), "r"(sum)); \
        }                                                                                 \
        return sum;                                                                       \
    }
PYSV_DEFINE_DUAL_MAC(pysv_simd16x2_dot, "smuad", "smlad")
PYSV_DEFINE_DUAL_MAC(pysv_simd16x2_multiply_real, "smusd", "smlsd")
PYSV_DEFINE_DUAL_MAC(pysv_simd16x2_multiply_imag, "smuadx", "smladx")
PYSV_DEFINE_DUAL_MAC(pysv_simd16x2_multiply_low, "smulbb", "smlabb")
PYSV_DEFINE_DUAL_MAC(pysv_simd16x2_multiply_high, "smultb", "smlatb")
PYSV_DEFINE_DUAL_MAC(pysv_simd16x2_multiply_conj_imag, "smusdx", "smlsdx") /* sum + a0 b1 - a1 b0 */

#define PYSV_DEFINE_BINARY_OP(name, instruction, shift)                                \
    PYSV_INLINE pysv_simd16x2_t name(int32_t a, int32_t b)                       \
    {                                                                        \
        __asm__(instruction " %0, %1, %2" shift : "=r"(a) : "r"(a), "r"(b)); \
        return a;                                                            \
    }
PYSV_DEFINE_BINARY_OP(pysv_simd16x2_merge, "pkhbt", "") /* (a0, b1) */
PYSV_DEFINE_BINARY_OP(pysv_simd16x2_pack_high_reversed, "pkhtb", ", asr #16")
PYSV_DEFINE_BINARY_OP(pysv_simd16x2_subtract, "qsub16", "")
PYSV_DEFINE_BINARY_OP(pysv_simd16x2_add_subtract_crossed, "qsax", "") /* (a0 + b1, a1 - b0) */
PYSV_DEFINE_BINARY_OP(pysv_simd16x2_add_even_bytes, "sxtab16",
                      "") /* a plus bytes 0 and 2 of b, signed */
PYSV_DEFINE_BINARY_OP(pysv_simd16x2_add_odd_bytes, "sxtab16", ", ror #8") /* a plus bytes 1 and 3 */

/* In each lane, 1 if a >= b and -1 otherwise. */
PYSV_INLINE pysv_simd16x2_t pysv_simd16x2_compare(pysv_simd16x2_t a, pysv_simd16x2_t b)
{
    pysv_simd16x2_t signs;
    __asm__("ssub16 %0, %1, %2\n\tsel %0, %3, %4"
            : "=&r"(signs)
            : "r"(a), "r"(b), "r"(0x00010001), "r"(-1)
            : "cc");
    return signs;
}

PYSV_INLINE pysv_simd16x2_t pysv_simd16x2_unpack_even(int32_t word)
{
    __asm__("sxtb16 %0, %1" : "=r"(word) : "r"(word));
    return word;
}

PYSV_INLINE pysv_simd16x2_t pysv_simd16x2_unpack_odd(int32_t word)
{
    __asm__("sxtb16 %0, %1, ror #8" : "=r"(word) : "r"(word));
    return word;
}

PYSV_INLINE pysv_simd16x2_t pysv_simd16x2_pack_high(int32_t x, int32_t y)
{
    return pysv_simd16x2_pack_high_reversed(y, x);
}
PYSV_INLINE void pysv_simd16x2_store(int16_t *address, pysv_simd16x2_t a)
{
    *(pysv_word_t *)(void *)address = a;
}

PYSV_INLINE void pysv_simd16x2_store_high(int16_t *address, int32_t x, int32_t y)
{
    pysv_simd16x2_store(address, pysv_simd16x2_pack_high(x, y));
}

#else

PYSV_INLINE int32_t pysv_simd16x2_dot(pysv_simd16x2_t a, pysv_simd16x2_t b, int32_t sum)
{
    return sum + (pysv_simd16x2_get_low(a) * pysv_simd16x2_get_low(b) +
                  pysv_simd16x2_get_high(a) * pysv_simd16x2_get_high(b));
}

PYSV_INLINE int32_t pysv_simd16x2_multiply_real(pysv_simd16x2_t a, pysv_simd16x2_t b, int32_t sum)
{
    return sum + (pysv_simd16x2_get_low(a) * pysv_simd16x2_get_low(b) -
                  pysv_simd16x2_get_high(a) * pysv_simd16x2_get_high(b));
}

PYSV_INLINE int32_t pysv_simd16x2_multiply_imag(pysv_simd16x2_t a, pysv_simd16x2_t b, int32_t sum)
{
    return sum + (pysv_simd16x2_get_low(a) * pysv_simd16x2_get_high(b) +
                  pysv_simd16x2_get_high(a) * pysv_simd16x2_get_low(b));
}

PYSV_INLINE int32_t pysv_simd16x2_multiply_low(pysv_simd16x2_t a, pysv_simd16x2_t b, int32_t sum)
{
    return sum + pysv_simd16x2_get_low(a) * pysv_simd16x2_get_low(b);
}

PYSV_INLINE int32_t pysv_simd16x2_multiply_high(pysv_simd16x2_t a, pysv_simd16x2_t b, int32_t sum)
{
    return sum + pysv_simd16x2_get_high(a) * pysv_simd16x2_get_low(b);
}

PYSV_INLINE void pysv_simd16x2_store_high(int16_t *address, int32_t x, int32_t y)
{
#if PYSV_VECTORIZED
    *(pysv_word_t *)(void *)address = (y & -65536) | (int32_t)((uint32_t)x >> 16);
#else
    pysv_simd16x2_store_lanes(address, x >> 16, y >> 16);
#endif
}

#endif

#endif
