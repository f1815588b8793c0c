/* Statistics of mel spectra that show a device's coloration, noise, tones and dead bands. */
#ifndef PYSV_SPECTRUM_STATISTICS_H
#define PYSV_SPECTRUM_STATISTICS_H

#include <stddef.h>
#include <stdint.h>

#include "../generated/fusion.h"
#include "../generated/spectrum_statistics.h"

/* cffi: begin */
/* From 1 to PYSV_BLOCK_FRAMES spectra in half dB, sets the PYSV_FUSION_STATISTIC_COUNT fusion
 * features that start at PYSV_FEATURE_BAND_LEVEL_0. Each is within +-2^23. */
void pysv_compute_spectrum_statistics(const int8_t *spectra, size_t frame_count,
                                      int32_t *statistics_q16);
/* cffi: end */

/* Adds the statistics of one of `utterance_count` enrolled utterances to their mean, which is in
 * the fusion features. */
void pysv_accumulate_spectrum_statistics(const int8_t *spectra, size_t frame_count,
                                         int32_t utterance_count, int32_t *features_q16);

/* After all of them: sets the three features that compare a probe's spectra with that mean. */
void pysv_compare_spectrum_statistics(const int8_t *spectra, size_t frame_count,
                                      int32_t *features_q16);

#endif
