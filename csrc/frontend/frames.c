#include "frames.h"

#include "../base/fixed.h"
#include "../base/simd16x2.h"
#include "../generated/frames.h"

/* The window is symmetric, so window_q15 holds only its first half. */
#define HALF_FRAME (PYSV_FRAME / 2)

#if PYSV_HELIUM
#include "frames_helium.h"
#else

/* Sample pairs per iteration, of the window's loop and of the two cheaper loops. */
#if PYSV_VECTORIZED
#define WINDOW_PAIRS (PYSV_SEGMENT / 2)
#define SCAN_PAIRS (PYSV_SEGMENT / 2)
#elif PYSV_DSP
#define WINDOW_PAIRS 4
#define SCAN_PAIRS 8
#else
#define WINDOW_PAIRS 2
#define SCAN_PAIRS 4
#endif

PYSV_INLINE int32_t sum_samples(const int16_t *x)
{
    const int16_t *end = x + PYSV_FRAME;
    const pysv_simd16x2_t ones = pysv_simd16x2_pack(1, 1);
    int32_t sum = 0;
    do {
        PYSV_REGISTER_BARRIER(x);
        PYSV_REPEAT(i, SCAN_PAIRS,
                    sum = pysv_simd16x2_dot(pysv_simd16x2_load(x + 2 * i), ones, sum));
    } while ((x += 2 * SCAN_PAIRS) != end);
    return sum;
}

typedef struct {
    int32_t taps_q14; /* for the previous sample; with PYSV_DSP, for the current one too */
    int32_t offset_q14;
    int32_t previous; /* sample; with PYSV_DSP, pair */
} preemphasis_t;

PYSV_INLINE preemphasis_t init_preemphasis(int16_t previous, int32_t offset_q14)
{
#if PYSV_DSP
    preemphasis_t filter = {pysv_simd16x2_pack(-PYSV_EMPHASIS_Q14, 1 << 14), offset_q14,
                            pysv_simd16x2_pack(0, previous)};
#else
    preemphasis_t filter = {-PYSV_EMPHASIS_Q14, offset_q14, previous};
#endif
    PYSV_REGISTER_BARRIER(filter.taps_q14);
    return filter;
}

/* Filters x[0] and x[1] to y_q14, which stays within 2^30. */
PYSV_INLINE void preemphasize_pair(preemphasis_t *filter, const int16_t *x, int32_t *y_q14)
{
    int32_t taps_q14 = filter->taps_q14, offset_q14 = filter->offset_q14;
#if PYSV_DSP
    pysv_simd16x2_t pair = pysv_simd16x2_load(x);
    pysv_simd16x2_t overlap = pysv_simd16x2_merge(pair, filter->previous);
    y_q14[0] = pysv_simd16x2_multiply_imag(overlap, taps_q14, offset_q14);
    y_q14[1] = pysv_simd16x2_dot(pair, taps_q14, offset_q14);
    filter->previous = pair;
#else
    int32_t previous = PYSV_VECTORIZED ? pysv_simd16x2_load_lane(x - 2, 1) : filter->previous;
    int32_t even = pysv_simd16x2_load_lane(x, 0), odd = pysv_simd16x2_load_lane(x, 1);
    y_q14[0] = previous * taps_q14 + offset_q14 + even * (1 << 14);
    y_q14[1] = even * taps_q14 + offset_q14 + odd * (1 << 14);
    filter->previous = odd;
#endif
}

/* ORs y ^ 2y into `bits` for both values. The highest set bit of y ^ 2y is one above the highest
 * significant bit of y, for either sign. With PYSV_DSP, each lane gets one value's high half. */
PYSV_INLINE uint32_t merge_significant_bits(uint32_t bits, const int32_t *y)
{
#if PYSV_DSP
    uint32_t halves = (uint32_t)pysv_simd16x2_pack_high(y[0], y[1]);
    bits |= halves ^ halves << 1;
#else
    bits |= (uint32_t)y[0] ^ (uint32_t)y[0] << 1;
    PYSV_REGISTER_BARRIER(bits);
    bits |= (uint32_t)y[1] ^ (uint32_t)y[1] << 1;
#endif
    PYSV_REGISTER_BARRIER(bits);
    return bits;
}

/* The right shift that brings every windowed sample within 2^16. */
PYSV_HOT PYSV_NOINLINE static int find_block_shift(const int16_t *x, int32_t offset_q14)
{
    preemphasis_t filter = init_preemphasis(x[0], offset_q14);
    uint32_t peak = 1 << 16;
    for (int segment = 0; segment < PYSV_FRAME / PYSV_SEGMENT; segment++) {
        const int16_t *end = x + PYSV_SEGMENT;
        uint32_t bits = 0;
        do {
            PYSV_REGISTER_BARRIER(x);
            PYSV_REPEAT(i, SCAN_PAIRS, {
                int32_t y_q14[2];
                preemphasize_pair(&filter, x + 2 * i, y_q14);
                bits = merge_significant_bits(bits, y_q14);
            });
        } while ((x += 2 * SCAN_PAIRS) != end);
        peak |= (PYSV_DSP ? bits | bits << 16 : bits) >> window_headroom[segment];
    }
    return pysv_find_msb(peak) - 16;
}

/* Windows half a frame. `direction` is 1 for the first half and -1 for the second.
 * At -Os, GCC reserves the high registers on Thumb-1, so it cannot compile the assembly. */
#if PYSV_THUMB1 && (defined(__clang__) || !defined(__OPTIMIZE_SIZE__))

/* Assembly, because compilers spill the constants instead of keeping them in the high registers. */
PYSV_INLINE void window_half_frame(const int16_t *x, int32_t offset_q14, int shift, int16_t *out,
                                   int direction)
{
    const uint16_t *weight = direction > 0 ? window_q15 : window_q15 + HALF_FRAME - 1;
    int32_t previous = x[direction > 0 ? 0 : -1], index = -2 * HALF_FRAME, y, term;
    __asm__ volatile(".syntax unified\n"
                     "1:\n\t"
                     "mov %[y], %[tap]\n\tmuls %[y], %[previous], %[y]\n\tadd %[y], %[offset]\n\t"
                     "ldrsh %[previous], [%[x], %[index]]\n\t"
                     "lsls %[term], %[previous], #14\n\tadds %[y], %[y], %[term]\n\t"
                     "mov %[term], %[shift]\n\tasrs %[y], %[term]\n\t"
                     "ldrh %[term], [%[weight]]\n\tadd %[weight], %[step]\n\t"
                     "muls %[y], %[term], %[y]\n\tadd %[y], %[rounding]\n\tlsrs %[y], %[y], #16\n\t"
                     "strh %[y], [%[out], %[index]]\n\t"
                     "adds %[index], #2\n\tbne 1b"
                     : [y] "=&l"(y), [term] "=&l"(term), [previous] "+l"(previous),
                       [index] "+l"(index), [weight] "+l"(weight)
                     : [x] "l"(x + HALF_FRAME), [out] "l"(out + HALF_FRAME),
                       [tap] "h"(-PYSV_EMPHASIS_Q14), [offset] "h"(offset_q14), [shift] "h"(shift),
                       [step] "h"(2 * direction), [rounding] "h"(0x8000)
                     : "cc", "memory");
}

#else

PYSV_INLINE void window_half_frame(const int16_t *PYSV_RESTRICT x, int32_t offset_q14, int shift,
                                   int16_t *PYSV_RESTRICT out, int direction)
{
    preemphasis_t filter = init_preemphasis(x[direction > 0 ? 0 : -1], offset_q14);
    const int step = 2 * WINDOW_PAIRS;
    const int16_t *end = x + HALF_FRAME;
    const uint16_t *weights = direction > 0 ? window_q15 : window_q15 + HALF_FRAME;
    int32_t rounding = 0x8000;
    PYSV_REGISTER_BARRIER(rounding);
    do {
        weights -= direction > 0 ? 0 : step;
        PYSV_REGISTER_BARRIER(x);
        PYSV_REGISTER_BARRIER(weights);
        PYSV_REGISTER_BARRIER(out);
        PYSV_REPEAT(i, WINDOW_PAIRS, {
            const uint16_t *weight = weights + (direction > 0 ? 2 * i : step - 1 - 2 * i);
            int32_t y_q14[2];
            preemphasize_pair(&filter, x + 2 * i, y_q14);
            pysv_simd16x2_store_high(out + 2 * i, (y_q14[0] >> shift) * weight[0] + rounding,
                                     (y_q14[1] >> shift) * weight[direction] + rounding);
        });
        weights += direction > 0 ? step : 0;
        out += step;
    } while ((x += step) != end);
}

#endif

PYSV_HOT PYSV_NOINLINE static void window_first_half(const int16_t *x, int32_t offset_q14,
                                                     int shift, int16_t *out)
{
    window_half_frame(x, offset_q14, shift, out, 1);
}

PYSV_HOT PYSV_NOINLINE static void window_second_half(const int16_t *x, int32_t offset_q14,
                                                      int shift, int16_t *out)
{
    window_half_frame(x + HALF_FRAME, offset_q14, shift, out + HALF_FRAME, -1);
}

PYSV_INLINE void window_frame(const int16_t *x, int32_t offset_q14, int shift, int16_t *out)
{
    window_first_half(x, offset_q14, shift, out);
    window_second_half(x, offset_q14, shift, out);
}

#endif

PYSV_HOT int pysv_apply_window(const int16_t *frame, int16_t *out)
{
#if PYSV_VECTORIZED
    /* A loop-carried sample prevents vectorization, so each one is reloaded from a padded copy. */
    PYSV_ALIGNED int16_t padded[2 + PYSV_FRAME];
    padded[0] = padded[1] = frame[0];
    for (int i = 0; i < PYSV_FRAME; i++) {
        padded[2 + i] = frame[i];
    }
    frame = padded + 2;
#endif
    /* The offset cancels the mean times the DC gain of the pre-emphasis filter. */
    int32_t sum = sum_samples(frame), dc_gain_q14 = (1 << 14) - PYSV_EMPHASIS_Q14;
    int32_t offset_q14 = -(sum >> 9) * dc_gain_q14 - ((sum & 511) * dc_gain_q14 >> 9);
    int shift = find_block_shift(frame, offset_q14);
    window_frame(frame, offset_q14 + (1 << shift >> 1), shift, out);
    return 13 - shift;
}
