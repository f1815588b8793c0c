/* An utterance's spectra to its template, a row at a time:
 *     raise to the noise floor -> project -> remove the mean -> filter over time -> unit length */
#ifndef PYSV_TEMPLATE_H
#define PYSV_TEMPLATE_H

#include <stddef.h>

#include "../generated/params.h"
#include "../generated/template.h"

/* cffi: begin */
/* `matrices` is the projection and then the filters. All rows are 4-byte aligned. */
typedef struct {
    int32_t sums[PYSV_TEMPLATE_WIDTH];
    int32_t offsets[PYSV_TEMPLATE_WIDTH]; /* the mean, through the filters */
    int8_t floor[PYSV_BANDS], floored[PYSV_BANDS];
    int8_t recent[PYSV_TEMPLATE_TAPS * PYSV_TEMPLATE_WIDTH], row[PYSV_TEMPLATE_WIDTH];
    const int8_t *matrices, *next, *last;
    size_t width;
} pysv_template_builder_t;

/* A spectrum of PYSV_BANDS in half dB to PYSV_TEMPLATE_WIDTH values; `sums` is as many words. */
void pysv_template_project(const int8_t *matrices, const int8_t *spectrum, int8_t *row,
                           int32_t *sums);

/* Each band's noise floor: the mean of the quieter half of its quieter half. */
void pysv_template_estimate_floor(const int8_t *spectra, size_t count, int8_t *floor);

/* Starts on 1 to PYSV_BLOCK_FRAMES rows. With `width` PYSV_BANDS they are spectra, and the caller
 * has set builder->floor; with PYSV_TEMPLATE_WIDTH they are already projected. */
void pysv_template_begin(pysv_template_builder_t *builder, const int8_t *matrices,
                         const int8_t *rows, size_t count, size_t width);

/* Scales `sums`, whose Euclidean length is under 2^20, to a row of PYSV_TEMPLATE_LENGTH. */
void pysv_template_normalize_row(const int32_t *sums, size_t width, int8_t *row);

/* The next of count / PYSV_TEMPLATE_STRIDE rows, from a pysv_template_builder_t. */
const int8_t *pysv_template_build_row(void *builder);

/* Builds the next count / PYSV_TEMPLATE_STRIDE rows. `rows` may be the input itself. */
void pysv_template_build_all(pysv_template_builder_t *builder, size_t count, int8_t *rows);
/* cffi: end */

#endif
