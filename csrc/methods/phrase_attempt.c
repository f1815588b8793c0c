#include "phrase_attempt.h"

#include "../base/bytes.h"

#define CHECKSUM_BYTES_PER_SLICE 12288

enum { VERIFY_CHECKSUM, READ_SUMMARY, ALIGN, SELECT_SEGMENT, ANALYZE, COMPARE, FUSE };

PYSV_COLD
void pysv_phrase_set_segment(pysv_phrase_buffers_t *buffers, const pysv_segment_t *segment)
{
    if (buffers->segment.utterance.row_count) {
        pysv_segment_scatter(&buffers->segment, &buffers->history);
        buffers->segment.utterance.row_count = 0;
    }
    buffers->probe.is_analyzed = false;
    if (segment) {
        pysv_copy(&buffers->segment, segment, sizeof *segment);
        pysv_segment_gather(segment, &buffers->history);
    }
}

PYSV_COLD
void pysv_phrase_begin_attempt(pysv_phrase_attempt_t *attempt, const pysv_profile_t *profile,
                               size_t index, size_t last_step, bool verifies_checksum,
                               const pysv_segment_t *default_segment)
{
    pysv_zero(attempt, sizeof *attempt);
    attempt->result.profile = profile;
    attempt->result.profile_index = (uint8_t)index;
    attempt->default_segment = default_segment;
    attempt->last_step = (uint8_t)last_step;
    attempt->stage = verifies_checksum ? VERIFY_CHECKSUM : READ_SUMMARY;
}

/* A watched profile stays open for days, in which a bit of flash may flip. Returns whether bytes
 * remain to be checked. */
PYSV_COLD
static bool advance_checksum(pysv_phrase_attempt_t *attempt)
{
    const pysv_profile_t *profile = attempt->result.profile;
    const uint8_t *bytes = profile->bytes + attempt->checked_size;
    size_t remaining_size = profile->size - 4 - attempt->checked_size;
    size_t size =
        remaining_size < CHECKSUM_BYTES_PER_SLICE ? remaining_size : CHECKSUM_BYTES_PER_SLICE;
    attempt->crc = pysv_crc32(attempt->crc, bytes, size);
    attempt->checked_size += size;
    if (size == remaining_size && attempt->crc != pysv_get_u32(bytes + size)) {
        attempt->result.status = PYSV_DAMAGED;
    }
    return size < remaining_size;
}

static uint32_t get_frame_index(const pysv_step_history_t *history, size_t step)
{
    return history->time - (uint16_t)(history->time - history->infos[step].time);
}

/* Gathers the match's segment, and maps the path onto it for the frame-level comparison. */
PYSV_COLD PYSV_NOINLINE
static pysv_status_t select_segment(const pysv_context_t *context, pysv_phrase_buffers_t *buffers,
                                    pysv_phrase_attempt_t *attempt)
{
    pysv_segment_t segment;
    uint8_t *path = buffers->detector.match.path;
    size_t row_count = attempt->summary.phrase.row_count;
    attempt->result.first_frame = get_frame_index(&buffers->history, path[0]);
    attempt->result.end_frame =
        get_frame_index(&buffers->history, path[row_count - 1]) + PYSV_SPOTTER_STRIDE;
    pysv_phrase_set_segment(buffers, NULL);
    pysv_segment_select_match(&segment, &buffers->history, path, row_count,
                              attempt->result.is_triggered, context->scratch);
    if (segment.status && !attempt->default_segment) {
        return segment.status;
    }
    pysv_phrase_set_segment(buffers, segment.status ? attempt->default_segment : &segment);
    pysv_segment_convert_path(&buffers->segment, path, row_count);
    buffers->detector.has_match = false;
    attempt->frames.path = path;
    attempt->frames.row_count = row_count;
    return PYSV_OK;
}

PYSV_COLD
static bool advance_analysis(const pysv_context_t *context, pysv_phrase_buffers_t *buffers,
                             pysv_phrase_attempt_t *attempt)
{
    pysv_encoder_tile_t tile;
    bool has_more = pysv_phrase_advance_analysis(context, &buffers->segment.utterance,
                                                 &attempt->progress, &buffers->probe, &tile);
    if (attempt->summary.speaker_rows) {
        pysv_compare_frames(&attempt->frames, attempt->summary.speaker_rows, &buffers->frame_layer,
                            &tile);
    }
    if (!has_more) {
        pysv_zero(&attempt->progress, sizeof attempt->progress);
    }
    return has_more;
}

PYSV_COLD
static void fuse_features(const pysv_context_t *context, const pysv_phrase_buffers_t *buffers,
                          pysv_phrase_attempt_t *attempt)
{
    int32_t *features_q16 = attempt->features_q16;
    pysv_result_t result;
    pysv_copy(features_q16 + PYSV_FEATURE_MATCH_MEAN_COST, buffers->detector.match.features_q16,
              sizeof buffers->detector.match.features_q16);
    features_q16[PYSV_FEATURE_FRAME_COSINE] = pysv_get_frame_cosine_q16(&attempt->frames);
    features_q16[PYSV_FEATURE_ENROLLED_FRAME_COSINE] = attempt->summary.frame_cosine_q16;
    pysv_compute_quality_features(&buffers->segment.utterance.quality, attempt->result.profile,
                                  features_q16);
    attempt->result.is_triggered &=
        pysv_compute_fusion_score(&context->setup, features_q16, &result);
    attempt->result.score_q16 = result.score_q16;
}

PYSV_COLD
bool pysv_phrase_advance_attempt(const pysv_context_t *context, pysv_phrase_buffers_t *buffers,
                                 pysv_phrase_attempt_t *attempt)
{
    pysv_stream_result_t *result = &attempt->result;
    bool repeats_stage = false;
    switch (attempt->stage) {
    case VERIFY_CHECKSUM:
        repeats_stage = advance_checksum(attempt);
        break;
    case READ_SUMMARY:
        result->status =
            pysv_summary_read(&attempt->summary, result->profile, buffers->frame_layer.count);
        pysv_detector_begin_alignment(&buffers->detector, &buffers->history, result->profile_index,
                                      attempt->last_step);
        break;
    case ALIGN:
        repeats_stage =
            pysv_detector_align(&buffers->detector, &buffers->history, context->scratch);
        break;
    case SELECT_SEGMENT:
        result->status = select_segment(context, buffers, attempt);
        break;
    case ANALYZE:
        repeats_stage = advance_analysis(context, buffers, attempt);
        break;
    case COMPARE:
        repeats_stage = pysv_phrase_advance_comparison(context, &buffers->segment.utterance,
                                                       &buffers->probe, result->profile,
                                                       &attempt->progress, attempt->features_q16);
        break;
    default:
        fuse_features(context, buffers, attempt);
        return false;
    }
    attempt->stage = (uint8_t)(attempt->stage + !repeats_stage);
    return !result->status;
}
