#include "fusion_features.h"

#include "../base/bytes.h"
#include "../methods/challenge.h"
#include "../methods/fusion.h"
#include "../methods/stream.h"
#include "session.h"

pysv_status_t pysv_get_fusion_features(pysv_t *sv, const pysv_profile_t *profile,
                                       int32_t *features_q16)
{
    if (!sv->context.setup.method->compare) {
        return PYSV_UNSUPPORTED;
    }
    pysv_status_t status = pysv_check_profile(sv, profile);
    if (status || (status = sv->utterance_status)) {
        return status;
    }
    const pysv_stream_hooks_t *stream = sv->context.requirements.stream;
    if (!stream) {
        return pysv_compute_fusion_features(&sv->context, &sv->utterance, profile, features_q16);
    }
    pysv_result_t result = {0};
    status = stream->score(&sv->context, &sv->utterance, profile, &result);
    return status ? status : pysv_get_attempt_features(sv, features_q16);
}

pysv_status_t pysv_get_attempt_features(const pysv_t *sv, int32_t *features_q16)
{
    const pysv_stream_hooks_t *stream = sv->context.requirements.stream;
    if (!stream) {
        return PYSV_UNSUPPORTED;
    }
    pysv_copy(features_q16, stream->get_features(&sv->context),
              PYSV_FUSION_FEATURE_COUNT * sizeof *features_q16);
    return PYSV_OK;
}

pysv_status_t pysv_get_word_costs(const pysv_t *sv, int32_t *costs_q16)
{
    const pysv_profile_t *enrolled = &sv->writer.written;
    const pysv_challenge_state_t *state = sv->context.state;
    pysv_status_t status = pysv_is_challenge(sv) ? sv->writer.status : PYSV_UNSUPPORTED;
    if (status || (status = sv->utterance_status)) {
        return status;
    }
    pysv_word_costs_t costs = pysv_compute_word_costs(
        enrolled, enrolled->takes % PYSV_CHALLENGE_WORD_COUNT, state->rows,
        sv->utterance.row_count / PYSV_SPOTTER_STRIDE, sv->context.scratch);
    costs_q16[0] = costs.expected_q16;
    costs_q16[1] = costs.min_other_q16;
    return PYSV_OK;
}
