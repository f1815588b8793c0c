/* Written by `python -m pysv.tables.generate`. Do not edit. */
#ifndef PYSV_GENERATED_TEMPLATE_H
#define PYSV_GENERATED_TEMPLATE_H
#include <stdint.h>
/* cffi: begin */
#define PYSV_TEMPLATE_WIDTH 24
#define PYSV_TEMPLATE_TAPS 6
#define PYSV_TEMPLATE_STRIDE 2
#define PYSV_TEMPLATE_WEIGHT_BITS 8
#define PYSV_TEMPLATE_MEAN_FRACTION_Q4 12
#define PYSV_TEMPLATE_LENGTH 127
#define PYSV_TEMPLATE_BAND 16
#define PYSV_TEMPLATE_DISTANCE_BITS 14
#define PYSV_TEMPLATE_TYPICAL_DISTANCE 14000
#define PYSV_TEMPLATE_LEVEL_ZERO 128
/* cffi: end */
#endif
