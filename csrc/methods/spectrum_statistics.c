#include "spectrum_statistics.h"

#include "../base/bytes.h"
#include "../base/compiler.h"
#include "../base/fixed.h"
#include "../generated/params.h"

#define INDEX(feature) (PYSV_FEATURE_##feature - PYSV_FEATURE_BAND_LEVEL_0)
#define FRACTION_BITS (16 - PYSV_STATISTICS_UNIT_BITS) /* of a half dB, in a Q16 statistic */

typedef struct {
    int32_t level_q16;     /* the mean */
    int32_t deviation_q16; /* the mean distance from it */
    int32_t flux_q16;      /* the mean distance from the previous frame */
} band_t;

static int32_t compute_distance(int32_t a, int32_t b) { return a > b ? a - b : b - a; }

/* `values` has a stride of PYSV_BANDS. The sums of 256 frames are within 2^28. */
static band_t measure_band(const int8_t *values, int32_t frame_count)
{
    const int32_t end = frame_count * PYSV_BANDS, one = 1 << FRACTION_BITS;
    int32_t sum = 0, flux = 0, previous = values[0], deviation_q16 = 0;
    for (int32_t i = 0; i < end; i += PYSV_BANDS) {
        sum += values[i];
        flux += compute_distance(values[i], previous);
        previous = values[i];
    }
    int32_t level_q16 = sum * one / frame_count;
    for (int32_t i = 0; i < end; i += PYSV_BANDS) {
        deviation_q16 += compute_distance(values[i] * one, level_q16);
    }
    return (band_t){level_q16, deviation_q16 / frame_count, flux * one / frame_count};
}

PYSV_COLD void pysv_compute_spectrum_statistics(const int8_t *spectra, size_t frame_count,
                                                int32_t *statistics_q16)
{
    int32_t level_sum_q16 = 0, previous_level_q16 = 0, previous_slope_q16 = 0;
    pysv_zero(statistics_q16, PYSV_FUSION_STATISTIC_COUNT * sizeof *statistics_q16);
    int32_t *peak_q16 = &statistics_q16[INDEX(MAX_SPECTRAL_PEAK)];
    int32_t *min_deviation_q16 = &statistics_q16[INDEX(MIN_BAND_DEVIATION)];
    *min_deviation_q16 = INT32_MAX;
    for (int32_t index = 0; index < PYSV_BANDS; index++) {
        band_t band = measure_band(spectra + index, (int32_t)frame_count);
        int32_t *group_q16 = statistics_q16 + index / PYSV_STATISTICS_GROUP_BANDS;
        group_q16[INDEX(BAND_LEVEL_0)] += band.level_q16 / PYSV_STATISTICS_GROUP_BANDS;
        group_q16[INDEX(BAND_DEVIATION_0)] += band.deviation_q16 / PYSV_STATISTICS_GROUP_BANDS;
        group_q16[INDEX(BAND_FLUX_0)] += band.flux_q16 / PYSV_STATISTICS_GROUP_BANDS;
        level_sum_q16 += band.level_q16;
        int32_t slope_q16 = band.level_q16 - previous_level_q16;
        if (index >= PYSV_STATISTICS_EDGE_BANDS && index < PYSV_BANDS - PYSV_STATISTICS_EDGE_BANDS) {
            *peak_q16 = pysv_max(*peak_q16, previous_slope_q16 - slope_q16);
            *min_deviation_q16 = pysv_min(*min_deviation_q16, band.deviation_q16);
        }
        previous_level_q16 = band.level_q16;
        previous_slope_q16 = slope_q16;
    }
    for (size_t group = 0; group < PYSV_STATISTICS_GROUP_COUNT; group++) {
        statistics_q16[INDEX(BAND_LEVEL_0) + group] -= level_sum_q16 / PYSV_BANDS;
    }
}

PYSV_COLD PYSV_NOINLINE void pysv_accumulate_spectrum_statistics(const int8_t *spectra,
                                                                 size_t frame_count,
                                                                 int32_t utterance_count,
                                                                 int32_t *features_q16)
{
    int32_t statistics_q16[PYSV_FUSION_STATISTIC_COUNT];
    pysv_compute_spectrum_statistics(spectra, frame_count, statistics_q16);
    for (size_t i = 0; i < PYSV_FUSION_STATISTIC_COUNT; i++) {
        features_q16[PYSV_FEATURE_BAND_LEVEL_0 + i] += statistics_q16[i] / utterance_count;
    }
}

PYSV_COLD PYSV_NOINLINE void pysv_compare_spectrum_statistics(const int8_t *spectra,
                                                              size_t frame_count,
                                                              int32_t *features_q16)
{
    int32_t statistics_q16[PYSV_FUSION_STATISTIC_COUNT];
    pysv_compute_spectrum_statistics(spectra, frame_count, statistics_q16);
    for (size_t group = 0; group < PYSV_STATISTICS_GROUP_COUNT; group++) {
        const int32_t *probe_q16 = statistics_q16 + group;
        const int32_t *enrolled_q16 = features_q16 + PYSV_FEATURE_BAND_LEVEL_0 + group;
        features_q16[PYSV_FEATURE_BAND_LEVEL_DISTANCE] +=
            compute_distance(probe_q16[INDEX(BAND_LEVEL_0)], enrolled_q16[INDEX(BAND_LEVEL_0)]);
        features_q16[PYSV_FEATURE_BAND_DEVIATION_CHANGE] +=
            probe_q16[INDEX(BAND_DEVIATION_0)] - enrolled_q16[INDEX(BAND_DEVIATION_0)];
        features_q16[PYSV_FEATURE_BAND_FLUX_CHANGE] +=
            probe_q16[INDEX(BAND_FLUX_0)] - enrolled_q16[INDEX(BAND_FLUX_0)];
    }
}
