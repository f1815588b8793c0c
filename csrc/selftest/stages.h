/* Each stage alone, on a whole recording. `pysv selftest` calls these on the desktop and on the
 * chip with the same input. Every buffer is 4-byte aligned, and frames start PYSV_HOP samples apart. */
#ifndef PYSV_STAGES_H
#define PYSV_STAGES_H

#include "../include/pysv.h"

/* cffi: begin */
#define PYSV_STAGE_SCRATCH 131072 /* bytes, enough for any `scratch` below */

/* `output` has room for `capacity` samples, an even number. Returns how many it received. */
size_t pysv_run_resampler_stage(const int16_t *samples, size_t count, uint32_t rate_hz,
                                int16_t *output, size_t capacity);

/* For each frame: its level, the noise floor, and whether it is active. */
void pysv_run_energy_vad_stage(const int16_t *samples, size_t frame_count, uint8_t *output);

/* These two write PYSV_FRAME + 2 values for each frame. The last two are a little-endian uint32:
 * the window's shift, or the FFT's gain. */
void pysv_run_window_stage(const int16_t *samples, size_t frame_count, int16_t *output);
void pysv_run_fft_stage(const int16_t *windowed, size_t frame_count, int16_t *output);

void pysv_run_mel_stage(const int16_t *samples, size_t frame_count, bool declips, int16_t *mel_q7,
                        void *scratch);
void pysv_run_neural_vad_stage(const int16_t *mel_q7, size_t frame_count, int8_t *logits_q3,
                               void *scratch);

/* PYSV_MAX_CEPSTRA values for each frame. */
void pysv_run_mfcc_stage(const int16_t *mel_q7, size_t frame_count, int32_t *mfcc_q7);

void pysv_run_mel_row_stage(const int16_t *mel_q7, size_t frame_count, int8_t *rows);
void pysv_run_paper_feature_stage(const int16_t *samples, const int16_t *mel_q7,
                                  size_t frame_count, unsigned kind, int8_t *rows, void *scratch);

/* `record` is that network's record, from weights that pysv_init accepts. */
void pysv_run_spotter_stage(const uint8_t *record, size_t record_size, const int8_t *mel_rows,
                            size_t frame_count, void *rows, void *scratch);
void pysv_run_encoder_stage(const uint8_t *record, size_t record_size, const int8_t *mel_rows,
                            size_t frame_count, void *embedding, void *scratch);

/* For each spotter row: the mean cost of the best match of the template that ends there. */
void pysv_run_matcher_stage(const void *template_rows, size_t template_count, const void *rows,
                            size_t row_count, uint32_t *costs_q12);

/* For each row: the index of the nearest centroid, and its squared distance. */
void pysv_run_codebook_stage(const int8_t *rows, size_t row_count, const int8_t *centroids,
                             size_t size, size_t width, uint32_t *output);

/* The total cost of aligning the first half of the rows with the second. */
uint32_t pysv_run_dtw_stage(const int8_t *rows, size_t row_count, size_t width, void *scratch);
/* cffi: end */

#endif
