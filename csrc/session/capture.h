/* Samples to an utterance: runs the front end's stages in order, and passes the method its rows. */
#ifndef PYSV_CAPTURE_H
#define PYSV_CAPTURE_H

#include "../frontend/frame_selection.h"
#include "../frontend/neural_vad.h"
#include "../frontend/resample.h"
#include "../frontend/signal_check.h"
#include "../methods/method.h"

typedef struct {
    int16_t *frame;        /* PYSV_FRAME samples */
    uint16_t sample_count; /* in `frame` */
    bool is_active;        /* between pysv_capture_restart and pysv_capture_end */
    pysv_status_t status;  /* the utterance's first failure */
    int16_t low_band_level_q7, high_band_level_q7;
    uint32_t frame_count; /* in the blocks passed to the method so far */
    uint32_t fingerprint; /* of those blocks */
    pysv_energy_vad_t energy_vad;
    pysv_frame_selection_t selection;
    pysv_resampler_t resampler;
    pysv_neural_vad_t neural_vad;
    pysv_signal_check_t signal_check;
} pysv_capture_t;

/* Starts a stream and its first utterance. */
pysv_status_t pysv_capture_begin(pysv_capture_t *capture, const pysv_context_t *context,
                                 uint32_t rate_hz);

/* Starts the next utterance of the stream, keeping the energy VAD's noise floor. */
pysv_status_t pysv_capture_restart(pysv_capture_t *capture, const pysv_context_t *context);

pysv_status_t pysv_capture_push(pysv_capture_t *capture, const pysv_context_t *context,
                                const int16_t *samples, size_t count);

/* Fills in `utterance`, also if it is refused. The capture must be active. */
pysv_status_t pysv_capture_end(pysv_capture_t *capture, const pysv_context_t *context,
                               pysv_utterance_t *utterance);

/* The quality of the utterance so far. */
void pysv_capture_get_quality(const pysv_capture_t *capture, pysv_quality_t *quality);

#endif
