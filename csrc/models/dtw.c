#include "dtw.h"

#include "../base/fixed.h"
#include "../base/gemm_packing.h"

#define BATCH PYSV_PACKED_BATCH
#define INFINITE_COST (UINT32_MAX - (1u << 23)) /* two more distances do not wrap it */

/* One row of the matrix, from column `first` up to `end`. */
typedef struct {
    size_t first, end;
} span_t;

/* Each row overlaps or touches the one before, so a path always exists. */
static span_t get_band_span(const pysv_dtw_alignment_t *alignment, size_t row)
{
    size_t n = alignment->a_count, m = alignment->b_count, band = alignment->band;
    if (!band) {
        return (span_t){0, m};
    }
    size_t first = row * m / n, end = ((row + 1) * m + n - 1) / n + band;
    return (span_t){first > band ? first - band : 0, end < m ? end : m};
}

static size_t get_max_span_width(const pysv_dtw_alignment_t *alignment)
{
    size_t cells = alignment->b_count / alignment->a_count + 2 + 2 * alignment->band;
    return alignment->band && cells < alignment->b_count ? cells : alignment->b_count;
}

/* A batch of distances, then one row of cells. A cell is its g, then with `window_prior` its
 * window: the running mean (low half) and that mean's peak (high). */
size_t pysv_get_dtw_scratch_size(const pysv_dtw_alignment_t *alignment)
{
    return 4 * BATCH + get_max_span_width(alignment) * (alignment->window_prior ? 8 : 4);
}

typedef struct {
    uint32_t g, window;
} cell_t;

/* Updates `count` cells: reads the row above at `above`, and writes to `out`, which is never past
 * it. ends[0] is the cell up and to the left, and ends[1] that to the left. */
PYSV_NOINLINE static void update_cells(const uint32_t *distances, size_t count,
                                       const uint32_t *above, uint32_t *out, cell_t *ends)
{
    uint32_t diagonal = ends[0].g, left = ends[1].g;
    const uint32_t *end = distances + count;
    do {
        uint32_t distance = *distances++, up = *above++;
        diagonal += distance;
        diagonal = diagonal < up ? diagonal : up;
        PYSV_ASSOCIATION_BARRIER(diagonal);
        *out++ = left = (diagonal < left ? diagonal : left) + distance;
        diagonal = up;
        PYSV_REGISTER_BARRIER(distances);
    } while (distances != end);
    ends[0].g = diagonal;
    ends[1].g = left;
}

/* The same, and each cell inherits the window of its predecessor. */
PYSV_NOINLINE static void update_cells_with_window(const uint32_t *distances, size_t count,
                                                   const uint32_t *above, uint32_t *out,
                                                   cell_t *ends)
{
    cell_t diagonal = ends[0], left = ends[1];
    const uint32_t *end = distances + count;
    do {
        uint32_t distance = *distances++;
        cell_t up = {above[0], above[1]};
        left.window = up.g <= left.g ? up.window : left.window;
        left.g = up.g <= left.g ? up.g : left.g;
        diagonal.g += distance;
        bool is_diagonal = diagonal.g <= left.g;
        uint32_t window = is_diagonal ? diagonal.window : left.window;
        left.g = (is_diagonal ? diagonal.g : left.g) + distance;
        int32_t mean = (int32_t)(window & 0xffff), peak = (int32_t)(window >> 16);
        mean += ((int32_t)(distance < 0xffff ? distance : 0xffff) - mean) >> (5 - is_diagonal);
        left.window = (uint32_t)mean | (uint32_t)pysv_max(mean, peak) << 16;
        out[0] = left.g;
        out[1] = left.window;
        diagonal = up;
        above += 2;
        out += 2;
        PYSV_REGISTER_BARRIER(distances);
    } while (distances != end);
    ends[0] = diagonal;
    ends[1] = left;
}

pysv_dtw_cost_t pysv_run_dtw_rows(const pysv_dtw_alignment_t *alignment, size_t first_row,
                                  size_t end_row, void *scratch)
{
    uint32_t *distances = scratch, *cells = distances + BATCH;
    size_t cell_size = alignment->window_prior ? 2 : 1;
    span_t previous_span = first_row ? get_band_span(alignment, first_row - 1) : (span_t){0, 0};
    cell_t ends[2] = {{0, 0}, {INFINITE_COST, 0}};
    pysv_packed_rows_t b;
    pysv_pack_rows(&b, alignment->b, alignment->b_count, alignment->width);
    for (size_t row = first_row; row < end_row; row++) {
        const int8_t *a = alignment->read_next_a ? alignment->read_next_a(alignment->source)
                                                 : alignment->a + row * alignment->width;
        span_t span = get_band_span(alignment, row);
        ends[0] = (cell_t){row ? INFINITE_COST : 0, alignment->window_prior};
        ends[1].g = INFINITE_COST;
        if (span.first > previous_span.first) {
            const uint32_t *diagonal = cells + (span.first - 1 - previous_span.first) * cell_size;
            ends[0] = (cell_t){diagonal[0], diagonal[cell_size - 1]};
        }
        for (size_t column = span.first, count; column < span.end; column += count) {
            bool has_cell_above = column < previous_span.end;
            count = (has_cell_above ? previous_span.end : span.end) - column;
            count = count < BATCH ? count : BATCH;
            pysv_compute_packed_distances(&b, a, column, count, distances);
            for (size_t i = 0; alignment->euclidean && i < count; i++) {
                distances[i] = pysv_sqrt(distances[i] << 8);
            }
            uint32_t *out = cells + (column - span.first) * cell_size;
            for (size_t i = 0; !has_cell_above && i < count * cell_size; i++) {
                out[i] = INFINITE_COST;
            }
            const uint32_t *above =
                has_cell_above ? cells + (column - previous_span.first) * cell_size : out;
            if (alignment->window_prior) {
                update_cells_with_window(distances, count, above, out, ends);
            } else {
                update_cells(distances, count, above, out, ends);
            }
        }
        previous_span = span;
    }
    return (pysv_dtw_cost_t){ends[1].g, alignment->window_prior ? ends[1].window >> 16 : 0};
}

pysv_dtw_cost_t pysv_run_dtw(const pysv_dtw_alignment_t *alignment, void *scratch)
{
    return pysv_run_dtw_rows(alignment, 0, alignment->a_count, scratch);
}
