/* pysv_run_layer_tile with Helium. Only matrix.c includes this file. */
#include <arm_mve.h>

/* Sixteen inputs of each frame in turn. */
PYSV_INLINE void pack_inputs(const uint8_t *in, size_t stride, size_t width, int8_t *packed)
{
    for (const uint8_t *end = in + width; in != end; in += 16, packed += 16 * PYSV_TILE) {
        PYSV_REPEAT(f, PYSV_TILE,
                    vstrbq_u8((uint8_t *)packed + 16 * f, vldrbq_u8(in + f * stride)));
    }
}

/* The dot products of two weight rows with every frame, to sums[4 * frame + row]. This takes 14
 * instructions per 128 products, and all eight registers that VMLADAVA can accumulate in. */
PYSV_INLINE void accumulate_rows(const int8_t *first_row, size_t width, const int8_t *packed,
                                 int32_t *sums)
{
    const int8_t *second_row = first_row + width, *end = second_row;
    int32_t first[PYSV_TILE] = {0}, second[PYSV_TILE] = {0};
    do {
        int8x16_t first_weights = vldrbq_s8(first_row), second_weights = vldrbq_s8(second_row);
        PYSV_REPEAT(f, PYSV_TILE, {
            int8x16_t inputs = vldrbq_s8(packed + 16 * f);
            first[f] = vmladavaq_s8(first[f], first_weights, inputs);
            second[f] = vmladavaq_s8(second[f], second_weights, inputs);
        });
        first_row += 16;
        second_row += 16;
        packed += 16 * PYSV_TILE;
        PYSV_REGISTER_BARRIER(first_row); /* A low-overhead loop would occupy lr. */
    } while (first_row != end);
    PYSV_REPEAT(f, PYSV_TILE, sums[4 * f] = first[f]; sums[4 * f + 1] = second[f]);
}

PYSV_HOT void pysv_run_layer_tile(const pysv_matrix_t *matrix, const uint8_t *in, size_t stride,
                                  uint8_t *out, int16_t *packed)
{
    const pysv_matrix_t layer = *matrix;
    pack_inputs(in, stride, layer.width, (int8_t *)packed);
    for (size_t o = 0; o < layer.outputs; o += 4) {
        int32_t sums[4 * PYSV_TILE];
        const int8_t *rows = layer.weights + o * layer.width;
        PYSV_REPEAT(i, 2, accumulate_rows(rows + 2 * i * layer.width, layer.width,
                                          (const int8_t *)packed, sums + 2 * i));
        __asm__("" : "+m"(sums)); /* Loading a vector is cheaper than inserting four lanes. */
        int32x4_t scales = vreinterpretq_s32_u8(vldrbq_u8(layer.scales + 4 * o));
        int32x4_t gains = vandq_s32(scales, vdupq_n_s32(127)), biases = vshrq_n_s32(scales, 8);
        PYSV_REPEAT(f, PYSV_TILE, {
            int32x4_t values = vmulq_s32(vaddq_s32(vldrwq_s32(sums + 4 * f), biases), gains);
            values = vshlq_r_s32(values, -(int32_t)layer.shift);
            values = vminq_s32(vmaxq_s32(values, vdupq_n_s32(0)), vdupq_n_s32(127));
            vstrbq_s32((int8_t *)out + f * layer.outputs + o, values);
        });
    }
}
