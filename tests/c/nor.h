/* A strict mock of NOR flash. It aborts if a unit is programmed twice, or before its page has been
 * completely erased. An interrupted operation leaves marginal cells, which are drawn again at each
 * power-up. Ranges that would fault on the modeled part are poisoned, so ASan reports any read. */
#ifndef NOR_H
#define NOR_H

#include <sanitizer/asan_interface.h>
#include <setjmp.h>

#include "check.h"

#define NOR_MAX_PAGES 128
#define NOR_MAX_PAGE (128 * 1024)
#define NOR_MAX_SIZE (6 * NOR_MAX_PAGE)

typedef struct {
    const char *name;
    size_t page, unit;
    bool has_ecc;          /* a torn unit may fault when read; `unit` is at least 8, for ASan */
    bool faults_if_erased; /* an erased unit faults when read */
    bool is_encrypted;     /* an erased unit decrypts to pseudo-random bytes */
    bool erases_to_zero;
} nor_part_t;

static const nor_part_t nor_parts[] = {
    {"1 kB pages, 4-byte units", 1024, 4, false, false, false, false},
    {"1 kB pages, 256-byte units", 1024, 256, false, false, false, false},
    {"4 kB pages, 4-byte units", 4096, 4, false, false, false, false},
    {"4 kB pages, 256-byte units", 4096, 256, false, false, false, false},
    {"STM32L4", 2048, 8, .has_ecc = true},
    {"STM32U5", 8192, 16, .has_ecc = true},
    {"STM32L0", 1024, 4, .erases_to_zero = true},
    {"LPC55", 1024, 512, .has_ecc = true, .faults_if_erased = true},
    {"ESP32, encrypted", 4096, 16, .is_encrypted = true},
    {"STM32F4", 131072, 4, false, false, false, false},
    {"STM32H7", 131072, 32, .has_ecc = true},
};

typedef struct {
    nor_part_t part;
    size_t size;
    long operations_until_fault; /* each is one unit or one erase; negative for never */
    jmp_buf *power_cut_target;   /* if NULL, a fault makes the callback return false */
    size_t worn_start, worn_end; /* these cells never change, and the callbacks report success */
    bool is_read_only;           /* any operation aborts */
    long operation_count;
    unsigned erase_counts[NOR_MAX_PAGES];
    size_t torn_offset, torn_size;
    bool is_torn_erase;
    /* The arrays come last: nor_copy copies only their used parts. */
    uint8_t torn_before[NOR_MAX_PAGE], torn_after[NOR_MAX_PAGE];
    uint8_t unit_flags[NOR_MAX_SIZE / 4];
    union {
        uint64_t alignment;
        uint8_t bytes[NOR_MAX_SIZE];
    } cells; /* as the processor reads them */
} nor_t;

enum { NOR_PROGRAMMABLE = 1, NOR_READS_ERASED = 2, NOR_FAULTS = 4 };

static inline void nor_set_flags(nor_t *nor, size_t offset, size_t size, int flags)
{
    flags |= flags & NOR_READS_ERASED && nor->part.faults_if_erased ? NOR_FAULTS : 0;
    memset(nor->unit_flags + offset / nor->part.unit, flags, size / nor->part.unit);
    if (flags & NOR_FAULTS) {
        ASAN_POISON_MEMORY_REGION(nor->cells.bytes + offset, size);
    } else {
        ASAN_UNPOISON_MEMORY_REGION(nor->cells.bytes + offset, size);
    }
}

/* What an erased page at `offset` reads as. */
static inline void nor_fill_erased(const nor_t *nor, size_t offset, uint8_t *bytes)
{
    memset(bytes, nor->part.erases_to_zero ? 0x00 : 0xFF, nor->part.page);
    for (size_t i = 0; nor->part.is_encrypted && i < nor->part.page; i++) {
        bytes[i] = (uint8_t)((offset + i) * 2654435761u >> 11);
    }
}

/* Draws how far the interrupted operation appears to have progressed. */
static inline void nor_power_up(nor_t *nor)
{
    enum { NO_BITS, ALL_BITS, PREFIX, SUFFIX, RANDOM_BITS, ALL_BUT_ONE_BIT, ONE_BIT, MODE_COUNT };
    const size_t size = nor->torn_size, unit = nor->part.unit;
    if (!size) {
        return;
    }
    const unsigned mode = draw_random(MODE_COUNT);
    const size_t edge = draw_random(size);
    uint8_t *cells = nor->cells.bytes + nor->torn_offset;
    ASAN_UNPOISON_MEMORY_REGION(cells, size);
    /* `cells` is `torn_after` in [start, end) and `torn_before` elsewhere. */
    size_t start = mode == SUFFIX ? edge : 0;
    size_t end = mode == PREFIX ? edge : mode == NO_BITS || mode == ONE_BIT ? 0 : size;
    memcpy(cells, nor->torn_before, size);
    memcpy(cells + start, nor->torn_after + start, end - start);
    /* Bit-level damage is confined to the first 2 kB of a page, which keeps large pages quick. */
    for (size_t i = 0; mode == RANDOM_BITS && i < size && i < 2048; i++) {
        cells[i] ^= (uint8_t)((nor->torn_before[i] ^ nor->torn_after[i]) & draw_random(256));
    }
    if (mode == ONE_BIT || mode == ALL_BUT_ONE_BIT) {
        cells[edge] ^= (uint8_t)((nor->torn_before[edge] ^ nor->torn_after[edge]) & 1u << edge % 8);
    }
    bool reads_erased = mode == (nor->is_torn_erase ? ALL_BITS : NO_BITS);
    nor_set_flags(nor, nor->torn_offset, size, reads_erased ? NOR_READS_ERASED : 0);
    if (nor->part.has_ecc && mode > ALL_BITS) {
        bool faults_everywhere = mode == RANDOM_BITS;
        nor_set_flags(nor, nor->torn_offset + (faults_everywhere ? 0 : edge / unit * unit),
                      faults_everywhere ? size : unit, NOR_FAULTS);
    }
}

/* Programs one unit from `data`, or erases one page if `data` is NULL. */
static inline bool nor_run_operation(nor_t *nor, size_t offset, const uint8_t *data)
{
    const size_t size = data ? nor->part.unit : nor->part.page;
    const bool is_faulty = nor->operations_until_fault-- == 0;
    uint8_t *cells = nor->cells.bytes + offset;
    CHECK(!nor->is_read_only);
    nor->operation_count++;
    if (nor->torn_offset - offset < size) {
        nor->torn_size = 0;
    }
    if (!is_faulty && nor->worn_start <= offset && offset < nor->worn_end) {
        for (size_t i = 0; !data && i < size; i += nor->part.unit) {
            nor->unit_flags[(offset + i) / nor->part.unit] |= NOR_PROGRAMMABLE;
        }
        return true;
    }
    ASAN_UNPOISON_MEMORY_REGION(cells, size);
    if (data) {
        memcpy(is_faulty ? nor->torn_after : cells, data, size);
    } else {
        nor_fill_erased(nor, offset, is_faulty ? nor->torn_after : cells);
    }
    if (!is_faulty) {
        nor_set_flags(nor, offset, size, data ? 0 : NOR_PROGRAMMABLE | NOR_READS_ERASED);
        return true;
    }
    nor->torn_offset = offset;
    nor->torn_size = size;
    nor->is_torn_erase = !data;
    memcpy(nor->torn_before, cells, size);
    nor_power_up(nor);
    if (nor->power_cut_target) {
        longjmp(*nor->power_cut_target, 1);
    }
    return false;
}

static inline bool nor_program(void *context, size_t offset, const uint8_t *data, size_t size)
{
    nor_t *nor = context;
    const size_t page = nor->part.page, unit = nor->part.unit;
    CHECK(size && (size <= 256 || size == unit) && size % unit == 0 && offset % unit == 0);
    CHECK(offset + size <= nor->size && offset / page == (offset + size - 1) / page);
    CHECK((uintptr_t)data % 4 == 0 && (uintptr_t)data - (uintptr_t)nor >= sizeof *nor);
    for (size_t i = 0; i < size; i += unit) {
        CHECK(nor->unit_flags[(offset + i) / unit] & NOR_PROGRAMMABLE);
        if (!nor_run_operation(nor, offset + i, data + i)) {
            return false;
        }
    }
    return true;
}

static inline bool nor_erase(void *context, size_t offset)
{
    nor_t *nor = context;
    CHECK(offset % nor->part.page == 0 && offset < nor->size);
    nor->erase_counts[offset / nor->part.page]++;
    return nor_run_operation(nor, offset, NULL);
}

/* Whether every unit of the range has `flag` in the state `expected`. */
__attribute__((no_sanitize("address", "undefined"))) static inline bool
nor_match_flag(const nor_t *nor, size_t offset, size_t size, int flag, bool expected)
{
    CHECK(size && offset + size <= nor->size);
    size_t i = offset / nor->part.unit, last = (offset + size - 1) / nor->part.unit;
    while (i <= last && !(nor->unit_flags[i] & flag) != expected) {
        i++;
    }
    return i > last;
}

static inline bool nor_is_erased(void *context, size_t offset, size_t size)
{
    return nor_match_flag(context, offset, size, NOR_READS_ERASED, true);
}

static inline bool nor_is_readable(void *context, size_t offset, size_t size)
{
    return nor_match_flag(context, offset, size, NOR_FAULTS, false);
}

/* The flash reads as erased, but is not known to be fully erased, so it is not programmable. */
static inline pysv_flash_t nor_init(nor_t *nor, size_t page_count, nor_part_t part)
{
    CHECK(page_count <= NOR_MAX_PAGES && page_count * part.page <= NOR_MAX_SIZE);
    memset(nor, 0, offsetof(nor_t, torn_before));
    nor->part = part;
    nor->size = page_count * part.page;
    nor->operations_until_fault = -1;
    ASAN_UNPOISON_MEMORY_REGION(nor->cells.bytes, nor->size);
    ASAN_POISON_MEMORY_REGION(nor->cells.bytes + nor->size, NOR_MAX_SIZE - nor->size);
    for (size_t offset = 0; offset < nor->size; offset += part.page) {
        nor_fill_erased(nor, offset, nor->cells.bytes + offset);
    }
    nor_set_flags(nor, 0, nor->size, NOR_READS_ERASED);
    /* The positional initializer of release 0.1, which must keep compiling. */
    pysv_flash_t flash = {nor->cells.bytes, nor->size, .page = part.page, .unit = part.unit,
                          nor_program,      nor_erase, nor};
    flash.is_erased = part.faults_if_erased || part.is_encrypted ? nor_is_erased : NULL;
    flash.is_readable = part.has_ecc ? nor_is_readable : NULL;
    flash.erases_to_zero = part.erases_to_zero;
    return flash;
}

/* Flash without ECC or encryption. */
static inline pysv_flash_t nor_init_plain(nor_t *nor, size_t page_count, size_t page, size_t unit)
{
    return nor_init(nor, page_count, (nor_part_t){.page = page, .unit = unit});
}

static inline void nor_poison_faulting_units(nor_t *nor)
{
    for (size_t i = 0; nor->part.has_ecc && i < nor->size / nor->part.unit; i++) {
        if (nor->unit_flags[i] & NOR_FAULTS) {
            ASAN_POISON_MEMORY_REGION(nor->cells.bytes + i * nor->part.unit, nor->part.unit);
        }
    }
}

/* Saves or restores the state of the flash. */
static inline void nor_copy(nor_t *destination, nor_t *source)
{
    ASAN_UNPOISON_MEMORY_REGION(source->cells.bytes, source->size);
    ASAN_UNPOISON_MEMORY_REGION(destination->cells.bytes, source->size);
    memcpy(destination, source, offsetof(nor_t, torn_before));
    memcpy(destination->torn_before, source->torn_before, source->torn_size);
    memcpy(destination->torn_after, source->torn_after, source->torn_size);
    memcpy(destination->unit_flags, source->unit_flags, source->size / source->part.unit);
    memcpy(destination->cells.bytes, source->cells.bytes, source->size);
    nor_poison_faulting_units(source);
    nor_poison_faulting_units(destination);
}

#endif
