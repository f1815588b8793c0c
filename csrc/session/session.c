/* Lays a session out in the caller's memory. */
#include "session.h"

#include "../base/bytes.h"
#include "../frontend/mel.h"
#include "../generated/fusion.h"

/* With PYSV_POISON_GAPS, AddressSanitizer reports an access that overruns a region. */
#ifdef PYSV_POISON_GAPS
#include <sanitizer/asan_interface.h>
#define GAP_SIZE 1024
#else
#define GAP_SIZE 0
#endif

enum { SESSION, STATE, SCRATCH, FRAME, ROWS, FRAME_INFOS, REGION_COUNT };

typedef struct {
    pysv_memory_requirements_t requirements;
    size_t offsets[REGION_COUNT + 1]; /* the last is the end of the regions */
} layout_t;

PYSV_COLD
static pysv_status_t compute_layout(const pysv_setup_t *setup, layout_t *layout)
{
    if (!setup || !setup->method) {
        return PYSV_BAD_ARGUMENT;
    }
    pysv_status_t status =
        pysv_records_check((pysv_span_t){setup->weights, setup->weights_size}, "PSVW");
    if (status) {
        return status == PYSV_NEWER_FORMAT || status == PYSV_BAD_MEMORY ? status : PYSV_BAD_WEIGHTS;
    }
    pysv_memory_requirements_t *requirements = &layout->requirements;
    pysv_zero(layout, sizeof *layout);
    requirements->block_frames = PYSV_BLOCK_FRAMES;
    status = setup->method->get_requirements(setup, requirements);
    if (setup->method->compare) { /* For pysv_get_feature_buffer; 3 bytes keep it aligned. */
        requirements->scratch_size += 3 + PYSV_FUSION_FEATURE_COUNT * sizeof(int32_t);
    }
    if (requirements->scratch_size < PYSV_MEL_SCRATCH) {
        requirements->scratch_size = PYSV_MEL_SCRATCH;
    }
    const size_t sizes[REGION_COUNT] = {sizeof(pysv_t),
                                        requirements->state_size,
                                        requirements->scratch_size,
                                        PYSV_FRAME * sizeof(int16_t),
                                        requirements->block_frames * requirements->width,
                                        requirements->block_frames * sizeof(pysv_frame_info_t)};
    for (size_t region = 0; region < REGION_COUNT; region++) {
        layout->offsets[region + 1] =
            layout->offsets[region] + pysv_round_up(sizes[region], 8) + GAP_SIZE;
    }
    return status;
}

/* It includes 4 bytes to reach an 8-byte boundary. */
static size_t get_total_size(const layout_t *layout) { return layout->offsets[REGION_COUNT] + 4; }

static void poison_gaps(uint8_t *base, const layout_t *layout)
{
#ifdef PYSV_POISON_GAPS
    ASAN_UNPOISON_MEMORY_REGION(base, layout->offsets[REGION_COUNT]); /* an earlier session's */
    for (size_t region = 0; region < REGION_COUNT; region++) {
        ASAN_POISON_MEMORY_REGION(base + layout->offsets[region + 1] - GAP_SIZE, GAP_SIZE);
    }
#else
    (void)base, (void)layout;
#endif
}

PYSV_COLD
size_t pysv_work_size(const pysv_setup_t *setup)
{
    layout_t layout;
    return compute_layout(setup, &layout) ? 0 : get_total_size(&layout);
}

PYSV_COLD
pysv_status_t pysv_init(pysv_t **session, const pysv_setup_t *setup, void *work, size_t work_size)
{
    layout_t layout;
    *session = NULL;
    pysv_status_t status = compute_layout(setup, &layout);
    if (status) {
        return status;
    }
    if (!work || (uintptr_t)work % 4 || work_size < get_total_size(&layout)) {
        return PYSV_BAD_MEMORY;
    }
    uint8_t *base = (uint8_t *)work + (uintptr_t)work % 8;
    poison_gaps(base, &layout);
    pysv_t *sv = (void *)base;
    pysv_context_t *context = &sv->context;
    pysv_frame_selection_t *selection = &sv->capture.selection;
    pysv_zero(sv, sizeof *sv);
    pysv_copy(&context->setup, setup, sizeof *setup);
    pysv_copy(&context->requirements, &layout.requirements, sizeof layout.requirements);
    context->state = base + layout.offsets[STATE];
    context->scratch = base + layout.offsets[SCRATCH];
    pysv_zero(context->state, layout.requirements.state_size);
    sv->capture.frame = (void *)(base + layout.offsets[FRAME]);
    selection->rows = (void *)(base + layout.offsets[ROWS]);
    selection->frame_infos = (void *)(base + layout.offsets[FRAME_INFOS]);
    selection->width = (uint16_t)layout.requirements.width;
    selection->capacity = (uint16_t)layout.requirements.block_frames;
    sv->utterance_status = sv->writer.status = PYSV_BAD_ORDER;
    *session = sv;
    return PYSV_OK;
}

bool pysv_is_text_dependent(const pysv_t *sv)
{
    return sv->context.setup.method->is_text_dependent;
}
