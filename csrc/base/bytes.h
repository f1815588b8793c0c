/* Memory copies and little-endian fields, at any alignment and without the C library. */
#ifndef PYSV_BYTES_H
#define PYSV_BYTES_H

#include "../include/pysv.h"
#include "compiler.h"

/* Copies in ascending order, so the ranges may overlap if destination < source. */
void pysv_copy(void *destination, const void *source, size_t size);
void pysv_zero(void *destination, size_t size);

static inline uint16_t pysv_get_u16(const uint8_t *bytes)
{
    return (uint16_t)(bytes[0] | (unsigned)bytes[1] << 8);
}

static inline uint32_t pysv_get_u32(const uint8_t *bytes)
{
    return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

static inline int16_t pysv_get_i16(const uint8_t *bytes) { return (int16_t)pysv_get_u16(bytes); }
static inline int32_t pysv_get_i32(const uint8_t *bytes) { return (int32_t)pysv_get_u32(bytes); }

static inline void pysv_put_u16(uint8_t *bytes, uint16_t value)
{
    bytes[0] = (uint8_t)value;
    bytes[1] = (uint8_t)(value >> 8);
}

static inline void pysv_put_u32(uint8_t *bytes, uint32_t value)
{
    pysv_put_u16(bytes, (uint16_t)value);
    pysv_put_u16(bytes + 2, (uint16_t)(value >> 16));
}

/* `multiple` is a power of two. */
static inline size_t pysv_round_up(size_t size, size_t multiple)
{
    return (size + multiple - 1) & ~(multiple - 1);
}

/* As pysv_get_u32, where `bytes` is 4-byte aligned. */
static inline uint32_t pysv_get_aligned_u32(const uint8_t *bytes)
{
#if PYSV_GNU
    return (uint32_t)pysv_load_word(bytes);
#else
    return pysv_get_u32(bytes);
#endif
}

#endif
