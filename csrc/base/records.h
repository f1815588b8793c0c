/* The container of profiles and weights: a magic, a format number, tagged records, a checksum. */
#ifndef PYSV_RECORDS_H
#define PYSV_RECORDS_H

#include "../include/pysv.h"

/* A tag and a length; also the size of the magic and the format number. */
#define PYSV_RECORD_HEADER_SIZE 8
#define PYSV_RECORD_TRAILER_SIZE 12 /* the last record, which holds the checksum */

/* cffi: begin */
typedef struct {
    const uint8_t *data;
    size_t size;
} pysv_span_t;
/* cffi: end */

/* Checks the magic, the format, the checksum, and that the records fill the file exactly. */
pysv_status_t pysv_records_check(pysv_span_t file, const char *magic);

/* Record number `index` among those with `tag` in a checked file, or {NULL, 0}. */
pysv_span_t pysv_records_find(pysv_span_t file, const char *tag, unsigned index);

#endif
