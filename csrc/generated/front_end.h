/* Written by `python -m pysv.tables.generate`. Do not edit. */
#ifndef PYSV_GENERATED_FRONT_END_H
#define PYSV_GENERATED_FRONT_END_H
#include <stdint.h>
/* cffi: begin */
#define PYSV_FRONT_END_ID 0
/* cffi: end */
#endif
