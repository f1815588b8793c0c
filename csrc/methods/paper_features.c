#include "paper_features.h"

#include "../base/bytes.h"
#include "../base/fixed.h"
#include "../frontend/frames.h"
#include "../frontend/lpc.h"
#include "../frontend/mfcc.h"

static void compute_mfcc_row(const int16_t *mel_q7, int8_t *row)
{
    int32_t mfcc_q7[1 + PYSV_PAPER_MFCC_COUNT]; /* c0 is only the level */
    pysv_compute_mfcc(mel_q7, 1 + PYSV_PAPER_MFCC_COUNT, mfcc_q7);
    pysv_zero(row, PYSV_PAPER_WIDTH);
    for (unsigned i = 0; i < PYSV_PAPER_MFCC_COUNT; i++) {
        row[i] = pysv_saturate_i8(pysv_round_shift(mfcc_q7[1 + i] * PYSV_MFCC_SCALE_Q4, 11));
    }
}

static void scale_row(const int32_t *values_q23, int32_t scale_q4, int8_t *row)
{
    for (unsigned i = 0; i < PYSV_LPC_ORDER; i++) { /* at most 2^20 times under 2^10 */
        row[i] = pysv_saturate_i8(pysv_round_shift((values_q23[i] >> 10) * scale_q4, 17));
    }
}

static void compute_lpc_row(bool is_cepstral, const int16_t *frame, int8_t *row, int16_t *windowed)
{
    int32_t r[PYSV_LPC_ORDER + 1], a_q23[PYSV_LPC_ORDER], *c_q23 = r;
    pysv_apply_window(frame, windowed);
    pysv_compute_autocorrelation(windowed, r);
    pysv_solve_levinson(r, a_q23);
    if (is_cepstral) {
        pysv_compute_lpcc(a_q23, c_q23);
        scale_row(c_q23, PYSV_LPCC_SCALE_Q4, row);
    } else {
        scale_row(a_q23, PYSV_LPC_SCALE_Q4, row);
    }
}

void pysv_compute_paper_features(pysv_features_t kind, const int16_t *frame, const int16_t *mel_q7,
                                 int8_t *row, void *scratch)
{
    if (kind == PYSV_MFCC) {
        compute_mfcc_row(mel_q7, row);
    } else {
        compute_lpc_row(kind == PYSV_LPCC, frame, row, scratch);
    }
}

void pysv_extract_paper_features(const pysv_context_t *context, const int16_t *frame,
                                 const int16_t *mel_q7, int8_t *row)
{
    pysv_compute_paper_features((pysv_features_t)context->setup.options.features, frame, mel_q7,
                                row, context->scratch);
}
