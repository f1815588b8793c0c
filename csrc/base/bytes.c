#include "bytes.h"

#include "../generated/crc.h"
#include "compiler.h"

void pysv_copy(void *destination, const void *source, size_t size)
{
    uint8_t *out = destination;
    const uint8_t *in = source;
#if PYSV_GNU
    if (((uintptr_t)out | (uintptr_t)in) % 4 == 0 && size >= 16) {
        const uint8_t *block_end = in + (size & ~(size_t)15);
        size %= 16;
        do {
            int32_t words[4];
            PYSV_REPEAT(i, 4, words[i] = pysv_load_word(in + 4 * i));
            PYSV_REPEAT(i, 4, ((pysv_word_t *)(void *)out)[i] = words[i]);
            in += 16;
            out += 16;
            PYSV_REGISTER_BARRIER(in);
        } while (in != block_end);
    }
#endif
    for (size_t i = 0; i < size; i++) {
        out[i] = in[i];
        PYSV_REGISTER_BARRIER(i);
    }
}

void pysv_zero(void *destination, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        ((uint8_t *)destination)[i] = 0;
    }
}

uint32_t pysv_crc32(uint32_t crc, const void *data, size_t size)
{
    crc = ~crc;
    for (size_t i = 0; i < size; i++) {
        crc ^= ((const uint8_t *)data)[i];
        crc = crc >> 4 ^ crc_of_nibble[crc & 15];
        crc = crc >> 4 ^ crc_of_nibble[crc & 15];
    }
    return ~crc;
}
