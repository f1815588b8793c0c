/* Projects a template onto phonetic directions, which vary little with the speaker. */
#ifndef PYSV_PHONETIC_PROJECTION_H
#define PYSV_PHONETIC_PROJECTION_H

#include "../generated/phonetic_projection.h"
#include "template.h"

/* cffi: begin */
/* Stored in profiles as it is, 4-byte aligned. Rows past the end are zero. */
typedef struct {
    int8_t rows[PYSV_PHONETIC_MAX_ROWS][PYSV_PHONETIC_WIDTH];
} pysv_phonetic_template_t;

/* From the `count` rows of a template. */
void pysv_project_phonetic(const int8_t *projection, const int8_t *rows, size_t count,
                           pysv_phonetic_template_t *phonetic);
/* cffi: end */

#endif
