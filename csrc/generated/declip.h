/* Written by `python -m pysv.tables.generate`. Do not edit. */
#ifndef PYSV_GENERATED_DECLIP_H
#define PYSV_GENERATED_DECLIP_H
#include <stdint.h>
/* cffi: begin */
#define PYSV_DECLIP_MIN_CLIP_LEVEL 2048
#define PYSV_DECLIP_MAX_RUN_LENGTH 31
/* cffi: end */
#endif
