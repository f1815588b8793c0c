/* phrase: the encoder for the speaker, and templates for the words. If the weights have a spotter,
 * it finds the phrase in other sound; if not, the phrase is all the speech of an utterance. */
#include "../base/compiler.h"
#include "../models/spotter.h"
#include "phrase_stream.h"

PYSV_COLD static pysv_status_t get_requirements(const pysv_setup_t *setup,
                                                pysv_memory_requirements_t *requirements)
{
    requirements->width = PYSV_BANDS;
    requirements->state_size = sizeof(pysv_phrase_probe_t);
    requirements->scratch_size = pysv_phrase_get_scratch_size(setup);
    if (!requirements->scratch_size) {
        return PYSV_BAD_WEIGHTS;
    }
    pysv_status_t status =
        pysv_text_dependent_get_requirements(setup, sizeof(pysv_phrase_data_t), requirements);
    if (status || !pysv_find_weights_record(setup, PYSV_SPOTTER_TAG).data) {
        return status;
    }
    return pysv_phrase_stream_get_requirements(setup, requirements);
}

PYSV_COLD static void begin_utterance(const pysv_context_t *context)
{
    if (context->requirements.stream) {
        pysv_phrase_stream_begin(context);
    }
}

static void extract_features(const pysv_context_t *context, const int16_t *frame,
                             const int16_t *mel_q7, int8_t *row)
{
    (void)context, (void)frame;
    pysv_quantize_mel(mel_q7, row);
}

/* Analyzes the utterance, unless that is done. */
PYSV_COLD static pysv_status_t analyze_utterance(const pysv_context_t *context,
                                                 const pysv_utterance_t *utterance)
{
    pysv_phrase_probe_t *probe = context->state;
    pysv_phrase_progress_t progress = {0, 0, 0};
    pysv_encoder_tile_t tile;
    if (context->requirements.stream && pysv_phrase_stream_has_lost(context, utterance)) {
        return PYSV_BAD_ORDER;
    }
    while (!probe->is_analyzed) {
        (void)pysv_phrase_advance_analysis(context, utterance, &progress, probe, &tile);
    }
    return PYSV_OK;
}

/* With a spotter, verification analyzes a part of the utterance, so the whole of it is analyzed
 * only if it is enrolled. */
PYSV_COLD static void end_utterance(const pysv_context_t *context,
                                    const pysv_utterance_t *utterance)
{
    ((pysv_phrase_probe_t *)context->state)->is_analyzed = false;
    if (!context->requirements.stream) {
        (void)analyze_utterance(context, utterance);
    }
}

PYSV_COLD static pysv_status_t compare_utterance(const pysv_context_t *context,
                                                 const pysv_utterance_t *utterance,
                                                 const pysv_profile_t *profile,
                                                 int32_t *features_q16)
{
    pysv_phrase_progress_t progress = {0, 0, 0};
    pysv_status_t status = pysv_phrase_check_utterances(profile);
    if (status || (status = analyze_utterance(context, utterance))) {
        return status;
    }
    while (pysv_phrase_advance_comparison(context, utterance, context->state, profile, &progress,
                                          features_q16)) {
    }
    return PYSV_OK;
}

PYSV_COLD static pysv_status_t add_utterance(const pysv_context_t *context,
                                             const pysv_utterance_t *utterance,
                                             pysv_profile_writer_t *writer)
{
    const pysv_phrase_probe_t *probe = context->state;
    pysv_span_t method_data = {(const uint8_t *)&probe->data, sizeof probe->data};
    pysv_status_t status = analyze_utterance(context, utterance);
    return status ? status
                  : pysv_text_dependent_add(context, utterance, writer, method_data);
}

PYSV_COLD static pysv_status_t finish_enrollment(const pysv_context_t *context,
                                                 pysv_profile_writer_t *writer)
{
    return context->requirements.stream ? pysv_phrase_stream_finish(context, writer)
                                        : pysv_text_dependent_finish(context, writer);
}

const pysv_method_t pysv_phrase = {
    .id = 1,
    .is_text_dependent = true,
    .get_requirements = get_requirements,
    .begin = begin_utterance,
    .extract_features = extract_features,
    .end = end_utterance,
    .score = pysv_score_with_fusion,
    .compare = compare_utterance,
    .add = add_utterance,
    .get_spectra = pysv_phrase_get_spectra,
    .finish = finish_enrollment,
};
