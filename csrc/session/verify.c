/* A score, a threshold and a decision. */
#include "../base/bytes.h"
#include "../base/fixed.h"
#include "../generated/threshold.h"
#include "../methods/stream.h"
#include "session.h"

PYSV_COLD
pysv_status_t pysv_check_profile(const pysv_t *sv, const pysv_profile_t *profile)
{
    const pysv_setup_t *setup = &sv->context.setup;
    if (!profile || !profile->takes) {
        return PYSV_NOT_A_PROFILE;
    }
    const pysv_options_t *a = &setup->options, *b = &profile->options;
    if (profile->method_id != setup->method->id || a->features != b->features ||
        a->rule != b->rule || a->size != b->size || a->probe_size != b->probe_size ||
        a->max_frames != b->max_frames || a->seed != b->seed) {
        return PYSV_OTHER_METHOD;
    }
    if (profile->takes > pysv_get_max_takes(setup->method)) {
        return PYSV_DAMAGED;
    }
    uint32_t extractor_id = pysv_read_weights_id(setup, PYSV_EXTRACTOR_ID);
    return profile->weights_id == extractor_id ? PYSV_OK : PYSV_OTHER_WEIGHTS;
}

PYSV_COLD
pysv_status_t pysv_check_bandwidth(const pysv_quality_t *quality, const pysv_profile_t *profile)
{
    if (quality->frames < PYSV_BANDWIDTH_FRAMES) {
        return PYSV_OK;
    }
    for (unsigned i = 0; i < profile->takes; i++) {
        int32_t enrolled_db = pysv_profile_get_utterance(profile, i).quality.treble_db;
        if (pysv_min(quality->treble_db, enrolled_db) >= PYSV_NARROWBAND_LEVEL_DB ||
            pysv_max(quality->treble_db, enrolled_db) <= PYSV_WIDEBAND_LEVEL_DB) {
            return PYSV_OK;
        }
    }
    return profile->takes ? PYSV_OTHER_BANDWIDTH : PYSV_OK;
}

/* The profile's calibration if it was fitted for the session's back end, or else {NULL, 0}. */
PYSV_COLD
static pysv_span_t find_profile_calibration(const pysv_setup_t *setup,
                                            const pysv_profile_t *profile)
{
    bool has_same_backend = pysv_profile_get_calibration_backend_id(profile) ==
                            pysv_read_weights_id(setup, PYSV_BACKEND_ID);
    return has_same_backend ? pysv_profile_find_record(profile, "CALI") : (pysv_span_t){NULL, 0};
}

/* Reads `record`, or the method's default thresholds if that is {NULL, 0}. */
PYSV_COLD
static pysv_status_t read_calibration(const pysv_context_t *context, const pysv_profile_t *profile,
                                      pysv_span_t record, pysv_calibration_t *calibration)
{
    const pysv_setup_t *setup = &context->setup;
    pysv_status_t error = PYSV_DAMAGED;
    uint32_t scale_q8 = 256;
    if (!record.data) {
        if (context->requirements.needs_calibration) {
            return PYSV_BAD_FAR;
        }
        record = pysv_find_method_record(setup, "CA");
        error = PYSV_BAD_WEIGHTS;
        if (setup->method->get_threshold_scale_q8) {
            scale_q8 = setup->method->get_threshold_scale_q8(profile);
        }
    }
    if (!record.size || record.size % 4 || record.size > 4 * PYSV_CALIBRATION_POINTS) {
        return error;
    }
    calibration->points = (uint32_t)record.size / 4;
    for (size_t i = 0; i < calibration->points; i++) {
        int32_t threshold_q16 = (int32_t)pysv_get_aligned_u32(record.data + 4 * i);
        calibration->threshold_q16[i] = (int32_t)((int64_t)threshold_q16 * scale_q8 >> 8);
    }
    return PYSV_OK;
}

/* Thresholds are linear in the logarithm of the rate between the calibration's points. `far_ppm`
 * must lie among them. If `extrapolates`, far_ppm / among may lie beyond, on the line through the
 * last decade. */
PYSV_COLD
static pysv_status_t interpolate_threshold(const pysv_calibration_t *calibration, uint32_t far_ppm,
                                           uint32_t among, bool extrapolates,
                                           int32_t *threshold_q16)
{
    if (!calibration->points || calibration->points > PYSV_CALIBRATION_POINTS) {
        return PYSV_BAD_ARGUMENT;
    }
    size_t last = calibration->points - 1;
    among = among ? among : 1;
    uint32_t min_far_ppm = extrapolates && last ? far_ppm : far_ppm / among;
    if (far_ppm > far_grid_ppm[0] || min_far_ppm < far_grid_ppm[last]) {
        return PYSV_BAD_FAR;
    }
    int32_t rate_q16 = pysv_log2_q16((far_ppm << 14) / among) - (14 << 16);
    size_t to = 0;
    while (to < last && pysv_log2_q16(far_grid_ppm[to]) > rate_q16) {
        to++;
    }
    int32_t to_q16 = pysv_log2_q16(far_grid_ppm[to]);
    int64_t threshold = calibration->threshold_q16[to];
    if (to_q16 != rate_q16) {
        size_t from = rate_q16 > to_q16 ? to - 1 : to > 3 ? to - 3 : 0;
        int32_t fraction_q8 =
            (to_q16 - rate_q16) * 256 / (pysv_log2_q16(far_grid_ppm[from]) - to_q16);
        threshold += (threshold - calibration->threshold_q16[from]) * fraction_q8 >> 8;
    }
    if (threshold != (int32_t)threshold) {
        return PYSV_BAD_FAR;
    }
    *threshold_q16 = (int32_t)threshold;
    return PYSV_OK;
}

PYSV_COLD PYSV_NOINLINE /* or its calibration stays on the stack while the method scores */
pysv_status_t pysv_select_threshold(const pysv_t *sv, const pysv_profile_t *profile,
                                    const pysv_policy_t *policy, int32_t *threshold_q16)
{
    pysv_calibration_t stored;
    const pysv_calibration_t *calibration = policy ? policy->calibration : NULL;
    uint32_t far_ppm = policy && policy->far_ppm ? policy->far_ppm : PYSV_DEFAULT_FAR_PPM;
    uint32_t among = policy ? policy->among : 0;
    if (sv->context.setup.options.rule != PYSV_CALIBRATED) { /* Th1 and Th2 guarantee no rate. */
        bool requests_rate = far_ppm != PYSV_DEFAULT_FAR_PPM || among > 1 || calibration;
        return requests_rate ? PYSV_BAD_FAR : PYSV_OK;
    }
    bool is_default = false; /* A user's calibration has too few trials to extrapolate from. */
    if (!calibration) {
        pysv_span_t record = find_profile_calibration(&sv->context.setup, profile);
        pysv_status_t status = read_calibration(&sv->context, profile, record, &stored);
        is_default = !record.data;
        if (status) {
            return status;
        }
        calibration = &stored;
    }
    return interpolate_threshold(calibration, far_ppm, among, is_default, threshold_q16);
}

PYSV_COLD
pysv_status_t pysv_check_policy(const pysv_t *sv, const pysv_profile_t *profile,
                                const pysv_policy_t *policy)
{
    static const pysv_profile_t empty_profile = {0};
    int32_t threshold_q16;
    return pysv_select_threshold(sv, profile ? profile : &empty_profile, policy, &threshold_q16);
}

PYSV_COLD
pysv_status_t pysv_decide(const pysv_quality_t *quality, const pysv_profile_t *profile,
                          pysv_result_t *result)
{
    result->accepted = result->score_q16 >= result->threshold_q16;
    result->same_words |= result->accepted;
    return result->accepted ? PYSV_OK : pysv_check_bandwidth(quality, profile);
}

static pysv_status_t score_utterance(pysv_t *sv, const pysv_profile_t *profile,
                                     pysv_result_t *result)
{
    const pysv_context_t *context = &sv->context;
    if (context->requirements.stream) {
        return context->requirements.stream->score(context, &sv->utterance, profile, result);
    }
    return context->setup.method->score(context, &sv->utterance, profile, result);
}

PYSV_COLD
pysv_status_t pysv_verify(pysv_t *sv, const pysv_profile_t *profile, const pysv_policy_t *policy,
                          pysv_result_t *result)
{
    *result = (pysv_result_t){INT32_MIN, INT32_MAX, false, true};
    pysv_status_t status = pysv_check_profile(sv, profile);
    if (status || (status = pysv_select_threshold(sv, profile, policy, &result->threshold_q16)) ||
        (status = sv->utterance_status) ||
        (status = score_utterance(sv, profile, result))) {
        *result = (pysv_result_t){INT32_MIN, INT32_MAX, false, false};
        return status;
    }
    return pysv_decide(&sv->utterance.quality, profile, result);
}
