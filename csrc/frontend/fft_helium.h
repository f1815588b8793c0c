/* The passes of fft.c with Helium, on four points at a time. Only fft.c includes this file. A
 * vector of points has the real parts in its even int16 lanes and the imaginary in the odd. */
#include <arm_mve.h>

typedef struct {
    int32x4_t real, imag;
} complex_vector_t;

PYSV_INLINE complex_vector_t widen_points(int16x8_t z)
{
    return (complex_vector_t){vmovlbq_s16(z), vmovltq_s16(z)};
}

/* The high halves of `real` and `imag`. */
PYSV_INLINE int16x8_t narrow_points(int32x4_t real, int32x4_t imag)
{
    return vreinterpretq_s16_s32(vsriq_n_s32(imag, real, 16));
}

PYSV_INLINE complex_vector_t multiply_points(int16x8_t z, int16x8_t w)
{
    int16x8_t swapped = vrev32q_s16(w);
    return (complex_vector_t){
        vsubq_s32(vmullbq_int_s16(z, w), vmulltq_int_s16(z, w)),
        vaddq_s32(vmullbq_int_s16(z, swapped), vmulltq_int_s16(z, swapped))};
}

/* (a, b) becomes (a + b, a - b). */
PYSV_INLINE void add_and_subtract(complex_vector_t *a, complex_vector_t *b)
{
    complex_vector_t sum = {vaddq_s32(a->real, b->real), vaddq_s32(a->imag, b->imag)};
    *b = (complex_vector_t){vsubq_s32(a->real, b->real), vsubq_s32(a->imag, b->imag)};
    *a = sum;
}

PYSV_INLINE uint32_t find_max_class_energy(const int16_t *x)
{
    uint32x4_t energies = vdupq_n_u32(64);
    for (const int16_t *end = x + PYSV_FRAME; x != end; x += 32) {
        PYSV_REPEAT(i, 4, {
            int16x8_t z = vldrhq_s16(x + 8 * i);
            int32x4_t power = vaddq_s32(vmullbq_int_s16(z, z), vmulltq_int_s16(z, z));
            energies = vaddq_u32(energies, vshrq_n_u32(vreinterpretq_u32_s32(power), 6));
        });
    }
    return vmaxvq_u32(0, energies);
}

PYSV_INLINE void store_scaled(int16_t *x, int32x4_t real, int32x4_t imag, int32x4_t gain_q16)
{
    vstrhq_s16(x, narrow_points(vmlasq_n_s32(real, gain_q16, ROUNDING),
                                vmlasq_n_s32(imag, gain_q16, ROUNDING)));
}

PYSV_HOT PYSV_NOINLINE static void run_first_pass(int16_t *x, int32_t gain_q16)
{
    for (const int16_t *end = x + 128; x != end; x += 8) {
        complex_vector_t a = widen_points(vldrhq_s16(x)), c = widen_points(vldrhq_s16(x + 256));
        add_and_subtract(&a, &c);
        complex_vector_t b = widen_points(vldrhq_s16(x + 128));
        complex_vector_t d = widen_points(vldrhq_s16(x + 384));
        add_and_subtract(&b, &d);
        add_and_subtract(&a, &b);
        int32x4_t gain = vdupq_n_s32(gain_q16);
        store_scaled(x, a.real, a.imag, gain);
        store_scaled(x + 128, b.real, b.imag, gain);
        store_scaled(x + 256, vaddq_s32(c.real, d.imag), vsubq_s32(c.imag, d.real), gain);
        store_scaled(x + 384, vsubq_s32(c.real, d.imag), vaddq_s32(c.imag, d.real), gain);
    }
}

/* Twiddle factor `index` (0 to 2) of four adjacent blocks if `stride` is 2, or else of one. */
PYSV_INLINE int16x8_t load_twiddles(const int16_t *twiddles, int index, int stride)
{
    const pysv_word_t *word = (const pysv_word_t *)(const void *)twiddles + index;
    const uint32x4_t offsets = {0, 12, 24, 36};
    return vreinterpretq_s16_s32(stride == 2 ? vldrwq_gather_offset_s32(word, offsets)
                                             : vdupq_n_s32(*word));
}

/* Point `index` (0 to 3) of four butterflies. */
PYSV_INLINE int16x8_t load_points(const int16_t *x, int index, int stride)
{
    const pysv_word_t *words = (const pysv_word_t *)(const void *)(x + index * stride);
    return vreinterpretq_s16_s32(
        stride == 2 ? vldrwq_gather_offset_s32(words, vidupq_n_u32(0, 8) * 2) : vldrwq_s32(words));
}

PYSV_INLINE void store_points(int16_t *x, int index, int stride, int32x4_t real, int32x4_t imag)
{
    pysv_word_t *words = (pysv_word_t *)(void *)(x + index * stride);
    int32x4_t points = vreinterpretq_s32_s16(narrow_points(real, imag));
    if (stride == 2) {
        vstrwq_scatter_offset_s32(words, vidupq_n_u32(0, 8) * 2, points);
    } else {
        vstrwq_s32(words, points);
    }
}

PYSV_INLINE void run_butterflies(int16_t *x, int stride, int16_t minus_one, const int16_t *twiddles)
{
    complex_vector_t b =
        multiply_points(load_points(x, 1, stride), load_twiddles(twiddles, 0, stride));
    complex_vector_t d =
        multiply_points(load_points(x, 3, stride), load_twiddles(twiddles, 2, stride));
    add_and_subtract(&b, &d);
    complex_vector_t c =
        multiply_points(load_points(x, 2, stride), load_twiddles(twiddles, 1, stride));
    complex_vector_t a = widen_points(load_points(x, 0, stride));
    a.real = vmlasq_n_s32(a.real, vdupq_n_s32(minus_one), ROUNDING);
    a.imag = vmlasq_n_s32(a.imag, vdupq_n_s32(minus_one), ROUNDING);
    add_and_subtract(&a, &c);
    add_and_subtract(&a, &b);
    store_points(x, 0, stride, a.real, a.imag);
    store_points(x, 1, stride, b.real, b.imag);
    store_points(x, 2, stride, vaddq_s32(c.real, d.imag), vsubq_s32(c.imag, d.real));
    store_points(x, 3, stride, vsubq_s32(c.real, d.imag), vaddq_s32(c.imag, d.real));
}

PYSV_INLINE void run_pass(int16_t *x, int stride, int16_t minus_one, const int16_t *twiddles)
{
    const int block_count = stride == 2 ? 4 : 1; /* per iteration */
    for (int16_t *end = x + PYSV_FRAME; x != end; x += 4 * stride * block_count) {
        for (int i = 0; i < stride; i += 8) {
            run_butterflies(x + i, stride, minus_one, twiddles);
        }
        twiddles += 6 * block_count;
    }
}

/* split_points, where `count` is a multiple of 4. */
PYSV_INLINE void split_vectors(int16_t *a, int16_t *b, const int16_t *factor, int count)
{
    const uint32x4_t descending = {12, 8, 4, 0};
    const int16x8_t conjugator = {1, -1, 1, -1, 1, -1, 1, -1};
    for (b -= 6; count; count -= 4, a += 8, b -= 8, factor += 8) {
        pysv_word_t *b_words = (pysv_word_t *)(void *)b;
        int16x8_t x = vldrhq_s16(a), f = vldrhq_s16(factor);
        int16x8_t y = vreinterpretq_s16_s32(vldrwq_gather_offset_s32(b_words, descending));
        y = vmulq_s16(y, conjugator);
        int32x4_t dr = vsubq_s32(vmovlbq_s16(x), vmovlbq_s16(y));
        int32x4_t di = vsubq_s32(vmovltq_s16(x), vmovltq_s16(y));
        int32x4_t pr = vsubq_s32(vmlasq_n_s32(vmovlbq_s16(f), dr, ROUNDING),
                                 vmulq_s32(vmovltq_s16(f), di));
        int32x4_t pi = vaddq_s32(vmlasq_n_s32(dr, vmovltq_s16(f), ROUNDING),
                                 vmulq_s32(vmovlbq_s16(f), di));
        int16x8_t p = narrow_points(pr, pi);
        vstrhq_s16(a, vaddq_s16(y, p));
        vstrwq_scatter_offset_s32(b_words, descending,
                                  vreinterpretq_s32_s16(vmulq_s16(vsubq_s16(x, p), conjugator)));
    }
}
