/* A profile sink that writes to RAM. */
#include "../base/bytes.h"
#include "../include/pysv.h"

static bool append_to_buffer(void *context, const uint8_t *data, size_t size)
{
    pysv_buffer_t *buffer = context;
    if (size > buffer->capacity - buffer->size) {
        return false;
    }
    pysv_copy(buffer->bytes + buffer->size, data, size);
    buffer->size += size;
    return true;
}

pysv_sink_t pysv_buffer_sink(pysv_buffer_t *buffer, void *memory, size_t capacity)
{
    *buffer = (pysv_buffer_t){memory, 0, capacity};
    return (pysv_sink_t){append_to_buffer, buffer, memory, capacity, 0};
}
