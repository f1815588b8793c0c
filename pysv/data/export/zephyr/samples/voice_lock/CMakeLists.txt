cmake_minimum_required(VERSION 3.28)
list(APPEND EXTRA_ZEPHYR_MODULES ${CMAKE_CURRENT_SOURCE_DIR}/../..)
find_package(Zephyr REQUIRED HINTS $ENV{ZEPHYR_BASE})
project(voice_lock)

target_sources(app PRIVATE src/main.c src/lock_app.c)
