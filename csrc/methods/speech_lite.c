/* speech-lite: the MAP-adapted codebook alone. A frame is projected as it arrives. */
#include "../base/compiler.h"
#include "../models/encoder.h"
#include "text_independent.h"

PYSV_COLD
static pysv_status_t get_requirements(const pysv_setup_t *setup,
                                      pysv_memory_requirements_t *requirements)
{
    requirements->width = PYSV_MAP_WIDTH;
    requirements->block_frames = PYSV_MAP_BLOCK_FRAMES;
    requirements->state_size = sizeof(pysv_text_independent_t);
    return pysv_text_independent_get_requirements(setup, 0, requirements);
}

static void extract_features(const pysv_context_t *context, const int16_t *frame,
                             const int16_t *mel_q7, int8_t *row)
{
    const pysv_text_independent_t *state = context->state;
    (void)frame;
    pysv_quantize_mel(mel_q7, context->scratch);
    pysv_map_project_frame(state->background, context->scratch, row);
}

PYSV_COLD
static pysv_status_t add_utterance(const pysv_context_t *context, const pysv_utterance_t *utterance,
                                   pysv_profile_writer_t *writer)
{
    return pysv_text_independent_add(context, utterance, writer, (pysv_span_t){NULL, 0});
}

const pysv_method_t pysv_speech_lite = {
    .id = 4,
    .get_requirements = get_requirements,
    .begin = pysv_text_independent_begin,
    .extract_features = extract_features,
    .process_block = pysv_text_independent_process_block,
    .end = pysv_text_independent_end,
    .score = pysv_score_with_fusion,
    .compare = pysv_text_independent_compare,
    .begin_enrollment = pysv_text_independent_check,
    .add = add_utterance,
    .finish = pysv_text_independent_finish,
};
