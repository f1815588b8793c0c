/* Speaker embeddings: averaging, cosine similarity and cohort scores. */
#ifndef PYSV_EMBEDDING_H
#define PYSV_EMBEDDING_H

#include "network.h"

/* cffi: begin */
/* Stored in profiles as it is. It must be 4-byte aligned. */
typedef struct {
    int8_t values[PYSV_ENCODER_DIMENSIONS]; /* of length PYSV_ENCODER_LENGTH */
} pysv_embedding_t;

/* An unnormalized sum of embeddings. Start from zeros. */
typedef struct {
    int32_t sums[PYSV_ENCODER_DIMENSIONS];
} pysv_embedding_average_t;

/* Adds one of at most PYSV_MAX_TAKES embeddings, weighted by its `frames` of speech. */
void pysv_embedding_average_add(pysv_embedding_average_t *average,
                                const pysv_embedding_t *embedding, uint32_t frames);

/* Normalizes the sum. Returns log2 of its length, in Q16. */
int32_t pysv_embedding_average_finalize(const pysv_embedding_average_t *average,
                                        pysv_embedding_t *embedding);

/* From -1 to 1. */
int32_t pysv_compute_cosine_q16(const pysv_embedding_t *a, const pysv_embedding_t *b);

/* The mean cosine to the nearest cohort embeddings: high for a common voice, and for
 * uninformative audio. `record` has passed pysv_encoder_get_scratch_size. */
int32_t pysv_compute_cohort_score_q16(pysv_span_t record, const pysv_embedding_t *embedding);
/* cffi: end */

#endif
