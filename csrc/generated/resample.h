/* Written by `python -m pysv.tables.generate`. Do not edit. */
#ifndef PYSV_GENERATED_RESAMPLE_H
#define PYSV_GENERATED_RESAMPLE_H
#include <stdint.h>
#include "../base/compiler.h"
/* cffi: begin */
#define PYSV_INTERPOLATOR_UP 160
#define PYSV_INTERPOLATOR_DOWN 147
#define PYSV_INTERPOLATOR_TAPS 6
#define PYSV_INTERPOLATOR_INTERVALS 10
/* cffi: end */
static const PYSV_ALIGNED uint16_t by_2_q15[8] = {
    1635, 11614, 22159, 29055, 5957, 17280, 26032, 31568
};
static const PYSV_ALIGNED uint16_t by_3_q15[9] = {
    1268, 14063, 26898, 4119, 19095, 29916, 8858, 23457, 31746
};
static const PYSV_ALIGNED int16_t interpolator_q14[66] = {
    0, -99, 293, 15996, 293, -99, 58, -442, 1747, 15714, -858, 165, 115, -813, 3495, 14950, -1612,
    249, 172, -1198, 5401, 13630, -1904, 283, 228, -1500, 7509, 11802, -1936, 281, 254, -1772, 9710,
    9710, -1772, 254, 281, -1936, 11802, 7509, -1500, 228, 283, -1904, 13630, 5401, -1198, 172, 249,
    -1612, 14950, 3495, -813, 115, 165, -858, 15714, 1747, -442, 58, -99, 293, 15996, 293, -99, 0
};
#endif
