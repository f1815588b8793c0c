#include "phrase_summary.h"

#include "../base/bytes.h"
#include "../base/fixed.h"
#include "../base/vector.h"

#define MAX_COST_Q16 (1 << 24)

/* It borrows the history's mel rows. */
typedef struct {
    pysv_unit_row_t rows[PYSV_MATCHER_MAX_ROWS], speaker_rows[PYSV_MATCHER_MAX_ROWS];
    uint8_t path[PYSV_MATCHER_MAX_ROWS];
    size_t row_count;
    unsigned utterance_count;
    int32_t mean_cost_sum_q16, worst_cost_sum_q16, frame_cosine_sum_q16;
} average_t;

typedef char average_fits_history[sizeof(average_t) <= PYSV_HISTORY_FRAMES * PYSV_BANDS ? 1 : -1];

static int32_t read_mean_q16(const uint8_t *bytes)
{
    return pysv_clamp(pysv_get_i32(bytes), -MAX_COST_Q16, MAX_COST_Q16);
}

PYSV_COLD
pysv_status_t pysv_summary_read(pysv_phrase_summary_t *summary, const pysv_profile_t *profile,
                                bool has_speaker_rows)
{
    pysv_span_t record = pysv_profile_get_summary(profile);
    size_t row_count = record.size < PYSV_SUMMARY_HEADER_SIZE ? 0 : pysv_get_u32(record.data);
    size_t row_size = (1u + has_speaker_rows) * sizeof(pysv_unit_row_t);
    if (!row_count || row_count > PYSV_MATCHER_MAX_ROWS ||
        record.size != PYSV_SUMMARY_HEADER_SIZE + row_count * row_size) {
        return PYSV_DAMAGED;
    }
    summary->phrase.rows = (const void *)(record.data + PYSV_SUMMARY_HEADER_SIZE);
    summary->phrase.row_count = row_count;
    summary->speaker_rows = has_speaker_rows ? summary->phrase.rows + row_count : NULL;
    summary->mean_cost_q16 = read_mean_q16(record.data + 4);
    summary->worst_cost_q16 = read_mean_q16(record.data + 8);
    summary->frame_cosine_q16 = read_mean_q16(record.data + 12);
    return pysv_phrase_check_utterances(profile);
}

/* As pysv_compare_frames. If `average` is not NULL, each row is then added to it. */
static void visit_frames(pysv_frame_comparison_t *comparison, const pysv_unit_row_t *speaker_rows,
                         const pysv_layer_stack_t *frame_layer, const pysv_encoder_tile_t *tile,
                         average_t *average)
{
    union {
        pysv_unit_row_t rows[PYSV_TILE];
        uint32_t alignment;
    } output;
    size_t index = comparison->row_index;
    if (index == comparison->row_count || comparison->path[index] >= tile->end_step) {
        return;
    }
    pysv_frame_layer_run(frame_layer, tile->values, output.rows, tile->values);
    for (; index < comparison->row_count && comparison->path[index] < tile->end_step; index++) {
        const pysv_unit_row_t *row = &output.rows[comparison->path[index] - tile->tile_step];
        comparison->dot_sum +=
            pysv_compute_dot(speaker_rows[index].values, row->values, PYSV_SPOTTER_WIDTH);
        if (average) {
            pysv_unit_row_accumulate(&average->speaker_rows[index], average->utterance_count, row,
                                     0);
        }
    }
    comparison->row_index = index;
}

void pysv_compare_frames(pysv_frame_comparison_t *comparison, const pysv_unit_row_t *speaker_rows,
                         const pysv_layer_stack_t *frame_layer, const pysv_encoder_tile_t *tile)
{
    visit_frames(comparison, speaker_rows, frame_layer, tile, NULL);
}

int32_t pysv_get_frame_cosine_q16(const pysv_frame_comparison_t *comparison)
{
    enum { UNIT_DOT = PYSV_SPOTTER_ROW_LENGTH * PYSV_SPOTTER_ROW_LENGTH };
    int32_t mean_dot = comparison->dot_sum / (int32_t)comparison->row_count;
    return pysv_clamp(mean_dot, -UNIT_DOT, UNIT_DOT) * 65536 / UNIT_DOT;
}

/* The index of an utterance of median length. The others are aligned to it. */
PYSV_COLD
static unsigned find_median_utterance(const pysv_profile_t *profile)
{
    for (unsigned i = 0;; i++) {
        uint32_t frame_count = pysv_profile_get_utterance(profile, i).quality.frames;
        unsigned rank = 0;
        for (unsigned j = 0; j < profile->takes; j++) {
            uint32_t other_count = pysv_profile_get_utterance(profile, j).quality.frames;
            rank += other_count < frame_count || (other_count == frame_count && j < i);
        }
        if (rank == (profile->takes - 1u) / 2) {
            return i;
        }
    }
}

/* The first utterance's path: its rows of speech, or all of them if it has too few. */
PYSV_COLD
static void select_template_rows(average_t *average, const pysv_unit_row_t *rows, size_t row_count)
{
    size_t speech_count = 0;
    for (size_t step = 0; step < row_count; step++) {
        speech_count += rows[step].values[0] > 0;
    }
    for (size_t step = 0; step < row_count; step++) {
        if (rows[step].values[0] > 0 || speech_count < PYSV_MATCHER_EDGE_ROWS) {
            average->path[average->row_count++] = (uint8_t)step;
        }
    }
}

/* A later utterance's path: the best match of the average so far. */
PYSV_COLD
static void align_utterance(average_t *average, const pysv_unit_row_t *rows, size_t row_count,
                            pysv_alignment_scratch_t *scratch)
{
    pysv_match_template_t phrase = {average->rows, average->row_count};
    int32_t features_q16[PYSV_MATCH_FEATURE_COUNT];
    uint32_t best_cost_q12 = UINT32_MAX;
    size_t last_step = 0;
    pysv_matcher_reset(&scratch->column);
    for (size_t step = 0; step < row_count; step++) {
        uint32_t cost_q12 =
            pysv_matcher_advance(&phrase, &rows[step], &scratch->column, &scratch->decisions[step]);
        if (cost_q12 < best_cost_q12) {
            best_cost_q12 = cost_q12;
            last_step = step;
        }
    }
    pysv_matcher_trace_path(scratch->decisions, phrase.row_count, last_step, average->path);
    pysv_matcher_describe_path(&phrase, rows, average->path, features_q16);
    average->mean_cost_sum_q16 += features_q16[PYSV_MATCH_MEAN_COST];
    average->worst_cost_sum_q16 += features_q16[PYSV_MATCH_WORST_COST];
}

/* Against the first utterance, the average is zeros and adds nothing to the sum of cosines. */
PYSV_COLD
static void add_speaker_rows(const pysv_context_t *context, average_t *average,
                             const pysv_layer_stack_t *frame_layer, const int8_t *spectra,
                             size_t frame_count)
{
    pysv_encoder_t *encoder = context->scratch;
    pysv_frame_comparison_t comparison = {average->path, average->row_count, 0, 0};
    pysv_encoder_begin(encoder, pysv_find_weights_record(&context->setup, PYSV_ENCODER_TAG));
    pysv_encoder_begin_block(encoder, spectra, frame_count, encoder + 1);
    for (bool has_more = true; has_more;) {
        pysv_encoder_tile_t tile;
        has_more = pysv_encoder_advance(encoder, &tile, encoder + 1);
        visit_frames(&comparison, average->speaker_rows, frame_layer, &tile, average);
    }
    average->frame_cosine_sum_q16 += pysv_get_frame_cosine_q16(&comparison);
}

PYSV_COLD
static void add_utterance(const pysv_context_t *context, average_t *average,
                          pysv_step_history_t *history, const pysv_layer_stack_t *frame_layer,
                          const pysv_enrolled_utterance_t *enrolled)
{
    const int8_t *spectra = pysv_phrase_get_spectra(enrolled);
    size_t frame_count = enrolled->quality.frames, row_count = frame_count / PYSV_SPOTTER_STRIDE;
    pysv_spotter_process_utterance(&history->spotter, spectra, frame_count, history->rows,
                                   history->layer_history, context->scratch);
    if (average->utterance_count) {
        align_utterance(average, history->rows, row_count, context->scratch);
    } else {
        select_template_rows(average, history->rows, row_count);
    }
    for (size_t i = 0; i < average->row_count; i++) {
        pysv_unit_row_accumulate(&average->rows[i], average->utterance_count,
                                 &history->rows[average->path[i]], 1);
    }
    if (frame_layer) {
        add_speaker_rows(context, average, frame_layer, spectra, frame_count);
    }
    average->utterance_count++;
}

PYSV_COLD
pysv_status_t pysv_summary_write(const pysv_context_t *context, pysv_step_history_t *history,
                                 const pysv_layer_stack_t *frame_layer,
                                 pysv_profile_writer_t *writer)
{
    const pysv_profile_t *profile = &writer->written;
    average_t *average = (void *)history->mel_rows;
    pysv_status_t status = pysv_phrase_check_utterances(profile);
    if (status) {
        return status;
    }
    pysv_zero(average, sizeof *average);
    unsigned median = find_median_utterance(profile);
    for (unsigned i = 0; i < profile->takes; i++) {
        unsigned index = !i ? median : i <= median ? i - 1 : i;
        pysv_enrolled_utterance_t enrolled = pysv_profile_get_utterance(profile, index);
        add_utterance(context, average, history, frame_layer, &enrolled);
    }
    size_t rows_size = average->row_count * sizeof *average->rows;
    size_t speaker_rows_size = frame_layer ? rows_size : 0;
    int32_t comparison_count = pysv_max(profile->takes - 1, 1);
    pysv_writer_begin_summary(writer, PYSV_SUMMARY_HEADER_SIZE + rows_size + speaker_rows_size);
    pysv_write_u32(writer, (uint32_t)average->row_count);
    pysv_write_u32(writer, (uint32_t)(average->mean_cost_sum_q16 / comparison_count));
    pysv_write_u32(writer, (uint32_t)(average->worst_cost_sum_q16 / comparison_count));
    pysv_write_u32(writer, (uint32_t)(average->frame_cosine_sum_q16 / comparison_count));
    pysv_write(writer, pysv_phrase_average_embeddings(context, profile), sizeof(pysv_embedding_t));
    pysv_write(writer, average->rows, rows_size);
    pysv_write(writer, average->speaker_rows, speaker_rows_size);
    return PYSV_OK;
}
