/* Written by `python -m pysv.tables.generate`. Do not edit. */
#ifndef PYSV_GENERATED_SIGNAL_CHECK_H
#define PYSV_GENERATED_SIGNAL_CHECK_H
#include <stdint.h>
#include "../base/compiler.h"
/* cffi: begin */
#define PYSV_SIGNAL_MAX_FRAMES 192
#define PYSV_SIGNAL_MIN_FRAMES 6
#define PYSV_SIGNAL_SAMPLE_COUNT 64
#define PYSV_SIGNAL_MAX_SLOPE_RATIO_Q3 11
#define PYSV_SIGNAL_MIN_JUMP 1024
#define PYSV_SIGNAL_JUMP_RATIO 10
#define PYSV_SIGNAL_FULL_SCALE_JUMP_RATIO 4
#define PYSV_SIGNAL_FRAMES_PER_WRAP 10
#define PYSV_SIGNAL_MIN_SPEED_FRAMES 32
/* cffi: end */
static const PYSV_ALIGNED int8_t speed_weights[136] = {
    12, -21, 33, -34, -54, -30, 27, -72, 38, -46, -51, 8, 119, 26, -63, -127, 17, 7, 2, 39, -1, -25,
    -72, 18, -2, 17, 71, 75, -5, 40, 15, 58, -32, -11, -13, 3, -3, 24, 3, -33, -29, -27, -14, 6,
    -39, -5, 2, 7, 11, -34, 8, 18, 14, 1, 18, 6, -5, 2, 42, -7, 14, -29, -8, -18, 7, 14, 14, -25, 0,
    24, 6, -7, -28, -30, 28, 18, -47, 53, -28, 0, -127, -2, -14, 9, 17, -103, 10, 7, -2, -3, -90, 9,
    -8, 31, -26, -23, -24, 34, -20, 19, -47, 17, -29, 4, -4, -7, 14, -12, -6, 38, -2, 17, 5, 24, 6,
    -5, -3, -14, 6, 17, 9, -15, 19, -7, -4, -15, 24, 4, -28, 40, -34, 11, 2, 20, 10, -17
};
static const PYSV_ALIGNED int32_t speed_biases[2] = {
    19, 1629
};
static const PYSV_ALIGNED int32_t speed_margins[2] = {
    0, 31046
};
#endif
