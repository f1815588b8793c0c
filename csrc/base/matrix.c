/* Each target packs the tile's inputs in its own layout (pack_inputs), then computes the dot
 * products of one weight row with every frame (accumulate_row). All the sums are exact. */
#include "matrix.h"

#include "bytes.h"
#include "fixed.h"
#include "simd16x2.h"

PYSV_INLINE int32_t load_scale(const pysv_matrix_t *matrix, size_t output)
{
#if PYSV_GNU
    return pysv_load_word(matrix->scales + 4 * output);
#else
    return pysv_get_i32(matrix->scales + 4 * output);
#endif
}

PYSV_INLINE int32_t get_gain(int32_t scale) { return scale & 127; }
PYSV_INLINE int32_t get_bias(int32_t scale) { return scale >> 8; }

#if PYSV_HELIUM
#include "matrix_helium.h"
#else

#if !PYSV_GNU || PYSV_VECTORIZED

static void pack_inputs(const uint8_t *in, size_t stride, size_t width, int16_t *packed)
{
    for (size_t f = 0; f < PYSV_TILE; f++) {
        for (size_t i = 0; i < width; i++) {
            packed[f * width + i] = in[f * stride + i];
        }
    }
}

PYSV_INLINE void accumulate_row(const int8_t *row, const int16_t *packed, size_t width,
                                int32_t *sums)
{
    width &= ~(size_t)(PYSV_MATRIX_WIDTH_MULTIPLE - 1); /* Removes the scalar epilogue. */
    for (size_t i = 0; i < width; i++) {
        for (size_t f = 0; f < PYSV_TILE; f++) {
            sums[f] += row[i] * packed[f * width + i];
        }
    }
}

#else

#define EVEN_BYTES 0x00ff00ffu

/* Four inputs of each frame in turn, as two 16x2 words: the even inputs, then the odd. */
static void pack_inputs(const uint8_t *in, size_t stride, size_t width, int16_t *packed)
{
    pysv_word_t *out = (pysv_word_t *)(void *)packed;
    for (const uint8_t *end = in + width; in != end; in += 4) {
        PYSV_REPEAT(f, PYSV_TILE, {
            uint32_t word = (uint32_t)pysv_load_word(in + f * stride);
            word = PYSV_DSP ? word : word << 16 | word >> 16;
            *out++ = (int32_t)(word & EVEN_BYTES);
            *out++ = (int32_t)(word >> 8 & EVEN_BYTES);
        });
    }
}

#if PYSV_DSP

/* Accumulates four inputs of two frames. LDM needs ascending registers, so they are named. */
PYSV_INLINE const int16_t *accumulate_frames(const int16_t *packed, pysv_simd16x2_t even,
                                             pysv_simd16x2_t odd, int32_t *sums)
{
    register int32_t a __asm__("r0"), b __asm__("r1"), c __asm__("r2"), d __asm__("r3");
    __asm__ volatile("ldm %[packed]!, {r0-r3}\n\t"
                     "smlad %[first], r0, %[even], %[first]\n\t"
                     "smlad %[first], r1, %[odd], %[first]\n\t"
                     "smlad %[second], r2, %[even], %[second]\n\t"
                     "smlad %[second], r3, %[odd], %[second]"
                     : [packed] "+r"(packed), [first] "+r"(sums[0]), [second] "+r"(sums[1]),
                       "=&r"(a), "=&r"(b), "=&r"(c), "=&r"(d)
                     : [even] "r"(even), [odd] "r"(odd)
                     : "memory");
    return packed;
}

/* 13 instructions per 16 products. */
PYSV_INLINE void accumulate_row(const int8_t *row, const int16_t *packed, size_t width,
                                int32_t *sums)
{
    const int8_t *end = row + width;
    do {
        PYSV_REPEAT(i, 4, {
            pysv_simd16x2_t even, odd;
            __asm__ volatile("ldr %1, [%2], #4\n\tsxtb16 %0, %1\n\tsxtb16 %1, %1, ror #8"
                             : "=&r"(even), "=&r"(odd), "+r"(row)
                             :
                             : "memory");
            packed = accumulate_frames(packed, even, odd, sums);
            packed = accumulate_frames(packed, even, odd, sums + 2);
        });
    } while (row != end);
}

#else

/* Two products per multiplication: the high half of (a + b 2^16)(d + c 2^16) is ac + bd if no term
 * is negative. So the weights are offset by 128, and compute_initial_sums cancels the offset. */
#define HAS_WEIGHT_OFFSET

#if PYSV_THUMB1

/* r0: weights, r1: packed inputs, r2 and r3: the even and odd weights, r8 to r11: the sums,
 * r12: 0x80808080, lr: EVEN_BYTES. */
#define ACCUMULATE_TWO_FRAMES(first, second)                     \
    "ldmia r1!, {r4-r7}\n\t"                                     \
    "muls r4, r2, r4\n\tlsrs r4, r4, #16\n\tadd " first ", r4\n\t"  \
    "muls r5, r3, r5\n\tlsrs r5, r5, #16\n\tadd " first ", r5\n\t"  \
    "muls r6, r2, r6\n\tlsrs r6, r6, #16\n\tadd " second ", r6\n\t" \
    "muls r7, r3, r7\n\tlsrs r7, r7, #16\n\tadd " second ", r7\n\t"
#define ACCUMULATE_FOUR_WEIGHTS                                          \
    "ldmia r0!, {r3}\n\tmov r2, r12\n\teors r3, r2\n\t"                  \
    "mov r2, lr\n\tands r2, r3\n\teors r3, r2\n\tlsrs r3, r3, #8\n\t"    \
    ACCUMULATE_TWO_FRAMES("r8", "r9") ACCUMULATE_TWO_FRAMES("r10", "r11")

/* 33 instructions per 16 products. Compilers need 46, since they do not accumulate in the high
 * registers. r7 is saved here, because a frame pointer cannot be listed as clobbered. */
PYSV_INLINE void accumulate_row(const int8_t *row, const int16_t *packed, size_t width,
                                int32_t *sums)
{
    register const int8_t *weights __asm__("r0") = row;
    register const int16_t *inputs __asm__("r1") = packed;
    register const int8_t *end __asm__("r2") = row + width;
    register int32_t *totals __asm__("r3") = sums;
    register uint32_t offset __asm__("r4") = 0x80808080u, mask __asm__("r5") = EVEN_BYTES;
    __asm__ volatile(".syntax unified\n\t"
                     "push {r2, r3, r7}\n\tmov r12, r4\n\tmov lr, r5\n\t"
                     "ldmia r3!, {r4-r7}\n\t"
                     "mov r8, r4\n\tmov r9, r5\n\tmov r10, r6\n\tmov r11, r7\n"
                     "1:\n\t" ACCUMULATE_FOUR_WEIGHTS ACCUMULATE_FOUR_WEIGHTS
                     "ldr r2, [sp]\n\tcmp r0, r2\n\tbne 1b\n\t"
                     "pop {r2, r3, r7}\n\t"
                     "mov r0, r8\n\tmov r1, r9\n\tmov r2, r10\n\tmov r4, r11\n\t"
                     "stmia r3!, {r0-r2, r4}"
                     : "+l"(weights), "+l"(inputs), "+l"(end), "+l"(totals), "+l"(offset),
                       "+l"(mask)
                     :
                     : "r6", "r8", "r9", "r10", "r11", "r12", "lr", "cc", "memory");
}

#else

PYSV_INLINE void accumulate_row(const int8_t *row, const int16_t *packed, size_t width,
                                int32_t *sums)
{
    const int8_t *end = row + width;
    do {
        PYSV_REPEAT(i, 4, {
            uint32_t word = (uint32_t)pysv_load_word(row + i / 2 * 4) ^ 0x80808080u;
            uint32_t weights = word >> i % 2 * 8 & EVEN_BYTES;
            const int16_t *inputs = packed + i / 2 * 4 * PYSV_TILE + i % 2 * 2;
            PYSV_REPEAT(f, PYSV_TILE, {
                sums[f] += (int32_t)((uint32_t)pysv_load_word(inputs + 4 * f) * weights >> 16);
                PYSV_REGISTER_BARRIER(sums[f]);
            });
        });
        row += 8;
        packed += 8 * PYSV_TILE;
        PYSV_REGISTER_BARRIER(packed);
    } while (row != end);
}

#endif
#endif
#endif

/* Each frame's accumulator before the bias. */
PYSV_INLINE void compute_initial_sums(const int16_t *packed, size_t width, int32_t *sums)
{
#ifdef HAS_WEIGHT_OFFSET
    const int16_t *end = packed + PYSV_TILE * width;
    for (size_t f = 0; f < PYSV_TILE; f++) {
        uint32_t total = 0; /* two lanes, each at most 256 * 127 */
        for (const int16_t *inputs = packed; inputs != end; inputs += 4 * PYSV_TILE) {
            total += (uint32_t)pysv_load_word(inputs + 4 * f);
            total += (uint32_t)pysv_load_word(inputs + 4 * f + 2);
        }
        sums[f] = -128 * (int32_t)((total & 0xffff) + (total >> 16));
    }
#else
    (void)packed, (void)width;
    PYSV_REPEAT(f, PYSV_TILE, sums[f] = 0);
#endif
}

PYSV_HOT void pysv_run_layer_tile(const pysv_matrix_t *matrix, const uint8_t *in, size_t stride,
                                  uint8_t *out, int16_t *packed)
{
    const pysv_matrix_t layer = *matrix;
    int32_t initial_sums[PYSV_TILE];
    pack_inputs(in, stride, layer.width, packed);
    compute_initial_sums(packed, layer.width, initial_sums);
    for (size_t o = 0; o < layer.outputs; o++) {
        int32_t scale = load_scale(&layer, o), sums[PYSV_TILE];
        PYSV_REPEAT(f, PYSV_TILE, sums[f] = initial_sums[f] + get_bias(scale));
        accumulate_row(layer.weights + o * layer.width, packed, layer.width, sums);
        uint8_t *column = out + o;
        PYSV_REPEAT(f, PYSV_TILE, {
            int32_t activation = pysv_clamp(sums[f] * get_gain(scale) >> layer.shift, 0, 127);
            column[(size_t)f * layer.outputs] = (uint8_t)activation;
        });
    }
}

#endif

PYSV_HOT int32_t pysv_compute_layer_output(const pysv_matrix_t *matrix, size_t output,
                                           const int16_t *in_q4)
{
    const int8_t *row = matrix->weights + output * matrix->width;
    int32_t scale = load_scale(matrix, output), sum_q4 = 0;
    size_t i = 0;
#if PYSV_HELIUM
    for (; i + 8 <= matrix->width; i += 8) {
        sum_q4 = vmladavaq_s16(sum_q4, vldrbq_s16(row + i), vldrhq_s16(in_q4 + i));
    }
#elif !PYSV_VECTORIZED
    for (; i + 8 <= matrix->width; i += 8) {
        PYSV_REPEAT(j, 8, sum_q4 += row[i + (size_t)j] * in_q4[i + (size_t)j]);
    }
#endif
    for (; i < matrix->width; i++) {
        sum_q4 += row[i] * in_q4[i];
    }
    return (pysv_round_shift(sum_q4, 4) + get_bias(scale)) * get_gain(scale);
}
