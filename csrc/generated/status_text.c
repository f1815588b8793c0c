/* Written by `python -m pysv.tables.generate`. Do not edit. */
#include "../include/pysv.h"

pysv_status_class_t pysv_get_status_class(pysv_status_t status)
{
    switch (status) {
    case PYSV_OK:
        return PYSV_CLASS_SUCCESS;
    case PYSV_SILENT:
    case PYSV_TOO_SHORT:
    case PYSV_TOO_LONG:
    case PYSV_NOT_SPEECH:
    case PYSV_TOO_MUCH_AUDIO:
    case PYSV_OTHER_BANDWIDTH:
    case PYSV_BROKEN_SIGNAL:
    case PYSV_WRONG_CLOCK:
        return PYSV_CLASS_AUDIO;
    case PYSV_OVERRUN:
        return PYSV_CLASS_STREAM;
    case PYSV_REPEATED_TAKE:
    case PYSV_TAKES_DISAGREE:
    case PYSV_LOW_MARGIN:
    case PYSV_SEVERAL_SPEAKERS:
    case PYSV_WORDS_ALIKE:
        return PYSV_CLASS_UTTERANCE;
    case PYSV_TOO_MANY_TAKES:
    case PYSV_NEEDS_MORE:
        return PYSV_CLASS_ENROLLMENT;
    case PYSV_WRITE_FAILED:
    case PYSV_NO_ROOM:
    case PYSV_FLASH_FAILED:
    case PYSV_OTHER_FLASH:
        return PYSV_CLASS_STORAGE;
    case PYSV_NOT_A_PROFILE:
    case PYSV_DAMAGED:
    case PYSV_NEWER_FORMAT:
    case PYSV_FLOAT_PROFILE:
    case PYSV_FIXED_PROFILE:
    case PYSV_OTHER_METHOD:
    case PYSV_OTHER_WEIGHTS:
    case PYSV_BAD_WEIGHTS:
    case PYSV_OLDER_FRONT_END:
    case PYSV_NOT_MIGRATABLE:
        return PYSV_CLASS_FILE;
    case PYSV_BAD_RATE:
    case PYSV_BAD_ARGUMENT:
    case PYSV_BAD_MEMORY:
    case PYSV_BAD_ORDER:
    case PYSV_BAD_FAR:
    case PYSV_UNSUPPORTED:
    case PYSV_SELFTEST_FAILED:
    case PYSV_NO_PROMPT:
    case PYSV_NO_FLASH:
    case PYSV_BAD_FLASH:
        return PYSV_CLASS_USAGE;
    case PYSV_LOCKED_OUT:
    case PYSV_NEEDS_SETUP:
    case PYSV_NO_SUCH_USER:
    case PYSV_PROMPT_EXPIRED:
        return PYSV_CLASS_ACCESS;
    }
    return PYSV_CLASS_USAGE;
}

const char *pysv_status_text(pysv_status_t status)
{
    switch (status) {
    case PYSV_OK: return "done";
    case PYSV_SILENT: return "no speech: the audio is silent or holds only a steady sound";
    case PYSV_TOO_SHORT: return "too little speech";
    case PYSV_TOO_LONG: return "a pass phrase may hold at most 4 s of speech";
    case PYSV_NOT_SPEECH: return "the sound is not speech";
    case PYSV_TOO_MUCH_AUDIO: return "the audio is longer than 4 hours";
    case PYSV_BAD_RATE: return "the sample rate is not 8, 16, 32, 44.1 or 48 kHz";
    case PYSV_OTHER_BANDWIDTH: return "only one of this audio and the enrollment is narrowband, like 8 kHz audio";
    case PYSV_OVERRUN: return "audio was lost because it arrived faster than it was processed";
    case PYSV_BROKEN_SIGNAL: return "the samples are swapped, doubled or wrapped around: pysv check names the fault";
    case PYSV_WRONG_CLOCK: return "the speech is at twice or half its natural speed: the sample rate is wrong";
    case PYSV_REPEATED_TAKE: return "this take and an earlier one hold the same recording, or the same played prompt";
    case PYSV_TAKES_DISAGREE: return "this take disagrees with the others: another person, or other words";
    case PYSV_TOO_MANY_TAKES: return "a profile holds at most 10 takes of a phrase, or 200 of free speech";
    case PYSV_NEEDS_MORE: return "the enrollment needs more speech or more takes";
    case PYSV_WRITE_FAILED: return "the profile could not be written";
    case PYSV_NO_ROOM: return "there is no room for the profile";
    case PYSV_LOW_MARGIN: return "the score is too near the threshold to adapt the profile";
    case PYSV_SEVERAL_SPEAKERS: return "the recording holds more than one speaker";
    case PYSV_WORDS_ALIKE: return "this word is too like another in the list: choose ten distinct words";
    case PYSV_NOT_A_PROFILE: return "not a pysv profile";
    case PYSV_DAMAGED: return "the profile is damaged or cut short";
    case PYSV_NEWER_FORMAT: return "the file was made by a newer version of pysv";
    case PYSV_FLOAT_PROFILE: return "the profile was made by the float engine, which alone can use it";
    case PYSV_FIXED_PROFILE: return "the profile was made by the fixed-point core, not the float engine";
    case PYSV_OTHER_METHOD: return "the profile was made with another method or other options";
    case PYSV_OTHER_WEIGHTS: return "the profile was made with weights that are not available";
    case PYSV_BAD_WEIGHTS: return "the weights are damaged, or are for another method";
    case PYSV_OLDER_FRONT_END: return "the profile was made with an earlier front end: enroll again";
    case PYSV_NOT_MIGRATABLE: return "only a profile of the method phrase can be rebuilt for other weights: enroll again";
    case PYSV_BAD_ARGUMENT: return "an argument or option is out of range";
    case PYSV_BAD_MEMORY: return "memory is too small or not 4-byte aligned";
    case PYSV_BAD_ORDER: return "the calls came in the wrong order";
    case PYSV_BAD_FAR: return "the calibration does not reach that false accept rate";
    case PYSV_UNSUPPORTED: return "this method cannot do that";
    case PYSV_SELFTEST_FAILED: return "this build does not compute the same bits as the desktop";
    case PYSV_NO_PROMPT: return "the method challenge needs a prompt";
    case PYSV_LOCKED_OUT: return "locked after too many failed attempts";
    case PYSV_NEEDS_SETUP: return "the board is not in set-up mode";
    case PYSV_NO_SUCH_USER: return "no such user is enrolled";
    case PYSV_FLASH_FAILED: return "the flash could not be programmed or erased";
    case PYSV_OTHER_FLASH: return "the store was made with another flash size, page or program unit";
    case PYSV_NO_FLASH: return "no flash region: flash.bytes, flash.size, flash.program or flash.erase is 0";
    case PYSV_BAD_FLASH: return "flash.page must be a power of two from 1024 to 262144, flash.unit one from 4 to 512, and flash.size at least 4 whole pages (3 if they exceed 32 kB)";
    case PYSV_PROMPT_EXPIRED: return "the prompt has expired";
    }
    return "unknown status";
}
