#include "method.h"

#include "../base/bytes.h"
#include "../generated/front_end.h"

PYSV_COLD PYSV_NOINLINE
pysv_span_t pysv_find_weights_record(const pysv_setup_t *setup, const char *tag)
{
    return pysv_records_find((pysv_span_t){setup->weights, setup->weights_size}, tag, 0);
}

PYSV_COLD
pysv_span_t pysv_find_method_record(const pysv_setup_t *setup, const char *prefix)
{
    unsigned id = setup->method->id;
    const char tag[4] = {prefix[0], prefix[1], (char)('0' + id / 10), (char)('0' + id % 10)};
    return pysv_find_weights_record(setup, tag);
}

PYSV_COLD
uint32_t pysv_read_weights_id(const pysv_setup_t *setup, pysv_id_kind_t kind)
{
    /* A file of release 0.1.0 has no such record, and its checksum is both ids. */
    pysv_span_t record = pysv_find_method_record(setup, "ID");
    const uint8_t *id =
        record.size == 8 ? record.data + 4 * kind : setup->weights + setup->weights_size - 4;
    return pysv_get_aligned_u32(id) ^ (uint32_t)PYSV_FRONT_END_ID;
}
