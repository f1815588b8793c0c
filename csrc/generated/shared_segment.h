/* Written by `python -m pysv.tables.generate`. Do not edit. */
#ifndef PYSV_GENERATED_SHARED_SEGMENT_H
#define PYSV_GENERATED_SHARED_SEGMENT_H
#include <stdint.h>
/* cffi: begin */
#define PYSV_SHARED_SEGMENT_DYNAMIC_RANGE 60
#define PYSV_SHARED_SEGMENT_MIN_SPECTRUM_RUN 15
#define PYSV_SHARED_SEGMENT_MIN_TEMPLATE_RUN 12
/* cffi: end */
#endif
