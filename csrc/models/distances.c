#include "distances.h"

#include "../base/bytes.h"
#include "../base/fixed.h"
#include "codebook.h"
#include "dtw.h"

#define WIDTH PYSV_PAPER_WIDTH

static pysv_nearest_t find_nearest_centroid(const int8_t *row, pysv_sequence_t codebook)
{
    return pysv_find_nearest(row, codebook.rows, codebook.count, WIDTH);
}

static uint32_t compute_mean_q8(uint32_t sum_q4, size_t count)
{
    uint32_t divisor = (uint32_t)count;
    return sum_q4 / divisor * 16 + sum_q4 % divisor * 16 / divisor;
}

uint32_t pysv_compute_vq_distance_q8(pysv_sequence_t codebook, pysv_sequence_t frames,
                                     void *scratch)
{
    uint32_t sum_q4 = 0; /* under 2^16 roots, each below 2^14 */
    (void)scratch;
    for (size_t i = 0; i < frames.count; i++) {
        sum_q4 += pysv_sqrt(find_nearest_centroid(frames.rows + i * WIDTH, codebook).distance << 8);
    }
    return compute_mean_q8(sum_q4, frames.count);
}

uint32_t pysv_compute_centroid_spacing_q8(pysv_sequence_t codebook)
{
    uint32_t sum_q4 = 0;
    for (size_t i = 0; codebook.count > 1 && i < codebook.count; i++) {
        sum_q4 += pysv_sqrt(find_nearest_centroid(codebook.rows + i * WIDTH, codebook).second << 8);
    }
    return compute_mean_q8(sum_q4, codebook.count);
}

/* The reference lies along the row of cells, so it alone sets the scratch. */
static pysv_dtw_alignment_t make_alignment(pysv_sequence_t reference, pysv_sequence_t probe)
{
    return (pysv_dtw_alignment_t){.a = probe.rows,
                                  .b = reference.rows,
                                  .a_count = probe.count,
                                  .b_count = reference.count,
                                  .width = WIDTH,
                                  .euclidean = true};
}

size_t pysv_get_dtw_distance_scratch_size(size_t count)
{
    pysv_sequence_t longest = {NULL, count ? count : 1};
    pysv_dtw_alignment_t alignment = make_alignment(longest, longest);
    return pysv_get_dtw_scratch_size(&alignment);
}

uint32_t pysv_compute_dtw_distance_q8(pysv_sequence_t reference, pysv_sequence_t probe,
                                      void *scratch)
{
    pysv_dtw_alignment_t alignment = make_alignment(reference, probe);
    return compute_mean_q8(pysv_run_dtw(&alignment, scratch).total, reference.count + probe.count);
}

size_t pysv_get_vq_dtw_distance_scratch_size(size_t count)
{
    return count * WIDTH + pysv_get_dtw_distance_scratch_size(count);
}

uint32_t pysv_compute_vq_dtw_distance_q8(pysv_sequence_t reference, pysv_sequence_t probe,
                                         void *scratch)
{
    int8_t *rows = scratch;
    for (size_t i = 0; i < reference.count; i++) {
        size_t index = find_nearest_centroid(reference.rows + i * WIDTH, probe).index;
        pysv_copy(rows + i * WIDTH, probe.rows + index * WIDTH, WIDTH);
    }
    pysv_sequence_t reordered = {rows, reference.count};
    return pysv_compute_dtw_distance_q8(reference, reordered, rows + reference.count * WIDTH);
}
