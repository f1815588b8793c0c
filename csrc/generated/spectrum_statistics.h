/* Written by `python -m pysv.tables.generate`. Do not edit. */
#ifndef PYSV_GENERATED_SPECTRUM_STATISTICS_H
#define PYSV_GENERATED_SPECTRUM_STATISTICS_H
#include <stdint.h>
/* cffi: begin */
#define PYSV_STATISTICS_GROUP_COUNT 4
#define PYSV_STATISTICS_GROUP_BANDS 10
#define PYSV_STATISTICS_UNIT_BITS 4
#define PYSV_STATISTICS_EDGE_BANDS 2
#define PYSV_STATISTICS_MAX_AVERAGED_FRAMES 4096
/* cffi: end */
#endif
