/* Subsequence matching of a template against a stream of spotter rows. Each template row i is
 * matched with exactly one stream row t, in order, and a match may start anywhere:
 *     D[i] = d(i, t) + min(H[i - 1] at t - 1, D[i - 1] + repeat cost)
 *     H[i] = min(D[i], H[i] at t - 1 + skip cost)
 * A tie goes to the first term. d is 1 - cosine in Q8. Skipping a stream row costs a fraction of d
 * if it is speech, and almost nothing if it is not. */
#ifndef PYSV_MATCHER_H
#define PYSV_MATCHER_H

#include "../generated/matcher.h"
#include "spotter.h"

/* cffi: begin */
typedef struct {
    const pysv_unit_row_t *rows;
    size_t row_count; /* 1 to PYSV_MATCHER_MAX_ROWS */
} pysv_match_template_t;

/* H for each template row. */
typedef struct {
    uint16_t costs_q8[PYSV_MATCHER_MAX_ROWS];
} pysv_match_column_t;

/* Which term each minimum chose: two bits for each template row. */
typedef struct {
    uint8_t bits[PYSV_MATCHER_MAX_ROWS / 4];
} pysv_match_decisions_t;

/* Forgets all partial matches. */
void pysv_matcher_reset(pysv_match_column_t *column);

/* Takes one stream row. Returns the mean cost, in Q12, of the best match that ends with it.
 * `decisions` may be NULL. */
uint32_t pysv_matcher_advance(const pysv_match_template_t *phrase, const pysv_unit_row_t *row,
                              pysv_match_column_t *column, pysv_match_decisions_t *decisions);

/* Writes the index of the stream row for each template row, on the best match that ends with row
 * `last`. decisions[t] is from stream row t, and the column was reset before row 0. */
void pysv_matcher_trace_path(const pysv_match_decisions_t *decisions, size_t row_count, size_t last,
                             uint8_t *path);

/* Writes the match features of a path, in Q16: all but the two that describe the enrollment. */
void pysv_matcher_describe_path(const pysv_match_template_t *phrase, const pysv_unit_row_t *rows,
                                const uint8_t *path, int32_t *features_q16);
/* cffi: end */

#endif
