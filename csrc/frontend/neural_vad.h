/* The neural VAD: each frame's speech logit, from a network of about 1,000 weights. */
#ifndef PYSV_NEURAL_VAD_H
#define PYSV_NEURAL_VAD_H

#include <stdint.h>

#include "../generated/neural_vad.h"
#include "../generated/params.h"

/* cffi: begin */
/* Zeroed at the start of an utterance. The state decays within a few tenths of a second. */
typedef struct {
    int16_t means_q12[PYSV_NEURAL_VAD_MEAN_COUNT]; /* of the hidden layers' outputs */
    int16_t peak_q7;                               /* the previous frame's maximum band */
    uint8_t attenuations[PYSV_BANDS];              /* its bands, in half dB below peak_q7 */
} pysv_neural_vad_t;

/* The speech logit in Q3 of the next frame that passed the energy VAD. `scratch` is
 * PYSV_MEL_SCRATCH bytes, 4-byte aligned. */
int8_t pysv_neural_vad_process(pysv_neural_vad_t *vad, const int16_t *mel_q7, void *scratch);
/* cffi: end */

#endif
