#include "profile_writer.h"

#include "../base/bytes.h"
#include "../base/compiler.h"
#include "../generated/params.h"

PYSV_COLD
void pysv_write(pysv_profile_writer_t *writer, const void *data, size_t size)
{
    if (writer->status || !size) {
        return;
    }
    if (size > writer->sink.capacity - writer->size) {
        writer->status = PYSV_NO_ROOM;
    } else if (!writer->sink.write(writer->sink.context, data, size)) {
        writer->status = PYSV_WRITE_FAILED;
    } else {
        writer->crc = pysv_crc32(writer->crc, data, size);
        writer->size += size;
    }
}

PYSV_COLD
void pysv_write_u32(pysv_profile_writer_t *writer, uint32_t value)
{
    uint8_t bytes[4];
    pysv_put_u32(bytes, value);
    pysv_write(writer, bytes, 4);
}

PYSV_COLD
void pysv_writer_begin_record(pysv_profile_writer_t *writer, const char *tag, size_t size)
{
    pysv_write(writer, "\0\0\0", (0 - writer->size) % 4);
    pysv_write(writer, tag, 4);
    pysv_write_u32(writer, (uint32_t)size);
}

PYSV_COLD
void pysv_writer_open(pysv_profile_writer_t *writer, const pysv_sink_t *sink, uint8_t method_id,
                      const pysv_options_t *options, uint32_t extractor_id)
{
    pysv_copy(&writer->sink, sink, sizeof *sink);
    writer->written.bytes = sink->bytes;
    pysv_writer_begin_record(writer, "PSVP", PYSV_FORMAT); /* the magic has a record's layout */
    pysv_writer_begin_record(writer, "HEAD", PYSV_HEAD_SIZE);
    pysv_write_u32(writer, method_id | PYSV_FRONT_END << 8 | (uint32_t)options->features << 24);
    pysv_write_u32(writer, options->rule);
    pysv_write_u32(writer, options->size | (uint32_t)options->probe_size << 16);
    pysv_write_u32(writer, options->max_frames);
    pysv_write_u32(writer, options->seed);
    pysv_write_u32(writer, extractor_id);
}

PYSV_COLD
void pysv_writer_begin_utterance(pysv_profile_writer_t *writer, const pysv_quality_t *quality,
                                 uint32_t fingerprint, size_t size)
{
    pysv_writer_begin_record(writer, "TAKE", PYSV_UTTERANCE_HEADER_SIZE + size);
    pysv_write_u32(writer, quality->frames);
    pysv_write_u32(writer, quality->level_db | (uint32_t)quality->snr_db << 8 |
                               (uint32_t)quality->treble_db << 16 |
                               (uint32_t)writer->is_adapted << 24);
    pysv_write_u32(writer, fingerprint);
}

/* The padding makes flash program the record. The read-back catches a sink that lost it, which
 * would corrupt every later search of the records. */
PYSV_COLD
pysv_status_t pysv_writer_end_utterance(pysv_profile_writer_t *writer, uint32_t frame_count)
{
    size_t block_size = writer->sink.block_size == 512 ? 512 : PYSV_PROFILE_BLOCK;
    size_t padding =
        (0 - pysv_round_up(writer->size, 4) - PYSV_RECORD_HEADER_SIZE) & (block_size - 1);
    pysv_writer_begin_record(writer, "PAD ", padding);
    for (; padding; padding -= 4) {
        pysv_write_u32(writer, 0);
    }
    size_t start = writer->written.size;
    if (!writer->status && pysv_crc32(writer->written_crc, writer->sink.bytes + start,
                                      writer->size - start) != writer->crc) {
        writer->status = PYSV_WRITE_FAILED;
    }
    if (!writer->status) {
        writer->written.size = writer->size;
        writer->written.takes++;
        writer->written_crc = writer->crc;
        writer->frame_count += frame_count;
    }
    return writer->status;
}

PYSV_COLD
pysv_status_t pysv_writer_copy_utterance(pysv_profile_writer_t *writer,
                                         const pysv_profile_t *source, unsigned index)
{
    pysv_enrolled_utterance_t utterance = pysv_profile_get_utterance(source, index);
    size_t size = PYSV_UTTERANCE_HEADER_SIZE + utterance.data.size;
    pysv_writer_begin_record(writer, "TAKE", size);
    pysv_write(writer, utterance.data.data - PYSV_UTTERANCE_HEADER_SIZE, size);
    return pysv_writer_end_utterance(writer, utterance.quality.frames);
}

PYSV_COLD
pysv_status_t pysv_writer_close(pysv_profile_writer_t *writer, size_t *size)
{
    pysv_writer_begin_record(writer, "END ", 4);
    pysv_write_u32(writer, writer->crc);
    pysv_status_t status = writer->status;
    *size = status ? 0 : writer->size;
    writer->status = PYSV_BAD_ORDER;
    return status;
}
