/* The loops of pysv_apply_window with Helium. Only frames.c includes this file. */
#include <arm_mve.h>

PYSV_INLINE int32_t sum_samples(const int16_t *x)
{
    int32_t sum = 0;
    for (const int16_t *end = x + PYSV_FRAME; x != end; x += 64) {
        PYSV_REPEAT(i, 8, sum = vaddvaq_s16(sum, vldrhq_s16(x + 8 * i)));
    }
    return sum;
}

/* Filters eight samples to their even and odd outputs, each `scale` times its Q14 value plus
 * `offset`. `carry` holds the previous sample. */
PYSV_INLINE int32x4x2_t preemphasize_vector(const int16_t *x, uint32_t *carry, int32_t scale,
                                            int32_t offset)
{
    int16x8_t samples = vldrhq_s16(x);
    int32x4_t even = vmovlbq_s16(samples), odd = vmovltq_s16(samples);
    /* For the intrinsic, GCC emits this instruction twice. */
    __asm__("vshlc %q0, %1, #16" : "+w"(samples), "+r"(*carry));
    int32x4_t previous = vmovlbq_s16(samples);
    const int32_t current_tap = scale << 14, previous_tap = -PYSV_EMPHASIS_Q14 * scale;
    previous = vmlasq_n_s32(previous, vdupq_n_s32(previous_tap), offset);
    odd = vmlasq_n_s32(odd, vdupq_n_s32(current_tap), offset);
    return (int32x4x2_t){
        {vmlaq_n_s32(previous, even, current_tap), vmlaq_n_s32(odd, even, previous_tap)}};
}

/* The right shift that brings every windowed sample within 2^16. The highest set bit of |2y + 1|
 * is one above the highest significant bit of y, for either sign. */
PYSV_HOT PYSV_NOINLINE static int find_block_shift(const int16_t *x, int32_t offset_q14)
{
    uint32_t peak = 1 << 16, carry = (uint16_t)x[0];
    for (int segment = 0; segment < PYSV_FRAME / PYSV_SEGMENT; segment++, x += PYSV_SEGMENT) {
        uint32_t magnitude = 0;
        PYSV_REPEAT(i, 4, {
            int32x4x2_t y = preemphasize_vector(x + 8 * i, &carry, 2, 2 * offset_q14 + 1);
            magnitude = vmaxavq_s32(vmaxavq_s32(magnitude, y.val[0]), y.val[1]);
        });
        peak |= magnitude >> window_headroom[segment];
    }
    return pysv_find_msb(peak) - 16;
}

PYSV_INLINE void window_vector(const int16_t *x, uint32_t *carry, int32_t offset_q14, int shift,
                               uint16x8_t weights, int16_t *out)
{
    int32x4x2_t y = preemphasize_vector(x, carry, 1, offset_q14);
    int32x4_t even = vmlasq_n_s32(vshlq_r_s32(y.val[0], -shift),
                                  vreinterpretq_s32_u32(vmovlbq_u16(weights)), 0x8000);
    int32x4_t odd = vmlasq_n_s32(vshlq_r_s32(y.val[1], -shift),
                                 vreinterpretq_s32_u32(vmovltq_u16(weights)), 0x8000);
    vstrhq_s16(out, vreinterpretq_s16_s32(vsriq_n_s32(odd, even, 16)));
}

PYSV_HOT PYSV_NOINLINE static void window_frame(const int16_t *x, int32_t offset_q14, int shift,
                                                int16_t *out)
{
    uint32_t carry = (uint16_t)x[0];
    const uint16_t *weights = window_q15;
    for (int i = 0; i < HALF_FRAME; i += 8, x += 8, out += 8, weights += 8) {
        window_vector(x, &carry, offset_q14, shift, vldrhq_u16(weights), out);
    }
    const uint16x8_t reversed = vddupq_n_u16(7, 1);
    for (int i = 0; i < HALF_FRAME; i += 8, x += 8, out += 8) {
        weights -= 8;
        window_vector(x, &carry, offset_q14, shift,
                      vldrhq_gather_shifted_offset_u16(weights, reversed), out);
    }
}
