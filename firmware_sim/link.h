/* Frames on the serial port: a header, a body and a CRC-32, in SLIP (RFC 1055). Words are
 * little-endian, like every target. docs/reference/protocol.md has the details. */
#ifndef LINK_H
#define LINK_H

#include "board.h"

#define LINK_MAX_BODY_SIZE 512 /* bytes, at most */

typedef struct {
    uint16_t sequence;
    uint8_t code; /* a command, or in a reply a pysv_status_t */
    uint8_t is_reply;
    union {
        uint8_t bytes[LINK_MAX_BODY_SIZE + 4]; /* with room for the CRC */
        int16_t samples[LINK_MAX_BODY_SIZE / 2];
        uint32_t words[LINK_MAX_BODY_SIZE / 4];
    } body;
    size_t size; /* of the body; not sent */
} frame_t;

typedef struct {
    frame_t request, reply;
    size_t received_size; /* bytes of the request so far */
    bool escaped, has_reply;
    uint32_t request_crc; /* of the request that `reply` answers */
} link_t;

/* Reads the available bytes. True if they complete a new request, which link_reply must answer.
 * Corrupt frames are dropped. For a retransmitted request, the last reply is sent again. */
bool link_receive(link_t *link);

/* Sends link->reply, whose body and size the caller has filled in. */
void link_reply(link_t *link, pysv_status_t status);

#endif
