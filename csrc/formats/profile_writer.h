/* Writes a profile front to back through the caller's sink. The first failure is kept in `status`,
 * and every later write does nothing. */
#ifndef PYSV_PROFILE_WRITER_H
#define PYSV_PROFILE_WRITER_H

#include "profile.h"

typedef struct {
    pysv_sink_t sink;
    pysv_profile_t written;    /* the complete utterances so far, readable in place */
    size_t size;               /* bytes given to the sink */
    uint32_t crc, written_crc; /* of those bytes, and of `written` */
    uint32_t frame_count;      /* in `written` */
    pysv_status_t status;      /* PYSV_OK only while a profile is open and no write has failed */
    bool is_adapted;           /* the flag that pysv_writer_begin_utterance writes */
} pysv_profile_writer_t;

/* Writes the HEAD record. The caller has zeroed the writer and checked the sink. */
void pysv_writer_open(pysv_profile_writer_t *writer, const pysv_sink_t *sink, uint8_t method_id,
                      const pysv_options_t *options, uint32_t extractor_id);

/* Starts a record that the next `size` bytes given to pysv_write fill. */
void pysv_writer_begin_record(pysv_profile_writer_t *writer, const char *tag, size_t size);
void pysv_write(pysv_profile_writer_t *writer, const void *data, size_t size);
void pysv_write_u32(pysv_profile_writer_t *writer, uint32_t value);

/* Starts a TAKE record, whose next `size` bytes are the method's. */
void pysv_writer_begin_utterance(pysv_profile_writer_t *writer, const pysv_quality_t *quality,
                                 uint32_t fingerprint, size_t size);

/* Pads that record to a block, reads it back, and appends it to writer->written. */
pysv_status_t pysv_writer_end_utterance(pysv_profile_writer_t *writer, uint32_t frame_count);

/* Appends another profile's TAKE record unchanged. */
pysv_status_t pysv_writer_copy_utterance(pysv_profile_writer_t *writer,
                                         const pysv_profile_t *source, unsigned index);

static inline void pysv_writer_begin_summary(pysv_profile_writer_t *writer, size_t size)
{
    pysv_writer_begin_record(writer, "SUMM", size);
}

/* Writes the checksum. *size becomes the profile's size, or 0 after a failure. */
pysv_status_t pysv_writer_close(pysv_profile_writer_t *writer, size_t *size);

#endif
