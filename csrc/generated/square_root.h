/* Written by `python -m pysv.tables.generate`. Do not edit. */
#ifndef PYSV_GENERATED_SQUARE_ROOT_H
#define PYSV_GENERATED_SQUARE_ROOT_H
#include <stdint.h>
#include "../base/compiler.h"
/* cffi: begin */
/* cffi: end */
static const PYSV_ALIGNED uint16_t root_q16[25] = {
    32768, 34755, 36635, 38423, 40132, 41771, 43347, 44869, 46340, 47767, 49152, 50498, 51810,
    53090, 54339, 55560, 56755, 57926, 59073, 60198, 61303, 62388, 63454, 64503, 65535
};
#endif
