/* Pop and Lupu's two thresholds, from target and impostor distances. */
#ifndef PYSV_THRESHOLDS_H
#define PYSV_THRESHOLDS_H

#include <stdint.h>

/* cffi: begin */
/* Starts zeroed. Holds up to 2^26 distances, each below 2^18, in any one unit. */
typedef struct {
    uint64_t sum, squares;
    uint32_t count, min, max;
} pysv_distance_stats_t;

void pysv_distance_stats_add(pysv_distance_stats_t *stats, uint32_t distance);

/* The distance that lies as many standard deviations from one mean as from the other; halfway if
 * neither distribution varies. Neither may be empty. */
uint32_t pysv_compute_th1(const pysv_distance_stats_t *target,
                          const pysv_distance_stats_t *impostor);

/* Halfway between the largest of `target` and the smallest of `impostor`. */
uint32_t pysv_compute_th2(const pysv_distance_stats_t *target,
                          const pysv_distance_stats_t *impostor);
/* cffi: end */

#endif
