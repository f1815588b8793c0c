#include "lynch_vad.h"

#include "../base/bytes.h"
#include "../generated/lynch_vad.h"
#include "../generated/params.h"

#define GAIN 20 /* makes the pre-emphasis, 19/20, exact */
#define MIN_LEVEL_Q10 ((uint32_t)GAIN * PYSV_LYNCH_MIN_LEVEL << 10)

void pysv_lynch_vad_init(pysv_lynch_vad_t *lynch) { pysv_zero(lynch, sizeof *lynch); }

/* Rises to the level immediately, or decays toward it by rate / 2^(10 + bits); rate is at most
 * 2^10. */
static inline uint32_t track_peak(uint32_t peak_q10, uint32_t level_q10, uint32_t rate,
                                  unsigned bits)
{
    if (level_q10 >= peak_q10) {
        return level_q10;
    }
    return peak_q10 - (((peak_q10 - level_q10) >> 10) * rate >> bits);
}

bool pysv_lynch_vad_process(pysv_lynch_vad_t *lynch, const int16_t *hop)
{
    uint32_t speech_q10 = lynch->speech_q10, noise_q10 = lynch->noise_q10;
    uint32_t floor_q10 = lynch->floor_q10, rise_q26 = lynch->rise_q26;
    int32_t last = lynch->started ? lynch->last : hop[0];
    int32_t offset = 0; /* the DC after pre-emphasis, which is the mean */
    for (unsigned i = 0; i < PYSV_HOP; i++) {
        offset += hop[i];
    }
    offset /= PYSV_HOP;

    for (unsigned i = 0; i < PYSV_HOP; i++) {
        int32_t emphasized = GAIN * hop[i] - (GAIN - 1) * last - offset;
        uint32_t level_q10 = (uint32_t)(emphasized < 0 ? -emphasized : emphasized) << 10;
        last = hop[i];
        speech_q10 = track_peak(speech_q10, level_q10, PYSV_LYNCH_SPEECH_RATE_Q21, 11);
        noise_q10 = track_peak(noise_q10, level_q10, PYSV_LYNCH_NOISE_RATE_Q18, 8);

        /* In the first hop the trackers are still rising from zero, so the floor follows them. */
        if (noise_q10 <= floor_q10 || !lynch->started) {
            floor_q10 = noise_q10;
        } else { /* The increment is often below one bit, so its fraction is carried. */
            rise_q26 += ((noise_q10 - floor_q10) >> 10) * PYSV_LYNCH_FLOOR_RATE_Q26;
            floor_q10 += rise_q26 >> 16;
            rise_q26 &= 0xffff;
        }

        if (speech_q10 > (floor_q10 >> 10) * PYSV_LYNCH_SPEECH_RATIO_Q10 + MIN_LEVEL_Q10) {
            lynch->speaking = true;
        } else if (speech_q10 < (floor_q10 >> 10) * PYSV_LYNCH_SILENCE_RATIO_Q10 + MIN_LEVEL_Q10) {
            lynch->speaking = false;
        }
    }

    lynch->speech_q10 = speech_q10;
    lynch->noise_q10 = noise_q10;
    lynch->floor_q10 = floor_q10;
    lynch->rise_q26 = rise_q26;
    lynch->last = (int16_t)last;
    lynch->started = true;
    return lynch->speaking;
}
