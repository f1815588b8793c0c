#include "codebook.h"

#include "../base/bytes.h"

#define BATCH PYSV_PACKED_BATCH

static uint32_t min_u32(uint32_t a, uint32_t b) { return a < b ? a : b; }

/* Keeps the two smallest keys so far. A key is a distance, below 2^24, and then a byte of index. */
PYSV_INLINE void update_two_smallest(const uint32_t *distances, uint32_t first, uint32_t count,
                                     uint32_t smallest_keys[2])
{
#if PYSV_VECTORIZED /* Two passes with no branch. In the second, the smallest key wraps around. */
    uint32_t best = smallest_keys[0], min_difference = UINT32_MAX;
    for (uint32_t k = 0; k < count; k++) {
        best = min_u32(best, distances[k] << 8 | (first + k));
    }
    for (uint32_t k = 0; k < count; k++) {
        min_difference = min_u32(min_difference, (distances[k] << 8 | (first + k)) + ~best);
    }
    smallest_keys[1] =
        min_u32(min_u32(min_difference, smallest_keys[0] + ~best), smallest_keys[1] + ~best) -
        ~best;
    smallest_keys[0] = best;
#else
    uint32_t threshold = smallest_keys[1] >> 8;
    for (const uint32_t *cursor = distances, *end = cursor + count; cursor != end;) {
        uint32_t distance = *cursor++;
        if (distance < threshold) {
            PYSV_REGISTER_BARRIER(cursor); /* Keeps this a branch, which is seldom taken. */
            uint32_t key = distance << 8 | (first + (uint32_t)(cursor - distances) - 1);
            smallest_keys[1] = key < smallest_keys[0] ? smallest_keys[0] : key;
            smallest_keys[0] = min_u32(smallest_keys[0], key);
            threshold = smallest_keys[1] >> 8;
        }
    }
#endif
}

PYSV_HOT pysv_nearest_t pysv_find_nearest_packed(const pysv_packed_rows_t *centroids, size_t size,
                                        const int8_t *row)
{
    uint32_t distances[BATCH], smallest_keys[2] = {UINT32_MAX, UINT32_MAX};
    for (uint32_t first = 0; first < size; first += BATCH) {
        uint32_t count = min_u32((uint32_t)size - first, BATCH);
        pysv_compute_packed_distances(centroids, row, first, count, distances);
        if (PYSV_VECTORIZED && count == BATCH) { /* A constant length vectorizes better. */
            update_two_smallest(distances, first, BATCH, smallest_keys);
        } else {
            update_two_smallest(distances, first, count, smallest_keys);
        }
    }
    pysv_nearest_t nearest = {smallest_keys[0] & 255, smallest_keys[0] >> 8, smallest_keys[1] >> 8};
    return nearest;
}

pysv_nearest_t pysv_find_nearest(const int8_t *row, const int8_t *centroids, size_t size,
                                 size_t width)
{
    pysv_packed_rows_t packed;
    pysv_pack_rows(&packed, centroids, 0, width);
    return pysv_find_nearest_packed(&packed, size, row);
}

uint64_t pysv_compute_distortion(const int8_t *rows, size_t count, const int8_t *centroids,
                                 size_t size, size_t width)
{
    uint64_t sum = 0;
    pysv_packed_rows_t packed;
    pysv_pack_rows(&packed, centroids, size, width);
    for (size_t i = 0; i < count; i++) {
        sum += pysv_find_nearest_packed(&packed, size, rows + i * width).distance;
    }
    return sum;
}

size_t pysv_get_training_scratch_size(size_t count, size_t width, size_t size)
{
    /* Each centroid has a 32-bit sum for each value and two more words, each row three bytes, and
     * there are three 64-bit words for each value of one row. */
    return pysv_round_up(4 * size * (width + 2) + 3 * count + 24 * width, 8);
}

/* MurmurHash3's finalizer. */
static uint32_t compute_hash(uint32_t x)
{
    x = (x ^ x >> 16) * 0x85ebca6bu;
    x = (x ^ x >> 13) * 0xc2b2ae35u;
    return x ^ x >> 16;
}

void pysv_init_random_centroids(pysv_training_job_t *job)
{
    job->size = job->size < job->count ? job->size : job->count;
    job->passes = 0;
    for (size_t k = 0; k < job->size; k++) {
        size_t first = k * job->count / job->size, end = (k + 1) * job->count / job->size;
        uint32_t random = compute_hash(job->seed + (uint32_t)(k + 1) * (uint32_t)PYSV_GOLDEN_Q32);
        size_t row_index = first + (size_t)((uint64_t)random * (end - first) >> 32);
        pysv_copy(job->centroids + k * job->width, job->rows + row_index * job->width, job->width);
    }
}
