#include "lbg.h"

#include "../base/bytes.h"
#include "../base/vector.h"
#include "lloyd.h"
#include "weighted_sum.h"

/* Scales a direction so that its largest magnitude is 32 to 64, or all are zero. */
static void normalize_axis(const int64_t *direction, size_t width, int8_t *axis)
{
    uint64_t bits = 0;
    for (size_t d = 0; d < width; d++) {
        bits |= (uint64_t)(direction[d] < 0 ? -direction[d] : direction[d]);
    }
    unsigned shift = 0;
    for (bits <<= 6; bits > 63; bits >>= 1) {
        shift++;
    }
    for (size_t d = 0; d < width; d++) {
        axis[d] = (int8_t)(direction[d] * 64 >> shift);
    }
}

/* The power method on the cluster's scatter, from the row farthest from its centroid. */
static void find_principal_axis(const pysv_clusters_t *clusters, size_t cluster, int8_t *axis)
{
    const pysv_training_job_t *job = clusters->job;
    size_t width = job->width;
    const int8_t *centroid = job->centroids + cluster * width, *farthest = centroid;
    int64_t *direction = clusters->temporary;

    uint32_t max_distance = 0;
    for (size_t i = 0; i < job->count; i++) {
        if (clusters->labels[i] == cluster) {
            uint32_t distance =
                pysv_compute_squared_distance(job->rows + i * width, centroid, width);
            if (distance > max_distance) {
                max_distance = distance;
                farthest = job->rows + i * width;
            }
        }
    }
    for (size_t d = 0; d < width; d++) {
        direction[d] = farthest[d] - centroid[d];
    }
    normalize_axis(direction, width, axis);

    for (unsigned step = 0; step < PYSV_POWER_STEPS; step++) {
        int32_t centroid_projection = pysv_compute_dot(centroid, axis, width);
        pysv_weighted_sum_t scatter;
        pysv_weighted_sum_init(&scatter, direction, width);
        for (size_t i = 0; i < job->count; i++) {
            if (clusters->labels[i] == cluster) {
                const int8_t *row = job->rows + i * width;
                pysv_weighted_sum_add(&scatter, row,
                                      pysv_compute_dot(row, axis, width) - centroid_projection);
            }
        }
        pysv_weighted_sum_flush(&scatter);
        for (size_t d = 0; d < width; d++) {
            direction[d] -= scatter.total * centroid[d]; /* Below 2^53. */
        }
        normalize_axis(direction, width, axis);
    }
}

/* The rows beyond the centroid on the principal axis become a new cluster. */
static void split_cluster(pysv_clusters_t *clusters, size_t cluster)
{
    const pysv_training_job_t *job = clusters->job;
    size_t width = job->width, new_cluster = clusters->size++;
    const int8_t *centroid = job->centroids + cluster * width;
    int8_t *axis = (int8_t *)(clusters->temporary + width);

    find_principal_axis(clusters, cluster, axis);
    int32_t centroid_projection = pysv_compute_dot(centroid, axis, width);
    for (size_t i = 0; i < job->count; i++) {
        if (clusters->labels[i] == cluster &&
            pysv_compute_dot(job->rows + i * width, axis, width) > centroid_projection) {
            pysv_clusters_move_row(clusters, i, new_cluster);
        }
    }
    pysv_copy(job->centroids + new_cluster * width, centroid, width);
    pysv_clusters_update_centroid(clusters, cluster);
    pysv_clusters_update_centroid(clusters, new_cluster);
}

static size_t find_largest_cluster(const pysv_clusters_t *clusters)
{
    size_t cluster = 0;
    for (size_t k = 1; k < clusters->size; k++) {
        cluster = clusters->counts[k] > clusters->counts[cluster] ? k : cluster;
    }
    return cluster;
}

void pysv_train_lbg(pysv_training_job_t *job)
{
    pysv_clusters_t clusters;
    job->size = job->size < job->count ? job->size : job->count;
    job->passes = 0;
    pysv_clusters_init_mean(&clusters, job);
    while (clusters.size < job->size) {
        size_t previous_size = clusters.size;
        for (size_t k = 0; k < previous_size && clusters.size < job->size; k++) {
            split_cluster(&clusters,
                          2 * previous_size <= job->size ? k : find_largest_cluster(&clusters));
        }
        pysv_run_lloyd(&clusters);
    }
}
