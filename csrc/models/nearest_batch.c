#include "nearest_batch.h"

#if PYSV_VECTORIZED

#define LANES 32
#define MAX_WIDTH 64 /* Wider rows are searched one at a time. */

typedef int16_t lanes_t __attribute__((vector_size(32)));
typedef uint16_t unsigned_lanes_t __attribute__((vector_size(32)));
#define VECTOR_COUNT (LANES / 16)

/* One value of every lane's row, negated so that a sum of two products is within 16 bits. */
typedef union {
    int16_t values[LANES];
    lanes_t vectors[VECTOR_COUNT];
} column_t;

/* Minus the dot product of `centroid` with each lane's row, computed in 16 bits: each sum is known
 * modulo 2^16, and the sum of its terms' high bytes locates it within 2^15. */
PYSV_INLINE void compute_negated_dots(const column_t *columns, const int16_t *centroid,
                                      size_t width, int32_t *dots)
{
    unsigned_lanes_t wrapped_sums[VECTOR_COUNT] = {{0}};
    lanes_t high_sums[VECTOR_COUNT] = {{0}};
    for (size_t i = 0; i < width; i += 2) {
        for (size_t v = 0; v < VECTOR_COUNT; v++) {
            lanes_t terms =
                columns[i].vectors[v] * centroid[i] + columns[i + 1].vectors[v] * centroid[i + 1];
            wrapped_sums[v] += (unsigned_lanes_t)terms;
            high_sums[v] += terms >> 8;
        }
    }
    column_t high, remainders;
    for (size_t v = 0; v < VECTOR_COUNT; v++) {
        high.vectors[v] = high_sums[v];
        remainders.vectors[v] = (lanes_t)(wrapped_sums[v] - ((unsigned_lanes_t)high_sums[v] << 8));
    }
    for (size_t k = 0; k < LANES; k++) {
        dots[k] = high.values[k] * 256 + remainders.values[k];
    }
}

/* Transposes `count` rows, 1 to LANES, into `columns`. Unused lanes repeat the first row. */
PYSV_INLINE void pack_columns(const int8_t *rows, const uint8_t *offsets, size_t count,
                              size_t width, column_t *columns)
{
    for (size_t k = 0; k < LANES; k++) {
        const int8_t *row = rows + offsets[k < count ? k : 0] * width;
        for (size_t i = 0; i < width; i += 4) {
            PYSV_REPEAT(j, 4, columns[i + (size_t)j].values[k] = (int16_t)-row[i + (size_t)j]);
        }
    }
}

/* Each lane's two smallest keys. A key is a squared distance, below 2^24, and then a byte of index;
 * `centroid_keys` are those of a zero row. */
PYSV_INLINE void rank_centroids(const column_t *columns, const int16_t *centroids,
                                const uint32_t *centroid_keys, size_t size, size_t width,
                                uint32_t *best, uint32_t *second)
{
    uint32_t row_keys[LANES] = {0};
    for (size_t i = 0; i < width; i++) {
        for (size_t k = 0; k < LANES; k++) {
            int16_t value = columns[i].values[k];
            row_keys[k] += (uint32_t)(uint16_t)(value * value) << 8;
        }
    }
    for (size_t k = 0; k < LANES; k++) {
        best[k] = second[k] = UINT32_MAX;
    }
    for (size_t index = 0; index < size; index++) {
        int32_t dots[LANES];
        compute_negated_dots(columns, centroids + index * width, width, dots);
        for (size_t k = 0; k < LANES; k++) {
            uint32_t key = row_keys[k] + centroid_keys[index] + ((uint32_t)dots[k] << 9);
            uint32_t larger = key > best[k] ? key : best[k];
            second[k] = larger < second[k] ? larger : second[k];
            best[k] = key < best[k] ? key : best[k];
        }
    }
}

PYSV_HOT void pysv_find_nearest_batch(const pysv_training_job_t *job, size_t size, size_t first,
                                      const uint8_t *offsets, size_t count, pysv_nearest_t *results)
{
    const size_t width = job->width;
    const int8_t *rows = job->rows + first * width;
    if (width > MAX_WIDTH) {
        for (size_t k = 0; k < count; k++) {
            results[k] = pysv_find_nearest(rows + offsets[k] * width, job->centroids, size, width);
        }
        return;
    }
    int16_t centroids[PYSV_MAX_CENTROIDS * MAX_WIDTH];
    uint32_t centroid_keys[PYSV_MAX_CENTROIDS];
    for (size_t i = 0; i < size * width; i++) {
        centroids[i] = job->centroids[i];
    }
    for (uint32_t index = 0; index < size; index++) {
        const int8_t *centroid = job->centroids + index * width;
        centroid_keys[index] = (uint32_t)pysv_compute_dot(centroid, centroid, width) << 8 | index;
    }
    for (size_t start = 0; start < count; start += LANES) {
        size_t lane_count = count - start < LANES ? count - start : LANES;
        column_t columns[MAX_WIDTH];
        uint32_t best[LANES], second[LANES];
        pack_columns(rows, offsets + start, lane_count, width, columns);
        rank_centroids(columns, centroids, centroid_keys, size, width, best, second);
        for (size_t k = 0; k < lane_count; k++) {
            results[start + k] = (pysv_nearest_t){best[k] & 255, best[k] >> 8, second[k] >> 8};
        }
    }
}

#endif
