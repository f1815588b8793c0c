#include "mfcc.h"

#include "../base/fixed.h"
#include "../base/simd16x2.h"
#include "../generated/mfcc.h"

#if PYSV_HELIUM
#include <arm_mve.h>
#endif

#define HALF_BANDS 20
typedef char check_half_bands_t[2 * HALF_BANDS == PYSV_BANDS ? 1 : -1];

/* Even basis vectors are symmetric and odd ones antisymmetric, so each needs half the products:
 * on the sums of mirrored bands, or on their differences. `folded_q7` gets both in turn. */
PYSV_INLINE void fold_bands(const int16_t *mel_q7, int16_t *folded_q7)
{
#if PYSV_HELIUM
    for (int band = 0; band < HALF_BANDS; band += 4) {
        int32x4_t low = vldrhq_s32(mel_q7 + band);
        int32x4_t high = vldrhq_gather_shifted_offset_s32(mel_q7 + PYSV_BANDS - 4 - band,
                                                          vddupq_n_u32(3, 1));
        vstrhq_s32(folded_q7 + band, vsubq_n_s32(vaddq_s32(low, high), 2 * PYSV_DCT_CENTER_Q7));
        vstrhq_s32(folded_q7 + HALF_BANDS + band, vsubq_s32(low, high));
    }
#else
    const int16_t *mirrored = mel_q7 + PYSV_BANDS;
    for (int16_t *out = folded_q7; out != folded_q7 + HALF_BANDS; out += 4) {
        PYSV_REGISTER_BARRIER(out);
        PYSV_REPEAT(i, 4, {
            int32_t low = *mel_q7++, high = *--mirrored;
            out[i] = (int16_t)(low + high - 2 * PYSV_DCT_CENTER_Q7);
            out[HALF_BANDS + i] = (int16_t)(low - high);
        });
    }
#endif
}

/* Writes every second coefficient from index `first`, which is below `count`. Each sum is within
 * 487 dB in Q22, since the bands are centered. */
PYSV_HOT PYSV_NOINLINE static void apply_dct(const int16_t *bands_q7, size_t first, size_t count,
                                             int32_t *mfcc_q7)
{
#if PYSV_HELIUM
    int16x8_t low = vldrhq_s16(bands_q7), middle = vldrhq_s16(bands_q7 + 8);
    int32x4_t high = vldrhq_s32(bands_q7 + 16);
#elif PYSV_DSP
    pysv_simd16x2_t pairs[HALF_BANDS / 2];
    PYSV_REPEAT(i, 10, pairs[i] = pysv_simd16x2_load(bands_q7 + 2 * i));
#endif
    const int16_t *basis = dct_q15 + first * HALF_BANDS;
    int32_t *out = mfcc_q7 + first, *last = out + (count - first - 1) / 2 * 2;
    for (;; out += 2, basis += 2 * HALF_BANDS) {
        int32_t sum = 1 << 14;
        PYSV_REGISTER_BARRIER(basis);
#if PYSV_HELIUM
        sum = vmladavaq_s16(sum, low, vldrhq_s16(basis));
        sum = vmladavaq_s16(sum, middle, vldrhq_s16(basis + 8));
        sum = vmladavaq_s32(sum, high, vldrhq_s32(basis + 16));
#elif PYSV_DSP
        PYSV_REPEAT(i, 10, {
            sum = pysv_simd16x2_dot(pairs[i], pysv_simd16x2_load(basis + 2 * i), sum);
            __asm__ volatile("" : "+r"(sum) : : "memory"); /* Hoisted loads would spill `pairs`. */
        });
#elif PYSV_VECTORIZED
        for (int i = 0; i < HALF_BANDS; i++) {
            sum += bands_q7[i] * basis[i];
        }
#else
        PYSV_REGISTER_BARRIER(bands_q7);
        PYSV_REPEAT(i, 10, {
            pysv_simd16x2_t pair = pysv_simd16x2_load(bands_q7 + 2 * i);
            sum = pysv_simd16x2_dot(pair, pysv_simd16x2_load(basis + 2 * i), sum);
            PYSV_REGISTER_BARRIER(sum);
        });
#endif
        *out = sum >> 15;
        if (out == last) {
            return;
        }
    }
}

PYSV_HOT void pysv_compute_mfcc(const int16_t *mel_q7, size_t count, int32_t *mfcc_q7)
{
    PYSV_ALIGNED int16_t folded_q7[2 * HALF_BANDS];
    fold_bands(mel_q7, folded_q7);
    for (size_t parity = 0; parity < 2 && parity < count; parity++) {
        apply_dct(folded_q7 + parity * HALF_BANDS, parity, count, mfcc_q7);
    }
    if (count) {
        mfcc_q7[0] += PYSV_DCT_CENTER_C0_Q7;
    }
}

void pysv_compute_mfcc_frames(const int16_t *samples, size_t frames, size_t count, int32_t *mfcc_q7,
                              void *scratch)
{
    int16_t mel_q7[PYSV_BANDS];
    for (size_t i = 0; i < frames; i++) {
        pysv_compute_mel(samples + i * PYSV_HOP, mel_q7, scratch);
        pysv_compute_mfcc(mel_q7, count, mfcc_q7 + i * count);
    }
}
