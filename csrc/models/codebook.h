/* Codebooks of int8 rows: searching one, and what its trainers share. Rows are as in vector.h. */
#ifndef PYSV_CODEBOOK_H
#define PYSV_CODEBOOK_H

#include <stddef.h>
#include <stdint.h>

#include "../base/gemm_packing.h"
#include "../generated/codebook.h"

/* cffi: begin */
typedef struct {
    size_t index;      /* a tie goes to the lowest */
    uint32_t distance; /* squared */
    uint32_t second;   /* to the next nearest; 2^24 - 1 if there is none */
} pysv_nearest_t;

/* The centroid nearest to a row; size is 1 to PYSV_MAX_CENTROIDS. */
pysv_nearest_t pysv_find_nearest(const int8_t *row, const int8_t *centroids, size_t size,
                                 size_t width);

/* The sum over `count` rows of the squared distance to the nearest centroid. */
uint64_t pysv_compute_distortion(const int8_t *rows, size_t count, const int8_t *centroids,
                                 size_t size, size_t width);

/* A job for pysv_train_kmeans, pysv_train_lbg or pysv_train_vqit. */
typedef struct {
    const int8_t *rows;
    size_t count; /* 1 to PYSV_MAX_TRAINING_ROWS */
    size_t width;
    int8_t *centroids;      /* the result: space for `size` rows */
    size_t size;            /* 1 to PYSV_MAX_CENTROIDS; the trainer lowers it to `count` */
    uint32_t seed;          /* not used by LBG */
    uint32_t tolerance_q16; /* of the stop rule, below 1; not used by VQIT */
    void *scratch;          /* pysv_get_training_scratch_size bytes, 8-byte aligned */
    unsigned passes;        /* over the rows, counted by the trainer */
} pysv_training_job_t;

/* Enough for any trainer, and for pysv_gmm_build_from_codebook. */
size_t pysv_get_training_scratch_size(size_t count, size_t width, size_t size);

/* Starts a job: the centroids become one random row from each of `size` equal segments. */
void pysv_init_random_centroids(pysv_training_job_t *job);
/* cffi: end */

/* pysv_find_nearest, for many rows against the same centroids. */
pysv_nearest_t pysv_find_nearest_packed(const pysv_packed_rows_t *centroids, size_t size,
                                        const int8_t *row);

#endif
