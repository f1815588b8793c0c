/* The filter bank of mel.c with Helium. Only mel.c includes this file. */
#include <arm_mve.h>

#include "../generated/logarithm.h"

/* pysv_log2_q16 of four nonzero values. */
PYSV_INLINE int32x4_t compute_log2_vector_q16(uint32x4_t x)
{
    int32x4_t zero_count = vreinterpretq_s32_u32(vclzq_u32(x));
    x = vshlq_n_u32(vshlq_u32(x, zero_count), 1); /* without the leading one */
    uint32x4_t segment = vshrq_n_u32(x, 26);
    uint32x4_t start = vldrhq_gather_shifted_offset_u32(log2_q16, segment);
    uint32x4_t slope = vsubq_u32(vldrhq_gather_shifted_offset_u32(log2_q16 + 1, segment), start);
    uint32x4_t increment = vmullbq_int_u16(vreinterpretq_u16_u32(slope),
                                           vreinterpretq_u16_u32(vshrq_n_u32(x, 10)));
    int32x4_t fraction = vreinterpretq_s32_u32(vaddq_u32(start, vrshrq_n_u32(increment, 16)));
    return vmlaq_n_s32(vaddq_n_s32(fraction, 31 << 16), zero_count, -65536);
}

/* max(10 log10(power * 2^exponent), 0) of four powers, each given as its low and high words. */
PYSV_INLINE uint32x4_t convert_to_db_q7(uint32x4_t low, uint32x4_t high, int32_t exponent_q16)
{
    mve_pred16_t is_wide = vcmpneq_n_u32(high, 0);
    uint32x4_t shifted = vsliq_n_u32(vshrq_n_u32(low, POWER_SHIFT), high, 32 - POWER_SHIFT);
    uint32x4_t mantissa = vmaxq_u32(vpselq_u32(shifted, low, is_wide), vdupq_n_u32(MIN_POWER_Q15));
    int32x4_t log2_power = vaddq_n_s32(compute_log2_vector_q16(mantissa), exponent_q16);
    log2_power = vaddq_m_n_s32(log2_power, log2_power, POWER_SHIFT << 16, is_wide);
    uint32x4_t clamped = vreinterpretq_u32_s32(vmaxq_s32(log2_power, vdupq_n_s32(0)));
    return vshrq_n_u32(vmulq_n_u32(vshrq_n_u32(clamped, 6), PYSV_DB_PER_BIT_Q13), 16);
}

PYSV_HOT PYSV_NOINLINE static void apply_filter_bank(const int16_t *spectrum, int32_t exponent_q16,
                                                     int16_t *mel_q7)
{
    uint32_t low_words[1 + PYSV_BANDS], high_words[1 + PYSV_BANDS]; /* by slope */
    const pysv_word_t *points = (const pysv_word_t *)(const void *)spectrum;
    const uint16_t *entry = vector_bins;
    uint64_t falling_q15 = 0;
    for (size_t slope = 0; slope <= PYSV_BANDS; slope++) {
        uint64_t rising_q15 = 0;
        size_t remaining = slope_vector_counts[slope];
        do {
            int16x8_t z =
                vreinterpretq_s16_s32(vldrwq_gather_offset_s32(points, vldrhq_u32(entry)));
            uint32x4_t power =
                vreinterpretq_u32_s32(vaddq_s32(vmullbq_int_s16(z, z), vmulltq_int_s16(z, z)));
            falling_q15 = vmlaldavaq_u32(falling_q15, power, vldrhq_u32(entry + 4));
            rising_q15 = vmlaldavaq_u32(rising_q15, power, vldrhq_u32(entry + 8));
            entry += 12;
        } while (--remaining);
        low_words[slope] = (uint32_t)falling_q15;
        high_words[slope] = (uint32_t)(falling_q15 >> 32);
        falling_q15 = rising_q15;
    }
    for (size_t band = 0; band < PYSV_BANDS; band += 4) {
        uint32x4_t low = vldrwq_u32(low_words + 1 + band), high = vldrwq_u32(high_words + 1 + band);
        vstrhq_u32((uint16_t *)mel_q7 + band, convert_to_db_q7(low, high, exponent_q16));
    }
}
