/* One int8 network layer on a tile of frames, so that each weight is loaded once per tile. */
#ifndef PYSV_MATRIX_H
#define PYSV_MATRIX_H

#include <stddef.h>
#include <stdint.h>

/* cffi: begin */
#define PYSV_TILE 4 /* frames */
#define PYSV_MATRIX_WIDTH_MULTIPLE 16
#define PYSV_MATRIX_MAX_WIDTH 512 /* keeps a dot product within 2^23 */

/* No values of `weights` and `scales` cause an overflow. Both are 4-byte aligned. */
typedef struct {
    const int8_t *weights; /* `outputs` rows of `width` */
    const uint8_t *scales; /* four bytes per output: a 7-bit gain, then a 24-bit bias */
    size_t width, outputs;
    unsigned shift; /* below 32 */
} pysv_matrix_t;

/* For each frame f of the tile, whose inputs are `width` values of 0 to 127 at in + f * stride:
 *     out[f * outputs + o] = clamp((weights[o] . inputs + bias[o]) * gain[o] >> shift, 0, 127)
 * `width` is a multiple of PYSV_MATRIX_WIDTH_MULTIPLE, and `outputs` of 4. `packed` is scratch for
 * PYSV_TILE * width values. `packed`, `in` and `stride` are 4-byte aligned. `out` may overlap `in`.
 */
void pysv_run_layer_tile(const pysv_matrix_t *matrix, const uint8_t *in, size_t stride,
                         uint8_t *out, int16_t *packed);

/* One output before its shift, for one frame of Q4 inputs. `width` is 1 to PYSV_MATRIX_MAX_WIDTH,
 * and the magnitudes of `in_q4` sum to less than 2^16. */
int32_t pysv_compute_layer_output(const pysv_matrix_t *matrix, size_t output, const int16_t *in_q4);
/* cffi: end */

#endif
