/* A partition of a job's rows, and Lloyd's iteration on it, which K-means and LBG share. */
#ifndef PYSV_LLOYD_H
#define PYSV_LLOYD_H

#include "codebook.h"

/* All of it lies in the job's scratch. */
typedef struct {
    pysv_training_job_t *job;
    size_t size;                  /* clusters in use */
    int64_t *temporary;           /* three words for each value of one row */
    int32_t *sums;                /* of each cluster's rows */
    int32_t *counts;              /* of each cluster's rows */
    uint32_t *centroid_shifts_q4; /* how far each centroid last moved, rounded up */
    uint16_t *bounds_q4; /* each row is at least this far from every centroid but its own */
    uint8_t *labels;     /* each row's cluster */
} pysv_clusters_t;

/* Puts every row in cluster 0. */
void pysv_clusters_init(pysv_clusters_t *clusters, pysv_training_job_t *job, size_t size);

/* The same with one cluster in use, whose centroid is the mean of all the rows. */
void pysv_clusters_init_mean(pysv_clusters_t *clusters, pysv_training_job_t *job);

/* Moves one row to another cluster. */
void pysv_clusters_move_row(pysv_clusters_t *clusters, size_t row, size_t destination);

/* Moves a centroid to the rounded mean of its cluster, if that has any rows. */
void pysv_clusters_update_centroid(pysv_clusters_t *clusters, size_t cluster);

/* Assigns rows and moves centroids in turn, until no row changes cluster or the distortion D meets
 * D[m-1] - D[m] <= tolerance D[m]. An empty cluster takes the row farthest from its own centroid,
 * among clusters of two rows or more, and stays empty if there is none at any distance. */
void pysv_run_lloyd(pysv_clusters_t *clusters);

#endif
