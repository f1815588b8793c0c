cmake_minimum_required(VERSION 3.13)
project(pysv VERSION @VERSION@ LANGUAGES C)

add_library(pysv STATIC
    @SOURCES@
)
add_library(pysv::pysv ALIAS pysv)
target_include_directories(pysv PUBLIC src)
target_compile_features(pysv PUBLIC c_std_99)
if(CMAKE_C_COMPILER_ID MATCHES "GNU|Clang")
    # Link with --gc-sections to drop the functions that are not called.
    target_compile_options(pysv PRIVATE -ffunction-sections -fdata-sections)
    # The published costs assume -O2. It is the default only if no build type or level was chosen.
    if(NOT CMAKE_C_FLAGS MATCHES "(^| )-O")
        target_compile_options(pysv PRIVATE $<$<CONFIG:>:-O2>)
    endif()
endif()

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR AND NOT CMAKE_CROSSCOMPILING)
    add_executable(example example.c)
    target_link_libraries(example PRIVATE pysv::pysv)
endif()
