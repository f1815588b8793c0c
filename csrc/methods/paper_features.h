/* The rows of features that every published method uses. */
#ifndef PYSV_PAPER_FEATURES_H
#define PYSV_PAPER_FEATURES_H

#include "../generated/params.h"
#include "../generated/paper_features.h"
#include "method.h"

#define PYSV_PAPER_SCRATCH (2 * PYSV_FRAME)

/* cffi: begin */
/* One frame to PYSV_PAPER_WIDTH values. `scratch` is 4-byte aligned. */
void pysv_compute_paper_features(pysv_features_t kind, const int16_t *frame, const int16_t *mel_q7,
                                 int8_t *row, void *scratch);
/* cffi: end */

/* The same as the hook `extract_features`. */
void pysv_extract_paper_features(const pysv_context_t *context, const int16_t *frame,
                                 const int16_t *mel_q7, int8_t *row);

#endif
