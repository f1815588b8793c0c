#include "lloyd.h"

#include <stdbool.h>

#include "../base/bytes.h"
#include "../base/fixed.h"
#include "../base/vector.h"
#include "nearest_batch.h"

#define BATCH_SIZE (PYSV_VECTORIZED ? 256 : 16) /* rows */

static void accumulate_row(pysv_clusters_t *clusters, size_t row, int32_t sign)
{
    size_t width = clusters->job->width, cluster = clusters->labels[row];
    const int8_t *values = clusters->job->rows + row * width;
    int32_t *PYSV_RESTRICT sums =
        clusters->sums + cluster * width; /* At most 2^23 rows: within 2^30. */
    for (size_t d = 0; d < width; d++) {
        sums[d] += sign * values[d];
    }
    clusters->counts[cluster] += sign;
}

void pysv_clusters_init(pysv_clusters_t *clusters, pysv_training_job_t *job, size_t size)
{
    pysv_zero(job->scratch, pysv_get_training_scratch_size(job->count, job->width, job->size));
    clusters->job = job;
    clusters->size = size;
    clusters->temporary = job->scratch;
    clusters->sums = (int32_t *)(clusters->temporary + 3 * job->width);
    clusters->counts = clusters->sums + job->size * job->width;
    clusters->centroid_shifts_q4 = (uint32_t *)(clusters->counts + job->size);
    clusters->bounds_q4 = (uint16_t *)(clusters->centroid_shifts_q4 + job->size);
    clusters->labels = (uint8_t *)(clusters->bounds_q4 + job->count);
    for (size_t i = 0; i < job->count; i++) {
        accumulate_row(clusters, i, 1);
    }
}

void pysv_clusters_init_mean(pysv_clusters_t *clusters, pysv_training_job_t *job)
{
    pysv_clusters_init(clusters, job, 1);
    pysv_zero(job->centroids, job->width);
    pysv_clusters_update_centroid(clusters, 0);
}

void pysv_clusters_move_row(pysv_clusters_t *clusters, size_t row, size_t destination)
{
    accumulate_row(clusters, row, -1);
    clusters->labels[row] = (uint8_t)destination;
    accumulate_row(clusters, row, 1);
}

void pysv_clusters_update_centroid(pysv_clusters_t *clusters, size_t cluster)
{
    size_t width = clusters->job->width;
    int8_t *centroid = clusters->job->centroids + cluster * width;
    uint32_t squared_shift = 0; /* Squared, so below 2^24. */
    for (size_t d = 0; d < width && clusters->counts[cluster]; d++) {
        int32_t mean =
            pysv_round_divide(clusters->sums[cluster * width + d], clusters->counts[cluster]);
        squared_shift += (uint32_t)((mean - centroid[d]) * (mean - centroid[d]));
        centroid[d] = (int8_t)mean;
    }
    clusters->centroid_shifts_q4[cluster] = squared_shift ? pysv_sqrt(squared_shift << 8) + 1 : 0;
}

static uint32_t compute_assigned_distance(const pysv_clusters_t *clusters, size_t row)
{
    const pysv_training_job_t *job = clusters->job;
    return pysv_compute_squared_distance(job->rows + row * job->width,
                                         job->centroids + clusters->labels[row] * job->width,
                                         job->width);
}

/* Assigns each row to its nearest centroid; true if any changed cluster. Hamerly's triangle bound
 * skips the search for a row whose own centroid is provably still the nearest, so the result is
 * exact. */
static bool assign_rows(pysv_clusters_t *clusters, uint64_t *distortion)
{
    const pysv_training_job_t *job = clusters->job;
    size_t max_shift_cluster = 0;
    uint32_t max_shift_q4 = 0, second_shift_q4 = 0;
    for (size_t k = 0; k < clusters->size; k++) {
        uint32_t shift_q4 = clusters->centroid_shifts_q4[k];
        if (shift_q4 > max_shift_q4) {
            second_shift_q4 = max_shift_q4;
            max_shift_q4 = shift_q4;
            max_shift_cluster = k;
        } else if (shift_q4 > second_shift_q4) {
            second_shift_q4 = shift_q4;
        }
    }

#if !PYSV_VECTORIZED
    pysv_packed_rows_t centroids;
    pysv_pack_rows(&centroids, job->centroids, clusters->size, job->width);
#endif
    bool has_changed = false;
    *distortion = 0;
    for (size_t first = 0; first < job->count; first += BATCH_SIZE) {
        /* Listing the rows to search first avoids mispredicted branches. */
        uint8_t search_rows[BATCH_SIZE];
        size_t search_count = 0,
               end = job->count - first < BATCH_SIZE ? job->count : first + BATCH_SIZE;
        for (size_t i = first; i < end; i++) {
            uint32_t shift_q4 =
                clusters->labels[i] == max_shift_cluster ? second_shift_q4 : max_shift_q4;
            uint32_t bound_q4 =
                clusters->bounds_q4[i] > shift_q4 ? clusters->bounds_q4[i] - shift_q4 : 0;
            uint32_t distance = bound_q4 ? compute_assigned_distance(clusters, i) : 0;
            bool is_nearest = distance << 8 < bound_q4 * bound_q4;
            clusters->bounds_q4[i] = (uint16_t)bound_q4;
            *distortion += distance * is_nearest;
            search_rows[search_count] = (uint8_t)(i - first);
            search_count += !is_nearest;
        }
#if PYSV_VECTORIZED
        pysv_nearest_t results[BATCH_SIZE];
        pysv_find_nearest_batch(job, clusters->size, first, search_rows, search_count, results);
#endif
        for (size_t k = 0; k < search_count; k++) {
            size_t i = first + search_rows[k];
#if PYSV_VECTORIZED
            pysv_nearest_t nearest = results[k];
#else
            pysv_nearest_t nearest =
                pysv_find_nearest_packed(&centroids, clusters->size, job->rows + i * job->width);
#endif
            clusters->bounds_q4[i] = (uint16_t)pysv_sqrt(nearest.second << 8);
            *distortion += nearest.distance;
            if (nearest.index != clusters->labels[i]) {
                pysv_clusters_move_row(clusters, i, nearest.index);
                has_changed = true;
            }
        }
    }
    return has_changed;
}

/* False if every row is alone in its cluster or equal to its centroid. */
static bool fill_empty_cluster(pysv_clusters_t *clusters, size_t empty)
{
    size_t farthest = 0;
    uint32_t max_distance = 0;
    for (size_t i = 0; i < clusters->job->count; i++) {
        uint32_t distance =
            clusters->counts[clusters->labels[i]] > 1 ? compute_assigned_distance(clusters, i) : 0;
        if (distance > max_distance) {
            max_distance = distance;
            farthest = i;
        }
    }
    if (max_distance) {
        pysv_clusters_move_row(clusters, farthest, empty);
        clusters->bounds_q4[farthest] = 0;
    }
    return max_distance != 0;
}

void pysv_run_lloyd(pysv_clusters_t *clusters)
{
    pysv_training_job_t *job = clusters->job;
    pysv_zero(clusters->bounds_q4, job->count * sizeof *clusters->bounds_q4);
    uint64_t previous_distortion = 0, distortion;
    for (unsigned pass = 0; pass < PYSV_MAX_PASSES; pass++) {
        bool has_changed = assign_rows(clusters, &distortion);
        job->passes++;
        bool can_fill = true;
        for (size_t k = 0; k < clusters->size && can_fill; k++) {
            can_fill = clusters->counts[k] || fill_empty_cluster(clusters, k);
        }
        for (size_t k = 0; k < clusters->size; k++) {
            pysv_clusters_update_centroid(clusters, k);
        }
        /* A distortion is below 2^47. */
        if (pass && (!has_changed ||
                     previous_distortion <= distortion + (distortion * job->tolerance_q16 >> 16))) {
            return;
        }
        previous_distortion = distortion;
    }
}
