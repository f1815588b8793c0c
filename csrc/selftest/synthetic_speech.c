/* A formant synthesizer: pulses and noise through resonators, interpolated between phones. */
#include "synthetic_speech.h"

#include "../base/fixed.h"
#include "../generated/params.h"

#define TRANSITION_BITS 10 /* 64 ms from one phone to the next */
#define FIRST_PHONE 4      /* in transitions */

/* The amplitude out of 16, then the formants in units of 50 Hz: roughly "mah-dee-noo-lay". */
static const uint8_t phones[][1 + PYSV_SYNTHETIC_FORMANTS] = {
    {0, 5, 22, 46, 66},  {6, 6, 22, 46, 66},  {16, 14, 23, 50, 68}, {13, 13, 25, 50, 68},
    {2, 5, 33, 52, 68},  {14, 6, 44, 57, 70}, {12, 6, 45, 58, 70},  {4, 5, 30, 50, 68},
    {14, 7, 18, 45, 66}, {5, 7, 22, 52, 66},  {15, 11, 35, 50, 68}, {10, 8, 41, 53, 69},
    {0, 6, 43, 55, 70},
};

/* Column `column` of the table, in Q10, at this sample. */
static int32_t interpolate_phone_q10(int32_t time, unsigned column)
{
    const int32_t last = (int32_t)(sizeof phones / sizeof *phones) - 1;
    int32_t position =
        pysv_clamp(time - (FIRST_PHONE << TRANSITION_BITS), 0, (last << TRANSITION_BITS) - 1);
    int32_t from = phones[position >> TRANSITION_BITS][column],
            to = phones[(position >> TRANSITION_BITS) + 1][column];
    return (from << TRANSITION_BITS) + (to - from) * (position & ((1 << TRANSITION_BITS) - 1));
}

/* Two poles of radius 63/64, with a gain of 1 at 0 Hz. The input and outputs fit 16 bits. */
static int32_t run_resonator(int32_t *outputs, int32_t input, int32_t formant_q10)
{
    int32_t angle_q12 = formant_q10 * 322 >> 12; /* 2 pi 50 / 16000 is 322 / 2^14 */
    int32_t square_q12 = angle_q12 * angle_q12 >> 12;
    int32_t two_cos_q12 = 8192 - square_q12 + (square_q12 * square_q12 >> 12) * 21 / 256;
    int32_t first_q12 = two_cos_q12 * 63 >> 6, second_q12 = 63 * 63;
    int32_t sum_q12 =
        (4096 - first_q12 + second_q12) * input + first_q12 * outputs[0] - second_q12 * outputs[1];
    outputs[1] = outputs[0];
    outputs[0] = pysv_saturate_i16(sum_q12 / 4096); /* Toward 0, so that it decays to zero. */
    return outputs[0];
}

int16_t pysv_synthesize_sample(pysv_synthetic_speech_t *synthesizer)
{
    int32_t time = synthesizer->time++;
    synthesizer->noise = synthesizer->noise * 1664525u + 1013904223u + 2 * synthesizer->seed;
    int32_t noise = (int32_t)(synthesizer->noise >> 26) - 32;
    synthesizer->phase_hz += 150 + (int32_t)(synthesizer->seed % 8) * 2 - (time >> 9);
    synthesizer->pulse -= synthesizer->pulse >> 2;
    if (synthesizer->phase_hz >= PYSV_SAMPLE_RATE) {
        synthesizer->phase_hz -= PYSV_SAMPLE_RATE;
        synthesizer->pulse = 4000;
    }
    int32_t sample = (synthesizer->pulse - 150 + noise) * interpolate_phone_q10(time, 0) >> 14;
    for (unsigned i = 0; i < PYSV_SYNTHETIC_FORMANTS; i++) {
        sample = run_resonator(synthesizer->outputs[i], sample, interpolate_phone_q10(time, 1 + i));
    }
    return pysv_saturate_i16(sample + (noise >> 2));
}
