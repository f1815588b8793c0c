/* MAP adaptation of a background codebook: each codeword's offset toward a speaker's frames. */
#ifndef PYSV_MAP_ADAPTATION_H
#define PYSV_MAP_ADAPTATION_H

#include <stddef.h>
#include <stdint.h>

#include "../generated/map_adaptation.h"
#include "../generated/params.h"

/* cffi: begin */
/* All bytes, so it is read in place from a weights file, 4-byte aligned. Any values are safe. */
typedef struct {
    int8_t projection_q7[PYSV_MAP_WIDTH][PYSV_BANDS]; /* from half dB under the loudest band */
    int8_t codewords[PYSV_MAP_CODEWORD_COUNT][PYSV_MAP_WIDTH];
    /* The weight of each offset in a comparison. */
    int8_t importance_q6[PYSV_MAP_CODEWORD_COUNT][PYSV_MAP_WIDTH];
    /* Cohort directions, along which many speakers lie, each as the product of two vectors. */
    int8_t cohort_rows_q6[PYSV_MAP_COHORT_COUNT][PYSV_MAP_WIDTH];
    int8_t cohort_codewords_q6[PYSV_MAP_CODEWORD_COUNT][PYSV_MAP_COHORT_COUNT];
    int8_t cohort_thresholds_q10[PYSV_MAP_COHORT_COUNT];
    int8_t cohort_weights_q10[PYSV_MAP_COHORT_COUNT];
    /* Negated log2 priors, which are added to the scaled distances. */
    uint8_t distance_offsets_q5[PYSV_MAP_CODEWORD_COUNT];
    int8_t center[PYSV_MAP_WIDTH]; /* keeps rows inside int8 */
} pysv_background_t;

/* A speaker model. All bytes, 4-byte aligned; any values are safe. */
typedef struct {
    int8_t offsets_q1[PYSV_MAP_CODEWORD_COUNT][PYSV_MAP_WIDTH];
    uint8_t occupancy_q2[PYSV_MAP_CODEWORD_COUNT]; /* frames for each codeword; saturates */
    int8_t mean[PYSV_MAP_WIDTH]; /* of the rows: the speaker, the room and the microphone */
} pysv_map_model_t;

/* Zeroed when an utterance begins. */
typedef struct {
    union {
        int16_t residuals_q3[PYSV_MAP_CODEWORD_COUNT][PYSV_MAP_WIDTH]; /* sums of row - codeword */
        pysv_map_model_t model;                                        /* after pysv_map_finalize */
    } as;
    uint16_t occupancy_q7[PYSV_MAP_CODEWORD_COUNT];
    int32_t row_sums[PYSV_MAP_WIDTH];
    int32_t rows;
    int8_t mean[PYSV_MAP_WIDTH];
} pysv_map_accumulator_t;

#define PYSV_MAP_SCRATCH 256 /* bytes, 4-byte aligned */

/* The spectrum is in half dB, at any level. The row may overlap it. */
void pysv_map_project_frame(const pysv_background_t *background, const int8_t *spectrum,
                            int8_t *row);

/* 1 to 224 rows, from which the utterance's running mean is subtracted in place. */
void pysv_map_accumulate(pysv_map_accumulator_t *accumulator, const pysv_background_t *background,
                         int8_t *rows, size_t count, void *scratch);

/* After at least one block. */
void pysv_map_finalize(pysv_map_accumulator_t *accumulator);

typedef struct {
    int32_t cosine_q16; /* of the weighted offsets */
    int32_t cohort_score_q16;  /* the similarity expected of two unrelated speakers like these */
    int32_t mean_distance_q16;    /* log2 of 1 + the squared distance between the means */
    int32_t offsets_log_norms_q16[2]; /* log2 of the length of each model's weighted offsets */
} pysv_map_similarity_t;

pysv_map_similarity_t pysv_map_compare(const pysv_background_t *background,
                                       const pysv_map_model_t *a, const pysv_map_model_t *b);
/* cffi: end */

#endif
