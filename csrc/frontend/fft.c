/* A real FFT. Even and odd samples form 256 complex points, which four radix-4 passes transform. A
 * split pass then converts that spectrum to the real signal's.
 *
 * No pass checks for overflow. Each is scaled to preserve energy, and no value can exceed the
 * energy's square root, so one gain at the input is sufficient. Each pass rounds once. */
#include "fft.h"

#include <stddef.h>

#include "../base/fixed.h"
#include "../base/simd16x2.h"
#include "../generated/fft.h"

#define ROUNDING 0x8000
#define MAX_NORM 32700 /* the square root of the energy, with headroom for rounding */

#if PYSV_HELIUM
#include "fft_helium.h"
#else

/* Per loop iteration. */
#if PYSV_DSP
#define ENERGY_POINTS 8
#define MAX_BUTTERFLIES 4
#else
#define ENERGY_POINTS 4
#define MAX_BUTTERFLIES 1
#endif

/* The largest energy among the four residue classes of point indices, over 64 and rounded up. */
PYSV_INLINE uint32_t find_max_class_energy(const int16_t *x)
{
    const int16_t *end = x + PYSV_FRAME;
    uint32_t energies[4] = {64, 64, 64, 64}, max_energy = 0;
    do {
        PYSV_REGISTER_BARRIER(x);
        PYSV_REPEAT(i, ENERGY_POINTS, {
            pysv_simd16x2_t z = pysv_simd16x2_load(x + 2 * i);
            energies[i % 4] += (uint32_t)pysv_simd16x2_dot(z, z, 0) >> 6;
        });
    } while ((x += 2 * ENERGY_POINTS) != end);
    PYSV_REPEAT(i, 4, max_energy = energies[i] > max_energy ? energies[i] : max_energy);
    return max_energy;
}

#if PYSV_THUMB1
#include "fft_thumb1.h"
#else

/* The real and imaginary parts of a + b and of a - b, in 32 bits. */
PYSV_INLINE void add_and_subtract(pysv_simd16x2_t a, pysv_simd16x2_t b, int32_t *sum,
                                  int32_t *difference)
{
    int32_t br = pysv_simd16x2_get_low(b), bi = pysv_simd16x2_get_high(b);
    PYSV_REGISTER_BARRIER(br); /* The barriers leave `a` as an extended or shifted operand. */
    PYSV_REGISTER_BARRIER(bi);
    sum[0] = pysv_simd16x2_get_low(a) + br;
    sum[1] = pysv_simd16x2_get_high(a) + bi;
    PYSV_REGISTER_BARRIER(sum[0]);
    PYSV_REGISTER_BARRIER(sum[1]);
    difference[0] = PYSV_DSP ? sum[0] - 2 * br : pysv_simd16x2_get_low(a) - br;
    difference[1] = PYSV_DSP ? sum[1] - 2 * bi : pysv_simd16x2_get_high(a) - bi;
}

/* Its twiddle factors are all 1, so it applies the gain instead. */
PYSV_HOT PYSV_NOINLINE static void run_first_pass(int16_t *x, int32_t gain_q16)
{
    const int16_t *end = x + 128;
    int32_t rounding = ROUNDING;
    PYSV_REGISTER_BARRIER(rounding);
    do {
        int32_t even[2], a[2], odd[2], b[2];
        add_and_subtract(pysv_simd16x2_load(x), pysv_simd16x2_load(x + 256), even, a);
        PYSV_REPEAT(i, 2, {
            even[i] = even[i] * gain_q16 + rounding;
            a[i] = a[i] * gain_q16 + rounding;
        });
        add_and_subtract(pysv_simd16x2_load(x + 128), pysv_simd16x2_load(x + 384), odd, b);
        PYSV_REPEAT(i, 2, odd[i] *= gain_q16; b[i] *= gain_q16);
        pysv_simd16x2_store_high(x, even[0] + odd[0], even[1] + odd[1]);
        pysv_simd16x2_store_high(x + 128, even[0] - odd[0], even[1] - odd[1]);
        pysv_simd16x2_store_high(x + 256, a[0] + b[1], a[1] - b[0]);
        pysv_simd16x2_store_high(x + 384, a[0] - b[1], a[1] + b[0]);
        x += 2;
        PYSV_REGISTER_BARRIER(x);
    } while (x != end);
}

/* A radix-4 butterfly on points `stride` values apart. The twiddle factors are -1, -w, -w^2 and
 * -w^3, because Q15 cannot represent +1. The low lane of `minus_one` is the first of these. */
PYSV_INLINE void run_butterfly(int16_t *x, int stride, pysv_simd16x2_t minus_one,
                               const pysv_simd16x2_t *w)
{
    pysv_simd16x2_t b = pysv_simd16x2_load(x + stride), d = pysv_simd16x2_load(x + 3 * stride);
    int32_t br = pysv_simd16x2_multiply_real(b, w[0], 0);
    int32_t bi = pysv_simd16x2_multiply_imag(b, w[0], 0);
    int32_t odd_r = pysv_simd16x2_multiply_real(d, w[2], br);
    int32_t odd_i = pysv_simd16x2_multiply_imag(d, w[2], bi);
    br = 2 * br - odd_r;
    bi = 2 * bi - odd_i;
    pysv_simd16x2_t a = pysv_simd16x2_load(x), c = pysv_simd16x2_load(x + 2 * stride);
    int32_t ar = pysv_simd16x2_multiply_low(a, minus_one, ROUNDING);
    int32_t ai = pysv_simd16x2_multiply_high(a, minus_one, ROUNDING);
    int32_t even_r = pysv_simd16x2_multiply_real(c, w[1], ar);
    int32_t even_i = pysv_simd16x2_multiply_imag(c, w[1], ai);
    ar = 2 * ar - even_r;
    ai = 2 * ai - even_i;
    pysv_simd16x2_store_high(x, even_r + odd_r, even_i + odd_i);
    pysv_simd16x2_store_high(x + stride, even_r - odd_r, even_i - odd_i);
    pysv_simd16x2_store_high(x + 2 * stride, ar + bi, ai - br);
    pysv_simd16x2_store_high(x + 3 * stride, ar - bi, ai + br);
}

/* Each block of 4 * stride values has its own three twiddle factors. */
PYSV_INLINE void run_pass(int16_t *x, int stride, int16_t minus_one, const int16_t *twiddles)
{
    for (int16_t *end = x + PYSV_FRAME; x != end; x += 3 * stride, twiddles += 6) {
        PYSV_REGISTER_BARRIER(twiddles);
        pysv_simd16x2_t w[3] = {pysv_simd16x2_load(twiddles), pysv_simd16x2_load(twiddles + 2),
                                pysv_simd16x2_load(twiddles + 4)};
        const int unroll_count = stride > 2 ? MAX_BUTTERFLIES : 1;
        int remaining = stride / 2 / unroll_count;
        do {
            PYSV_REPEAT(i, MAX_BUTTERFLIES, if (i < unroll_count) {
                PYSV_REGISTER_BARRIER(x);
                run_butterfly(x + 2 * i, stride, pysv_simd16x2_pack(minus_one, 0), w);
            });
            x += 2 * unroll_count;
        } while (--remaining);
    }
}

#endif
#endif

PYSV_HOT PYSV_NOINLINE static void run_second_pass(int16_t *x)
{
    run_pass(x, 32, -32768, twiddle_q15);
}

PYSV_HOT PYSV_NOINLINE static void run_third_pass(int16_t *x)
{
    run_pass(x, 8, -32768, twiddle_q15);
}

/* This pass combines the four residue classes, so it scales by a further 1/2. */
PYSV_HOT PYSV_NOINLINE static void run_fourth_pass(int16_t *x)
{
    run_pass(x, 2, -16384, twiddle_q14);
}

/* From points k and 256 - k, which are a and b, bin k is b* + p and bin 256 - k is (a - p)*, where
 * p = (a - b*) factor. For `count` pairs, `a` ascends and `b` descends. */
PYSV_INLINE void split_points(int16_t *PYSV_RESTRICT a, int16_t *PYSV_RESTRICT b,
                              const int16_t *factor, int count)
{
#if PYSV_HELIUM
    if (count >= 4) {
        split_vectors(a, b, factor, count);
        return;
    }
#endif
    const int16_t *end = a + 2 * count;
#if !PYSV_THUMB1
    int32_t rounding = ROUNDING;
    PYSV_REGISTER_BARRIER(rounding);
#endif
    do {
        PYSV_REGISTER_BARRIER(a);
#if PYSV_DSP
        pysv_simd16x2_t x = pysv_simd16x2_load(a), y = pysv_simd16x2_load(b);
        pysv_simd16x2_t f = pysv_simd16x2_load(factor);
        pysv_simd16x2_t p = pysv_simd16x2_pack_high(
            pysv_simd16x2_multiply_real(x, f, rounding) - pysv_simd16x2_dot(y, f, 0),
            pysv_simd16x2_multiply_conj_imag(f, y, pysv_simd16x2_multiply_imag(x, f, rounding)));
        pysv_simd16x2_t swapped_y = (pysv_simd16x2_t)((uint32_t)y << 16 | (uint32_t)y >> 16);
        pysv_simd16x2_store(a, pysv_simd16x2_add_subtract_crossed(p, swapped_y));
        pysv_simd16x2_store(
            b, pysv_simd16x2_merge(pysv_simd16x2_subtract(x, p), pysv_simd16x2_subtract(p, x)));
#elif PYSV_THUMB1
        /* Reloading the points after the products is cheaper than spilling them. */
        pysv_simd16x2_t x = pysv_simd16x2_load(a), y = pysv_simd16x2_load(b);
        int32_t dr = pysv_simd16x2_get_low(x) - pysv_simd16x2_get_low(y);
        int32_t di = pysv_simd16x2_get_high(x) + pysv_simd16x2_get_high(y);
        __asm__ volatile("" : "+l"(dr), "+l"(di), "+l"(factor));
        pysv_simd16x2_t f = pysv_simd16x2_load(factor);
        int32_t fr = pysv_simd16x2_get_low(f), fi = pysv_simd16x2_get_high(f);
        int32_t pr = dr * fr - di * fi, pi = dr * fi + di * fr;
        __asm__ volatile("" : "+l"(pr), "+l"(pi) : : "memory");
        pr = (pr + ROUNDING) >> 16;
        pi = (pi + ROUNDING) >> 16;
        int16_t ar = a[0];
        a[0] = (int16_t)(b[0] + pr);
        b[0] = (int16_t)(ar - pr);
        int16_t ai = a[1];
        a[1] = (int16_t)(pi - b[1]);
        b[1] = (int16_t)(pi - ai);
#else
        int32_t ar = pysv_simd16x2_load_lane(a, 0), br = pysv_simd16x2_load_lane(b, 0);
        int32_t ai = pysv_simd16x2_load_lane(a, 1), bi = pysv_simd16x2_load_lane(b, 1);
        int32_t fr = pysv_simd16x2_load_lane(factor, 0), fi = pysv_simd16x2_load_lane(factor, 1);
        int32_t pr = ((ar - br) * fr + rounding - (ai + bi) * fi) >> 16;
        int32_t pi = ((ar - br) * fi + rounding + (ai + bi) * fr) >> 16;
        pysv_simd16x2_store_lanes(a, br + pr, pi - bi);
        pysv_simd16x2_store_lanes(b, ar - pr, pi - ai);
#endif
        b -= 2;
        factor += 2;
    } while ((a += 2) != end);
}

/* In bit-reversed order, points k and 256 - k mirror each other within an octave of indices. */
PYSV_HOT PYSV_NOINLINE static void run_split_pass(int16_t *x)
{
    x[3] = (int16_t)-x[3];
    for (int count = 1; count < PYSV_FRAME / 4; count *= 2) {
        split_points(x + 4 * count, x + 8 * count - 2, split_q16 + 2 * count - 2, count);
    }
}

PYSV_HOT uint32_t pysv_compute_fft(int16_t *x)
{
    /* The first three passes combine only points whose indices are congruent modulo 4, so the
     * largest of those classes sets the gain: one bit more than the total energy would allow. */
    int32_t gain_q16 = (int32_t)((MAX_NORM << 12) / (pysv_sqrt(find_max_class_energy(x)) + 1));
    run_first_pass(x, -gain_q16); /* Each of the next three passes negates. */
    run_second_pass(x);
    run_third_pass(x);
    run_fourth_pass(x);
    run_split_pass(x);
    return (uint32_t)gain_q16;
}
