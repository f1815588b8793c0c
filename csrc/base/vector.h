/* Primitives on rows of int8. A row is 4-byte aligned, and its width is a multiple of 4, from 4 to
 * 256; unused values are zero. */
#ifndef PYSV_VECTOR_H
#define PYSV_VECTOR_H

#include <stddef.h>
#include <stdint.h>

/* cffi: begin */
int32_t pysv_compute_dot(const int8_t *a, const int8_t *b, size_t width);
uint32_t pysv_compute_squared_distance(const int8_t *a, const int8_t *b, size_t width);

/* The same between `row` and each of `count` consecutive rows. */
void pysv_compute_dots(const int8_t *row, const int8_t *rows, size_t count, size_t width,
                       int32_t *out);
void pysv_compute_squared_distances(const int8_t *row, const int8_t *rows, size_t count,
                                    size_t width, uint32_t *out);
/* cffi: end */

#endif
