#include "template.h"

#include "../base/bytes.h"
#include "../base/fixed.h"
#include "../base/vector.h"

#define WIDTH PYSV_TEMPLATE_WIDTH
#define TAPS PYSV_TEMPLATE_TAPS

PYSV_HOT void pysv_template_project(const int8_t *matrices, const int8_t *spectrum, int8_t *row,
                                    int32_t *sums)
{
    pysv_compute_dots(spectrum, matrices, WIDTH, PYSV_BANDS, sums);
    for (size_t i = 0; i < WIDTH; i++) {
        row[i] = pysv_saturate_i8(pysv_round_shift(sums[i], PYSV_TEMPLATE_WEIGHT_BITS));
    }
}

void pysv_template_estimate_floor(const int8_t *spectra, size_t count, int8_t *floor)
{
    for (size_t band = 0; band < PYSV_BANDS; band++) {
        int32_t mean = INT8_MAX;
        for (int pass = 0; pass < 3; pass++) {
            int32_t sum = 0, quiet_count = 0;
            for (size_t row = 0; row < count; row++) {
                int32_t value = spectra[row * PYSV_BANDS + band];
                if (value <= mean) {
                    sum += value;
                    quiet_count++;
                }
            }
            mean =
                pysv_round_divide(sum, quiet_count); /* not under the minimum, so quiet_count > 0 */
        }
        floor[band] = (int8_t)mean;
    }
}

PYSV_INLINE void raise_to_floor(pysv_template_builder_t *builder,
                                const int8_t *PYSV_RESTRICT spectrum)
{
    for (size_t i = 0; i < PYSV_BANDS; i++) {
        builder->floored[i] = (int8_t)pysv_max(spectrum[i], builder->floor[i]);
    }
}

/* Appends the next projected frame to the filters' history. Past the end, the last row repeats. */
PYSV_HOT static void shift_in_frame(pysv_template_builder_t *builder)
{
    int8_t *newest = builder->recent + (TAPS - 1) * WIDTH;
    pysv_copy(builder->recent, builder->recent + WIDTH, (TAPS - 1) * WIDTH);
    if (builder->next > builder->last) {
        return;
    }
    if (builder->width == WIDTH) {
        pysv_copy(newest, builder->next, WIDTH);
    } else {
        raise_to_floor(builder, builder->next);
        pysv_template_project(builder->matrices, builder->floored, newest, builder->sums);
    }
    builder->next += builder->width;
}

/* The projection is linear, so the mean spectrum gives the mean row. */
PYSV_HOT static void compute_mean_offsets(pysv_template_builder_t *builder, size_t count)
{
    int16_t sums[PYSV_BANDS] = {0}; /* 256 values of -128 to 127 */
    for (const int8_t *row = builder->next; row <= builder->last; row += builder->width) {
        if (builder->width == WIDTH) {
            for (size_t i = 0; i < WIDTH; i++) {
                sums[i] = (int16_t)(sums[i] + row[i]);
            }
        } else {
            for (size_t i = 0; i < PYSV_BANDS; i++) {
                sums[i] = (int16_t)(sums[i] + pysv_max(row[i], builder->floor[i]));
            }
        }
    }
    for (size_t i = 0; i < WIDTH; i++) {
        int32_t mean_q4 = pysv_round_divide(16 * sums[i], (int32_t)count), gain = 0;
        if (builder->width != WIDTH) {
            int32_t sum = 0; /* 40 products, each within 2^22 */
            for (size_t band = 0; band < PYSV_BANDS; band++) {
                sum += builder->matrices[i * PYSV_BANDS + band] * sums[band];
            }
            mean_q4 = pysv_round_shift(sum / (int32_t)count, PYSV_TEMPLATE_WEIGHT_BITS - 4);
        }
        for (size_t tap = 0; tap < TAPS; tap++) {
            gain += builder->matrices[WIDTH * PYSV_BANDS + i * TAPS + tap];
        }
        builder->offsets[i] =
            pysv_clamp(mean_q4, -2048, 2048) * gain * PYSV_TEMPLATE_MEAN_FRACTION_Q4 >> 8;
    }
}

void pysv_template_begin(pysv_template_builder_t *builder, const int8_t *matrices,
                         const int8_t *rows, size_t count, size_t width)
{
    builder->matrices = matrices;
    builder->next = rows;
    builder->last = rows + (count - 1) * width;
    builder->width = width;
    compute_mean_offsets(builder, count);
    for (size_t tap = 0; tap < TAPS; tap++) { /* Before the start, the first row repeats. */
        builder->next = rows;
        shift_in_frame(builder);
    }
}

PYSV_HOT void pysv_template_normalize_row(const int32_t *sums, size_t width, int8_t *row)
{
    uint32_t squares = 0;
    for (size_t i = 0; i < width; i++) {
        squares += (uint32_t)((sums[i] >> 4) * (sums[i] >> 4));
    }
    int32_t gain_q16 = (PYSV_TEMPLATE_LENGTH << 16) / (int32_t)(pysv_sqrt(squares) + 1);
    for (size_t i = 0; i < width; i++) {
        row[i] = (int8_t)(((sums[i] >> 4) * gain_q16 + 0x8000) >> 16);
    }
}

PYSV_HOT const int8_t *pysv_template_build_row(void *source)
{
    pysv_template_builder_t *builder = source;
    const int8_t *filter = builder->matrices + WIDTH * PYSV_BANDS;
    for (size_t frame = 0; frame < PYSV_TEMPLATE_STRIDE; frame++) {
        shift_in_frame(builder);
    }
    for (size_t i = 0; i < WIDTH; i++, filter += TAPS) {
        int32_t sum = -builder->offsets[i];
        const int8_t *recent = builder->recent + i;
        PYSV_REPEAT(tap, TAPS, sum += filter[tap] * recent[tap * WIDTH]);
        builder->sums[i] = sum; /* 12 products within 2^14 */
    }
    pysv_template_normalize_row(builder->sums, WIDTH, builder->row);
    return builder->row;
}

void pysv_template_build_all(pysv_template_builder_t *builder, size_t count, int8_t *rows)
{
    for (size_t row = 0; row < count / PYSV_TEMPLATE_STRIDE; row++) {
        pysv_copy(rows + row * WIDTH, pysv_template_build_row(builder), WIDTH);
    }
}
