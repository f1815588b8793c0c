#include "stages.h"

#include "../base/bytes.h"
#include "../frontend/declip.h"
#include "../frontend/energy_vad.h"
#include "../frontend/fft.h"
#include "../frontend/frames.h"
#include "../frontend/mfcc.h"
#include "../frontend/neural_vad.h"
#include "../frontend/resample.h"
#include "../methods/paper_features.h"
#include "../models/codebook.h"
#include "../models/dtw.h"
#include "../models/encoder.h"
#include "../models/matcher.h"

#define SCALED_FRAME (PYSV_FRAME + 2)

size_t pysv_run_resampler_stage(const int16_t *samples, size_t count, uint32_t rate_hz,
                                int16_t *output, size_t capacity)
{
    pysv_resampler_t resampler;
    if (!pysv_resampler_init(&resampler, rate_hz)) {
        return 0;
    }
    return pysv_resampler_process(&resampler, &samples, &count, output, capacity);
}

void pysv_run_energy_vad_stage(const int16_t *samples, size_t frame_count, uint8_t *output)
{
    pysv_energy_vad_t vad;
    pysv_energy_vad_init(&vad);
    for (size_t i = 0; i < frame_count; i++, output += 3) {
        output[2] = pysv_energy_vad_process(&vad, samples + i * PYSV_HOP);
        output[0] = vad.level;
        output[1] = vad.floor;
    }
}

void pysv_run_window_stage(const int16_t *samples, size_t frame_count, int16_t *output)
{
    for (size_t i = 0; i < frame_count; i++, output += SCALED_FRAME) {
        int shift = pysv_apply_window(samples + i * PYSV_HOP, output);
        pysv_put_u32((uint8_t *)(output + PYSV_FRAME), (uint32_t)shift);
    }
}

void pysv_run_fft_stage(const int16_t *windowed, size_t frame_count, int16_t *output)
{
    for (size_t i = 0; i < frame_count; i++, output += SCALED_FRAME) {
        pysv_copy(output, windowed + i * SCALED_FRAME, PYSV_FRAME * sizeof *output);
        pysv_put_u32((uint8_t *)(output + PYSV_FRAME), pysv_compute_fft(output));
    }
}

void pysv_run_mel_stage(const int16_t *samples, size_t frame_count, bool declips, int16_t *mel_q7,
                        void *scratch)
{
    int16_t *frame = scratch;
    for (size_t i = 0; i < frame_count; i++, mel_q7 += PYSV_BANDS) {
        pysv_copy(frame, samples + i * PYSV_HOP, PYSV_FRAME * sizeof *frame);
        if (declips) {
            pysv_compute_declipped_mel(frame, mel_q7, frame + PYSV_FRAME);
        } else {
            pysv_compute_mel(frame, mel_q7, frame + PYSV_FRAME);
        }
    }
}

void pysv_run_neural_vad_stage(const int16_t *mel_q7, size_t frame_count, int8_t *logits_q3,
                               void *scratch)
{
    pysv_neural_vad_t vad;
    pysv_zero(&vad, sizeof vad);
    for (size_t i = 0; i < frame_count; i++) {
        logits_q3[i] = pysv_neural_vad_process(&vad, mel_q7 + i * PYSV_BANDS, scratch);
    }
}

void pysv_run_mfcc_stage(const int16_t *mel_q7, size_t frame_count, int32_t *mfcc_q7)
{
    for (size_t i = 0; i < frame_count; i++) {
        pysv_compute_mfcc(mel_q7 + i * PYSV_BANDS, PYSV_MAX_CEPSTRA, mfcc_q7 + i * PYSV_MAX_CEPSTRA);
    }
}

void pysv_run_mel_row_stage(const int16_t *mel_q7, size_t frame_count, int8_t *rows)
{
    for (size_t i = 0; i < frame_count; i++) {
        pysv_quantize_mel(mel_q7 + i * PYSV_BANDS, rows + i * PYSV_BANDS);
    }
}

void pysv_run_paper_feature_stage(const int16_t *samples, const int16_t *mel_q7,
                                  size_t frame_count, unsigned kind, int8_t *rows, void *scratch)
{
    for (size_t i = 0; i < frame_count; i++) {
        pysv_compute_paper_features((pysv_features_t)kind, samples + i * PYSV_HOP,
                                    mel_q7 + i * PYSV_BANDS, rows + i * PYSV_PAPER_WIDTH, scratch);
    }
}

void pysv_run_spotter_stage(const uint8_t *record, size_t record_size, const int8_t *mel_rows,
                            size_t frame_count, void *rows, void *scratch)
{
    pysv_spotter_t spotter;
    uint8_t *history = (uint8_t *)scratch + PYSV_STAGE_SCRATCH / 2;
    if (pysv_spotter_open(&spotter, (pysv_span_t){record, record_size})) {
        pysv_spotter_process_utterance(&spotter, mel_rows, frame_count, rows, history, scratch);
    }
}

void pysv_run_encoder_stage(const uint8_t *record, size_t record_size, const int8_t *mel_rows,
                            size_t frame_count, void *embedding, void *scratch)
{
    pysv_encoder_t *encoder = scratch;
    pysv_encoder_begin(encoder, (pysv_span_t){record, record_size});
    pysv_encoder_process_block(encoder, mel_rows, frame_count, encoder + 1);
    (void)pysv_encoder_end(encoder, embedding, encoder + 1);
}

void pysv_run_matcher_stage(const void *template_rows, size_t template_count, const void *rows,
                            size_t row_count, uint32_t *costs_q12)
{
    const pysv_match_template_t phrase = {template_rows, template_count};
    const pysv_unit_row_t *stream = rows;
    pysv_match_column_t column;
    pysv_matcher_reset(&column);
    for (size_t i = 0; i < row_count; i++) {
        costs_q12[i] = pysv_matcher_advance(&phrase, stream + i, &column, NULL);
    }
}

void pysv_run_codebook_stage(const int8_t *rows, size_t row_count, const int8_t *centroids,
                             size_t size, size_t width, uint32_t *output)
{
    for (size_t i = 0; i < row_count; i++) {
        pysv_nearest_t nearest = pysv_find_nearest(rows + i * width, centroids, size, width);
        *output++ = (uint32_t)nearest.index;
        *output++ = nearest.distance;
    }
}

uint32_t pysv_run_dtw_stage(const int8_t *rows, size_t row_count, size_t width, void *scratch)
{
    pysv_dtw_alignment_t alignment = {
        .a = rows,
        .b = rows + row_count / 2 * width,
        .a_count = row_count / 2,
        .b_count = row_count - row_count / 2,
        .width = width,
    };
    return pysv_run_dtw(&alignment, scratch).total;
}
