#include "thresholds.h"

#include "../base/fixed.h"

void pysv_distance_stats_add(pysv_distance_stats_t *stats, uint32_t distance)
{
    if (!stats->count || distance < stats->min) {
        stats->min = distance;
    }
    if (distance > stats->max) {
        stats->max = distance;
    }
    stats->count++;
    stats->sum += distance;
    stats->squares += (uint64_t)distance * distance;
}

static uint64_t compute_mean(const pysv_distance_stats_t *stats)
{
    return stats->sum / stats->count;
}

static uint64_t compute_deviation(const pysv_distance_stats_t *stats)
{
    /* The exact sum of squares about the rounded mean: nothing is lost as the two terms cancel. */
    uint64_t mean = compute_mean(stats);
    uint64_t scatter = stats->squares - mean * (2 * stats->sum - mean * stats->count);
    uint64_t variance = scatter / stats->count; /* at most 2^34 */
    unsigned shift = variance >> 32 ? 2 : 0;
    return pysv_sqrt((uint32_t)(variance >> 2 * shift)) << shift;
}

uint32_t pysv_compute_th1(const pysv_distance_stats_t *target,
                          const pysv_distance_stats_t *impostor)
{
    uint64_t target_deviation = compute_deviation(target),
             impostor_deviation = compute_deviation(impostor);
    if (target_deviation + impostor_deviation == 0) {
        target_deviation = impostor_deviation = 1;
    }
    return (uint32_t)((compute_mean(target) * impostor_deviation +
                       compute_mean(impostor) * target_deviation) /
                      (target_deviation + impostor_deviation));
}

uint32_t pysv_compute_th2(const pysv_distance_stats_t *target,
                          const pysv_distance_stats_t *impostor)
{
    return (target->max + impostor->min) / 2;
}
