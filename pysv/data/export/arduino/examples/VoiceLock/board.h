// What the sketch needs of a board. For another board, copy the nearest of the three board files.
#pragma once
#include <Arduino.h>

#include "lock_app.h"

// Both buttons connect their pin to ground. The lock pin is high while unlocked.
extern const int board_lock_pin, board_setup_pin, board_talk_pin;

// The bytes of flash to use for the store, on a board where the sketch can choose.
extern size_t board_store_size;

// Tells the user how to provide the flash region, if it is missing.
extern const char board_flash_hint[];

// Fills in config->mic and config->flash. If the flash region is missing, config->flash stays zero.
void board_describe(pysv_lock_config_t *config);

// A board file also defines lock_app_get_random: see lock_app.h.

// From now on, every block of samples goes to pysv_lock_feed(&voice_lock, ...).
bool board_start_microphone();
