/* The rows that passed the energy VAD, held until it is clear which of them are speech. */
#ifndef PYSV_FRAME_SELECTION_H
#define PYSV_FRAME_SELECTION_H

#include "../generated/frame_selection.h"
#include "energy_vad.h"

/* cffi: begin */
typedef struct {
    uint8_t level;   /* half dB */
    int8_t speech_logit_q3; /* log odds of speech */
    uint8_t frame_gap;    /* frames since the row before, at most 255 */
} pysv_frame_info_t;

/* A histogram by level of all the appended rows, selected or not. */
typedef struct {
    uint16_t counts[PYSV_SELECTION_BIN_COUNT];
    int32_t logit_sums_q3[PYSV_SELECTION_BIN_COUNT]; /* summed */
} pysv_level_histogram_t;

typedef struct {
    int8_t *rows;
    pysv_frame_info_t *frame_infos;
    uint16_t width, capacity, count;
    uint8_t frame_gap;         /* for the next row */
    uint8_t peak, floor;  /* half dB: the sustained speech, and the noise just before it */
    bool has_activity;           /* a sustained sound, speech or not */
    pysv_level_histogram_t histogram;
} pysv_frame_selection_t;

/* Empties the selection. It keeps its memory and its sizes. */
void pysv_selection_reset(pysv_frame_selection_t *selection);

/* Whether a frame is loud enough, and likely enough to be speech, to be part of an anchor. */
bool pysv_selection_is_strong(const pysv_frame_selection_t *selection, int32_t level,
                              int32_t speech_logit_q3);

/* Appends the energy VAD's newest frame, and returns the row to fill. It must not be full. */
int8_t *pysv_selection_append(pysv_frame_selection_t *selection,
                              const pysv_energy_vad_t *energy_vad, int8_t speech_logit_q3);

/* Drops the rows that are too quiet, or too far from speech. Unless `final`, it keeps the newest,
 * since speech may be about to follow them. */
void pysv_selection_prune(pysv_frame_selection_t *selection, bool final);

/* The mean log odds of speech in the loudest appended rows, once `frames` rows have been kept. The
 * kept rows would not do: of any sound, they are the part most like speech. A steady
 * sound counts for less. */
int32_t pysv_selection_get_speech_logit_q3(const pysv_frame_selection_t *selection,
                                           uint32_t frames);

/* Whether the sound is usable speech, once `frame_count` frames have been selected. It outputs the
 * mean log odds of speech. */
pysv_status_t pysv_selection_check_speech(const pysv_frame_selection_t *selection,
                                          uint32_t frame_count, int32_t *speech_logit_q3);

/* Sets all of `quality` but its frames. `tilt_q7` is the high band's level less the low band's. */
void pysv_selection_get_levels(const pysv_frame_selection_t *selection, int32_t tilt_q7,
                               pysv_quality_t *quality);
/* cffi: end */

#endif
