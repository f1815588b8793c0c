#include "energy_vad.h"

#include "../base/bytes.h"
#include "../base/fixed.h"
#include "../base/simd16x2.h"

#if PYSV_HELIUM
#include <arm_mve.h>
#endif

#define LAG PYSV_ENERGY_VAD_LAG
#define ONSET_FRAMES PYSV_ENERGY_VAD_ONSET_FRAMES
#define WINDOW_COUNT PYSV_ENERGY_VAD_WINDOW_COUNT

PYSV_COLD
void pysv_energy_vad_init(pysv_energy_vad_t *vad)
{
    pysv_zero(vad, sizeof *vad);
    for (size_t i = 0; i < WINDOW_COUNT; i++) {
        vad->window_minima[i] = UINT8_MAX;
    }
    vad->hangover_count = PYSV_ENERGY_VAD_WARM_UP_FRAMES;
}

/* The sum of |x[n + LAG] - x[n]| within one hop: below 2^24. */
PYSV_HOT PYSV_NOINLINE static uint32_t sum_absolute_differences(const int16_t *x)
{
    const int16_t *end = x + PYSV_HOP - LAG;
#if PYSV_HELIUM
    uint32_t sum = (uint32_t)vaddvq_s32(vabdq_s32(vldrhq_s32(x + LAG), vldrhq_s32(x)));
    for (x += 4; x != end; x += 8) {
        sum =
            vaddvaq_u16(sum, vreinterpretq_u16_s16(vabdq_s16(vldrhq_s16(x + LAG), vldrhq_s16(x))));
    }
    return sum;
#elif PYSV_DSP
    /* A difference has 17 bits, so each operand is multiplied by its sign separately. */
    int32_t later_sum = 0, earlier_sum = 0;
    do {
        PYSV_REGISTER_BARRIER(x);
        PYSV_REPEAT(i, 2, {
            pysv_simd16x2_t earlier = pysv_simd16x2_load(x + 2 * i);
            pysv_simd16x2_t later = pysv_simd16x2_load(x + 2 * i + LAG);
            pysv_simd16x2_t signs = pysv_simd16x2_compare(later, earlier);
            later_sum = pysv_simd16x2_dot(later, signs, later_sum);
            earlier_sum = pysv_simd16x2_dot(earlier, signs, earlier_sum);
        });
    } while ((x += 4) != end);
    return (uint32_t)(later_sum - earlier_sum);
#else
    uint32_t sum = 0;
    do {
        PYSV_REGISTER_BARRIER(x);
        PYSV_REPEAT(i, 4, sum += (uint32_t)pysv_abs(x[i + LAG] - x[i]));
    } while ((x += 4) != end);
    return sum;
#endif
}

PYSV_COLD
static uint8_t measure_level(pysv_energy_vad_t *vad, const int16_t *frame)
{
    uint32_t sum = vad->has_last_sum ? vad->last_sum : sum_absolute_differences(frame);
    vad->has_last_sum = true;
    vad->last_sum = sum_absolute_differences(frame + PYSV_HOP);
    /* 40 log10(sum / 512), where 40 log10(2) is 1541 / 128. */
    int32_t log2_mean_q12 = (pysv_log2_q16(sum + vad->last_sum) >> 4) - (9 << 12);
    int32_t level = pysv_round_shift(log2_mean_q12 * 1541, 19) + PYSV_ENERGY_VAD_UNIT_LEVEL;
    return (uint8_t)pysv_max(level, 0);
}

/* Shifts `level` into `history`, which is ordered newest first. */
PYSV_COLD
static void push_level(uint8_t *history, size_t size, uint8_t level)
{
    for (size_t i = 0; i < size; i++) {
        uint8_t older = history[i];
        history[i] = level;
        level = older;
    }
}

PYSV_COLD
static uint8_t find_min_level(const uint8_t *levels, size_t size)
{
    int32_t min_level = UINT8_MAX;
    for (size_t i = 0; i < size; i++) {
        min_level = pysv_min(min_level, levels[i]);
    }
    return (uint8_t)min_level;
}

PYSV_COLD
static void update_floor_and_peak(pysv_energy_vad_t *vad)
{
    vad->window_minima[0] = (uint8_t)pysv_min(vad->window_minima[0], vad->level);
    vad->floor = find_min_level(vad->window_minima, WINDOW_COUNT);
    if (++vad->window_frame_count == PYSV_ENERGY_VAD_WINDOW_FRAMES) {
        vad->window_frame_count = 0;
        push_level(vad->window_minima, WINDOW_COUNT, UINT8_MAX);
    }
    push_level(vad->recent_levels, ONSET_FRAMES, vad->level);
    int32_t decayed_peak = vad->peak - (vad->window_frame_count % PYSV_ENERGY_VAD_PEAK_DECAY == 0);
    vad->peak = (uint8_t)pysv_max(decayed_peak, find_min_level(vad->recent_levels, ONSET_FRAMES));
}

/* Whether the level is at least floor + over_floor and at least peak - under_peak. */
PYSV_INLINE bool meets_thresholds(const pysv_energy_vad_t *vad, int32_t over_floor,
                                  int32_t under_peak)
{
    return vad->level >= vad->floor + over_floor && vad->level >= vad->peak - under_peak;
}

PYSV_COLD
static void update_activity(pysv_energy_vad_t *vad)
{
    bool is_strong =
        meets_thresholds(vad, PYSV_ENERGY_VAD_STRONG_OVER_FLOOR, PYSV_ENERGY_VAD_STRONG_UNDER_PEAK);
    vad->strong_frame_count =
        (uint8_t)(is_strong ? pysv_min(vad->strong_frame_count + 1, ONSET_FRAMES) : 0);
    if (vad->strong_frame_count == ONSET_FRAMES) {
        vad->activity = PYSV_SPEAKING;
        vad->weak_frame_count = 0;
    } else if (vad->activity == PYSV_SPEAKING &&
               ++vad->weak_frame_count >= PYSV_ENERGY_VAD_PAUSE_FRAMES && !is_strong) {
        vad->activity = PYSV_PAUSED;
    }
}

PYSV_COLD
bool pysv_energy_vad_process(pysv_energy_vad_t *vad, const int16_t *frame)
{
    vad->level = measure_level(vad, frame);
    update_floor_and_peak(vad);
    update_activity(vad);
    int32_t remaining = vad->hangover_count;
    if (meets_thresholds(vad, PYSV_ENERGY_VAD_OVER_FLOOR, PYSV_ENERGY_VAD_UNDER_PEAK)) {
        remaining = pysv_max(remaining, PYSV_ENERGY_VAD_HANGOVER_FRAMES + 1);
    }
    if (!remaining) {
        return false;
    }
    vad->hangover_count = (uint8_t)(remaining - 1);
    return true;
}
