#include "fixed.h"

#include "../generated/logarithm.h"
#include "../generated/square_root.h"

#if !PYSV_DSP && !PYSV_VECTORIZED
int pysv_find_msb(uint32_t x)
{
    int index = 0;
    PYSV_REPEAT(i, 4, if (x >> (16 >> i)) {
        x >>= 16 >> i;
        index += 16 >> i;
        PYSV_REGISTER_BARRIER(index);
    });
    return index + (int)(x >> 1);
}
#endif

int32_t pysv_log2_q16(uint32_t x)
{
    int32_t exponent = pysv_find_msb(x | 1);
    x <<= 31 - exponent;
    /* The six bits below the leading one select a table segment; the next sixteen interpolate. */
    const uint16_t *segment = log2_q16 + (x >> 25 & 63);
    uint32_t slope = (uint16_t)(segment[1] - segment[0]);
    return exponent * 65536 + segment[0] + (int32_t)((slope * (x >> 9 & 0xffff) + 0x8000) >> 16);
}

PYSV_COLD
uint32_t pysv_sqrt(uint32_t x)
{
    if (!x) {
        return 0;
    }
#if PYSV_THUMB1
    /* No divide instruction. The interpolated table is at most 20 too low, less for a small x. */
    int shift = 15 - (pysv_find_msb(x) >> 1);
    uint32_t normalized = x << 2 * shift;
    const uint16_t *segment = root_q16 + ((normalized >> 27) - 8);
    uint32_t increment = (uint32_t)(segment[1] - segment[0]) * (normalized >> 11 & 0xffff) >> 16;
    uint32_t root = (segment[0] + increment) >> shift;
    while (x - root * root > 2 * root) {
        root++;
    }
    return root;
#else
    /* Newton iterations from a power of two: 6% too high, then 0.2%, then at most 1. */
    int exponent = (pysv_find_msb(x) + 1) >> 1;
    uint32_t root = ((1u << exponent) + (x >> exponent)) / 2;
    root = (root + x / root) / 2;
    root = (root + x / root) / 2;
    return root - ((uint64_t)root * root > x);
#endif
}
