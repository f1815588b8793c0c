#include "link.h"

enum { END = 0xc0, ESCAPE = 0xdb, ESCAPED_END = 0xdc, ESCAPED_ESCAPE = 0xdd };
enum {
    HEADER_SIZE = 4,
    CRC_SIZE = 4,
    MAX_FRAME_SIZE = HEADER_SIZE + LINK_MAX_BODY_SIZE + CRC_SIZE,
    INVALID_SIZE
};

/* The CRC-32 of any message followed by its own CRC-32. */
#define CRC_RESIDUE 0x2144df1cu

static void send_escaped(const void *data, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        uint8_t byte = ((const uint8_t *)data)[i];
        if (byte == END || byte == ESCAPE) {
            board_write(ESCAPE);
            byte = byte == END ? ESCAPED_END : ESCAPED_ESCAPE;
        }
        board_write(byte);
    }
}

static void send_frame(const frame_t *frame)
{
    uint32_t crc = pysv_crc32(0, frame, HEADER_SIZE + frame->size);
    board_write(END);
    send_escaped(frame, HEADER_SIZE + frame->size);
    send_escaped(&crc, CRC_SIZE);
    board_write(END);
}

static bool finish_frame(link_t *link)
{
    frame_t *request = &link->request;
    size_t size = link->received_size;
    link->received_size = 0;
    if (size < HEADER_SIZE + CRC_SIZE || size == INVALID_SIZE || request->is_reply) {
        return false;
    }
    request->size = size - HEADER_SIZE - CRC_SIZE;
    uint32_t crc = pysv_crc32(0, request, size - CRC_SIZE);
    if (pysv_crc32(crc, request->body.bytes + request->size, CRC_SIZE) != CRC_RESIDUE) {
        return false;
    }
    if (link->has_reply && request->sequence == link->reply.sequence && crc == link->request_crc) {
        send_frame(&link->reply);
        return false;
    }
    link->request_crc = crc;
    link->reply.size = 0;
    return true;
}

bool link_receive(link_t *link)
{
    /* Bounded, so that continuous line noise cannot starve the lock. */
    for (unsigned i = 0; i < 2 * MAX_FRAME_SIZE + 2; i++) {
        int byte = board_read();
        if (byte < 0) {
            break;
        }
        bool escaped = link->escaped;
        link->escaped = byte == ESCAPE;
        if (byte == END) {
            if (finish_frame(link)) {
                return true;
            }
        } else if (link->received_size >= MAX_FRAME_SIZE ||
                   (escaped && byte != ESCAPED_END && byte != ESCAPED_ESCAPE)) {
            link->received_size = INVALID_SIZE;
        } else if (byte != ESCAPE) {
            byte = !escaped ? byte : byte == ESCAPED_END ? END : ESCAPE;
            ((uint8_t *)&link->request)[link->received_size++] = (uint8_t)byte;
        }
    }
    return false;
}

void link_reply(link_t *link, pysv_status_t status)
{
    link->reply.sequence = link->request.sequence;
    link->reply.code = (uint8_t)status;
    link->reply.is_reply = link->has_reply = true;
    send_frame(&link->reply);
}
