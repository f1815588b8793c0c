/* pysv as a MicroPython module. */
#include <string.h>

#include "py/binary.h"
#include "py/objarray.h"
#include "py/runtime.h"
#include "pysv.h"

#define MAX_GAIN 8
#define CHUNK_SAMPLES 64

typedef struct {
    mp_obj_base_t base;
    void *work; /* referenced here so that the garbage collector keeps it */
    pysv_t *sv;
    pysv_buffer_t profile_buffer;
    pysv_result_t result;
    uint8_t sample_size, gain; /* from begin(): bytes per sample, and steps of 6 dB */
} verifier_t;

static mp_obj_t check_status(pysv_status_t status)
{
    if (status != PYSV_OK) {
        const char *text = pysv_status_text(status);
        mp_raise_type_arg(&mp_type_ValueError, mp_obj_new_str(text, strlen(text)));
    }
    return mp_const_none;
}

static verifier_t *get_verifier(mp_obj_t self)
{
    return MP_OBJ_TO_PTR(self);
}

static const pysv_setup_t *find_setup(const char *name)
{
    for (size_t i = 0; i < PYSV_EXPORTED_COUNT; i++) {
        if (!strcmp(name, pysv_exported[i].name)) {
            return pysv_exported[i].setup;
        }
    }
    mp_raise_ValueError(MP_ERROR_TEXT("that method was not exported"));
}

static mp_obj_t make_new(const mp_obj_type_t *type, size_t n_args, size_t n_kw,
                         const mp_obj_t *args)
{
    mp_arg_check_num(n_args, n_kw, 0, 1, false);
    const pysv_setup_t *setup = n_args ? find_setup(mp_obj_str_get_str(args[0])) : &PYSV_SETUP;
    verifier_t *self = mp_obj_malloc(verifier_t, type);
    size_t size = pysv_work_size(setup);
    self->work = m_malloc(size);
    self->profile_buffer = (pysv_buffer_t){0};
    self->result = (pysv_result_t){0};
    self->sample_size = 2;
    self->gain = 0;
    check_status(pysv_init(&self->sv, setup, self->work, size));
    return MP_OBJ_FROM_PTR(self);
}

/* begin(rate_hz, bits=16, gain=0). `bits` is machine.I2S's: 16 or 32. */
static mp_obj_t verifier_begin(size_t n_args, const mp_obj_t *args, mp_map_t *keywords)
{
    enum { ARG_rate_hz, ARG_bits, ARG_gain };
    static const mp_arg_t parameters[] = {
        {MP_QSTR_rate_hz, MP_ARG_REQUIRED | MP_ARG_INT, {.u_int = 0}},
        {MP_QSTR_bits, MP_ARG_INT, {.u_int = 16}},
        {MP_QSTR_gain, MP_ARG_INT, {.u_int = 0}},
    };
    mp_arg_val_t values[MP_ARRAY_SIZE(parameters)];
    mp_arg_parse_all(n_args - 1, args + 1, keywords, MP_ARRAY_SIZE(parameters), parameters, values);
    mp_int_t bits = values[ARG_bits].u_int, gain = values[ARG_gain].u_int;
    if ((bits != 16 && bits != 32) || gain < 0 || gain > MAX_GAIN) {
        mp_raise_ValueError(MP_ERROR_TEXT("bits must be 16 or 32, and gain 0 to 8"));
    }
    verifier_t *self = get_verifier(args[0]);
    self->sample_size = (uint8_t)(bits / 8);
    self->gain = (uint8_t)gain;
    return check_status(pysv_begin(self->sv, (uint32_t)values[ARG_rate_hz].u_int));
}
static MP_DEFINE_CONST_FUN_OBJ_KW(begin_obj, 1, verifier_begin);

/* Bytes per sample: an array's own, or for raw bytes the one given to begin(). 0 if unsupported. */
static size_t get_sample_size(const verifier_t *self, int typecode)
{
    if (typecode == 'B' || typecode == BYTEARRAY_TYPECODE) {
        return self->sample_size;
    }
    bool is_signed_integer = typecode == 'h' || typecode == 'i' || typecode == 'l';
    size_t size = is_signed_integer ? mp_binary_get_size('@', (char)typecode, NULL) : 0;
    return size <= 4 ? size : 0;
}

/* Keeps the top 16 bits of a sample after `gain` steps of 6 dB, with saturation. */
static int16_t read_sample(const void *samples, size_t index, size_t sample_size, unsigned gain)
{
    int32_t value = sample_size == 2 ? ((const int16_t *)samples)[index] * (1 << gain)
                                     : ((const int32_t *)samples)[index] >> (16 - gain);
    return (int16_t)MAX(INT16_MIN, MIN(value, INT16_MAX));
}

/* A refusal is raised by end(), so that the caller can go on polling paused(). */
static mp_obj_t verifier_push(mp_obj_t self_in, mp_obj_t block)
{
    verifier_t *self = get_verifier(self_in);
    mp_buffer_info_t buffer;
    mp_get_buffer_raise(block, &buffer, MP_BUFFER_READ);
    size_t sample_size = get_sample_size(self, buffer.typecode);
    if (!sample_size || (buffer.len | (uintptr_t)buffer.buf) % sample_size) {
        mp_raise_ValueError(MP_ERROR_TEXT("expected whole, aligned, signed 16- or 32-bit samples"));
    }
    size_t sample_count = buffer.len / sample_size;
    for (size_t start = 0; start < sample_count; start += CHUNK_SAMPLES) {
        int16_t chunk[CHUNK_SAMPLES];
        size_t count = MIN(sample_count - start, CHUNK_SAMPLES);
        for (size_t i = 0; i < count; i++) {
            chunk[i] = read_sample(buffer.buf, start + i, sample_size, self->gain);
        }
        (void)pysv_push(self->sv, chunk, count);
    }
    return mp_const_none;
}
static MP_DEFINE_CONST_FUN_OBJ_2(push_obj, verifier_push);

static mp_obj_t verifier_paused(mp_obj_t self)
{
    return mp_obj_new_bool(pysv_activity(get_verifier(self)->sv) == PYSV_PAUSED);
}
static MP_DEFINE_CONST_FUN_OBJ_1(paused_obj, verifier_paused);

static mp_obj_t verifier_end(mp_obj_t self)
{
    return check_status(pysv_end(get_verifier(self)->sv));
}
static MP_DEFINE_CONST_FUN_OBJ_1(end_obj, verifier_end);

/* Returns a plain bool: a result object would always be true in `if verifier.verify(profile)`. */
static mp_obj_t verifier_verify(mp_obj_t self, mp_obj_t data)
{
    pysv_result_t *result = &get_verifier(self)->result;
    mp_buffer_info_t bytes;
    pysv_profile_t profile;
    *result = (pysv_result_t){0};
    mp_get_buffer_raise(data, &bytes, MP_BUFFER_READ);
    check_status(pysv_profile_open(&profile, bytes.buf, bytes.len));
    check_status(pysv_verify(get_verifier(self)->sv, &profile, &pysv_exported_policy, result));
    return mp_obj_new_bool(result->accepted);
}
static MP_DEFINE_CONST_FUN_OBJ_2(verify_obj, verifier_verify);

static mp_obj_t verifier_score_q16(mp_obj_t self)
{
    return mp_obj_new_int(get_verifier(self)->result.score_q16);
}
static MP_DEFINE_CONST_FUN_OBJ_1(score_q16_obj, verifier_score_q16);

static mp_obj_t verifier_enroll_begin(size_t n_args, const mp_obj_t *args)
{
    verifier_t *self = get_verifier(args[0]);
    uint8_t utterance_count = n_args > 1 ? (uint8_t)mp_obj_get_int(args[1]) : 3;
    size_t size = pysv_profile_limit(self->sv, utterance_count);
    pysv_sink_t sink = pysv_buffer_sink(&self->profile_buffer, m_malloc(size), size);
    return check_status(pysv_enroll_begin(self->sv, &sink, NULL));
}
static MP_DEFINE_CONST_FUN_OBJ_VAR_BETWEEN(enroll_begin_obj, 1, 2, verifier_enroll_begin);

static mp_obj_t verifier_enroll_take(mp_obj_t self)
{
    check_status(pysv_enroll_take(get_verifier(self)->sv));
    return MP_OBJ_NEW_SMALL_INT(pysv_enroll_percent(get_verifier(self)->sv));
}
static MP_DEFINE_CONST_FUN_OBJ_1(enroll_take_obj, verifier_enroll_take);

static mp_obj_t verifier_enroll_finish(mp_obj_t self)
{
    size_t size;
    check_status(pysv_enroll_finish(get_verifier(self)->sv, NULL, &size));
    return mp_obj_new_bytes(get_verifier(self)->profile_buffer.bytes, size);
}
static MP_DEFINE_CONST_FUN_OBJ_1(enroll_finish_obj, verifier_enroll_finish);

static const mp_rom_map_elem_t verifier_table[] = {
    {MP_ROM_QSTR(MP_QSTR_begin), MP_ROM_PTR(&begin_obj)},
    {MP_ROM_QSTR(MP_QSTR_push), MP_ROM_PTR(&push_obj)},
    {MP_ROM_QSTR(MP_QSTR_paused), MP_ROM_PTR(&paused_obj)},
    {MP_ROM_QSTR(MP_QSTR_end), MP_ROM_PTR(&end_obj)},
    {MP_ROM_QSTR(MP_QSTR_verify), MP_ROM_PTR(&verify_obj)},
    {MP_ROM_QSTR(MP_QSTR_score_q16), MP_ROM_PTR(&score_q16_obj)},
    {MP_ROM_QSTR(MP_QSTR_enroll_begin), MP_ROM_PTR(&enroll_begin_obj)},
    {MP_ROM_QSTR(MP_QSTR_enroll_take), MP_ROM_PTR(&enroll_take_obj)},
    {MP_ROM_QSTR(MP_QSTR_enroll_finish), MP_ROM_PTR(&enroll_finish_obj)},
};
static MP_DEFINE_CONST_DICT(verifier_dict, verifier_table);
static MP_DEFINE_CONST_OBJ_TYPE(verifier_type, MP_QSTR_Verifier, MP_TYPE_FLAG_NONE, make_new,
                                make_new, locals_dict, &verifier_dict);

static mp_obj_t run_selftest(void)
{
    uint8_t *memory = m_new(uint8_t, PYSV_SELFTEST_SIZE);
    pysv_status_t status = pysv_selftest_in(memory, PYSV_SELFTEST_SIZE);
    m_del(uint8_t, memory, PYSV_SELFTEST_SIZE);
    return check_status(status);
}
static MP_DEFINE_CONST_FUN_OBJ_0(selftest_obj, run_selftest);

static mp_obj_t get_exported_profile(void)
{
#ifdef PYSV_EXPORTED_PROFILE_SIZE
    return mp_obj_new_memoryview('B', PYSV_EXPORTED_PROFILE_SIZE, (void *)pysv_exported_profile);
#else
    return check_status(PYSV_NO_SUCH_USER);
#endif
}
static MP_DEFINE_CONST_FUN_OBJ_0(profile_obj, get_exported_profile);

static const mp_rom_map_elem_t module_table[] = {
    {MP_ROM_QSTR(MP_QSTR___name__), MP_ROM_QSTR(MP_QSTR_pysv)},
    {MP_ROM_QSTR(MP_QSTR_Verifier), MP_ROM_PTR(&verifier_type)},
    {MP_ROM_QSTR(MP_QSTR_selftest), MP_ROM_PTR(&selftest_obj)},
    {MP_ROM_QSTR(MP_QSTR_profile), MP_ROM_PTR(&profile_obj)},
};
static MP_DEFINE_CONST_DICT(module_dict, module_table);

const mp_obj_module_t pysv_module = {{&mp_type_module}, (mp_obj_dict_t *)&module_dict};
MP_REGISTER_MODULE(MP_QSTR_pysv, pysv_module);
