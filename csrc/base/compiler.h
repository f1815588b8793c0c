/* Compiler extensions and instruction-set detection for the kernels. None changes a result.
 * Defining PYSV_PLAIN disables them all and leaves standard C99. */
#ifndef PYSV_COMPILER_H
#define PYSV_COMPILER_H

#include <stdint.h>

#if defined(__GNUC__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && !defined(PYSV_PLAIN)
#define PYSV_GNU 1
#define PYSV_INLINE static inline __attribute__((always_inline))
#define PYSV_NOINLINE __attribute__((noinline))
#define PYSV_ALIGNED __attribute__((aligned(4)))

/* Four aligned bytes of any type, in one load. */
typedef int32_t __attribute__((may_alias)) pysv_word_t;
PYSV_INLINE int32_t pysv_load_word(const void *address) { return *(const pysv_word_t *)address; }
#else
#define PYSV_GNU 0
#define PYSV_INLINE static inline
#define PYSV_NOINLINE
#define PYSV_ALIGNED
#endif

/* MSVC has the C99 keyword only with /std:c11 or later. */
#ifdef _MSC_VER
#define PYSV_RESTRICT __restrict
#else
#define PYSV_RESTRICT restrict
#endif

/* A 64-bit host, whose compiler auto-vectorizes plain loops. */
#if PYSV_GNU && __SIZEOF_POINTER__ == 8
#define PYSV_VECTORIZED 1
#else
#define PYSV_VECTORIZED 0
#endif

/* Dual 16-bit multiply-accumulates: Cortex-M4, M7, M33, M55 and M85. */
#if PYSV_GNU && defined(__ARM_FEATURE_SIMD32) && !PYSV_VECTORIZED
#define PYSV_DSP 1
#else
#define PYSV_DSP 0
#endif

/* The 128-bit M-profile vector extension (MVE): Cortex-M55 and M85. Only its integer part is used,
 * by the files that include <arm_mve.h>. */
#if PYSV_DSP && defined(__ARM_FEATURE_MVE)
#define PYSV_HELIUM 1
#else
#define PYSV_HELIUM 0
#endif

/* Eight general registers and no 64-bit product: Cortex-M0, M0+ and M23. */
#if PYSV_GNU && defined(__thumb__) && !defined(__thumb2__)
#define PYSV_THUMB1 1
#else
#define PYSV_THUMB1 0
#endif

/* Targets where one word load and an unpack are cheaper than two halfword loads. */
#define PYSV_PACKED (PYSV_DSP || PYSV_THUMB1 || PYSV_VECTORIZED)

/* PYSV_REPEAT(i, count, statements) runs the statements for i = 0 to count - 1. On a
 * microcontroller the preprocessor unrolls them, so the speed depends on no pragma or optimization
 * level. `count` expands to a literal 1, 2, 3, 4, 6, 8, 10 or 16. Do not use break or continue.
 *
 * PYSV_REGISTER_BARRIER hides a variable's value from the optimizer, so that it stays in one
 * register and is not recomputed from an index or a constant. */
#if PYSV_GNU && !PYSV_VECTORIZED
#define PYSV_REPEAT(i, count, ...) PYSV_REPEAT_LITERAL(i, count, __VA_ARGS__)
#define PYSV_REPEAT_LITERAL(i, count, ...) do { PYSV_REPEAT_##count(i, 0, __VA_ARGS__) } while (0)
#define PYSV_REPEAT_1(i, n, ...) { enum { i = n }; __VA_ARGS__; }
#define PYSV_REPEAT_2(i, n, ...) \
    PYSV_REPEAT_1(i, n, __VA_ARGS__) PYSV_REPEAT_1(i, n + 1, __VA_ARGS__)
#define PYSV_REPEAT_3(i, n, ...) \
    PYSV_REPEAT_2(i, n, __VA_ARGS__) PYSV_REPEAT_1(i, n + 2, __VA_ARGS__)
#define PYSV_REPEAT_4(i, n, ...) \
    PYSV_REPEAT_2(i, n, __VA_ARGS__) PYSV_REPEAT_2(i, n + 2, __VA_ARGS__)
#define PYSV_REPEAT_6(i, n, ...) \
    PYSV_REPEAT_4(i, n, __VA_ARGS__) PYSV_REPEAT_2(i, n + 4, __VA_ARGS__)
#define PYSV_REPEAT_8(i, n, ...) \
    PYSV_REPEAT_4(i, n, __VA_ARGS__) PYSV_REPEAT_4(i, n + 4, __VA_ARGS__)
#define PYSV_REPEAT_10(i, n, ...) \
    PYSV_REPEAT_8(i, n, __VA_ARGS__) PYSV_REPEAT_2(i, n + 8, __VA_ARGS__)
#define PYSV_REPEAT_16(i, n, ...) \
    PYSV_REPEAT_8(i, n, __VA_ARGS__) PYSV_REPEAT_8(i, n + 8, __VA_ARGS__)
#define PYSV_REGISTER_BARRIER(variable) __asm__ volatile("" : "+r"(variable))
#else
#define PYSV_REPEAT(i, count, ...) for (int i = 0; i < (count); i++) { __VA_ARGS__; } (void)0
#define PYSV_REGISTER_BARRIER(variable) (void)0
#endif

/* Stops a host compiler from reassociating `variable` into a loop-carried dependency chain. */
#if PYSV_VECTORIZED
#define PYSV_ASSOCIATION_BARRIER(variable) __asm__("" : "+r"(variable))
#else
#define PYSV_ASSOCIATION_BARRIER(variable) (void)0
#endif

/* Marks a function that takes little time, to be optimized for size on a microcontroller. */
#if PYSV_GNU && defined(__clang__) && !PYSV_VECTORIZED
#define PYSV_COLD __attribute__((minsize))
#else
#define PYSV_COLD
#endif

/* Marks the hot functions. A build may define it, to place them in RAM or to compile them for
 * several instruction sets. */
#ifndef PYSV_HOT
#define PYSV_HOT
#endif

#endif
