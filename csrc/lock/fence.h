/* PYSV_MEMORY_FENCE() is a full memory barrier, for the compiler and for other cores. A build may
 * define it, for example as CMSIS's __DMB(). */
#ifndef PYSV_FENCE_H
#define PYSV_FENCE_H

#if defined(PYSV_MEMORY_FENCE)

#elif defined(__GNUC__)
#define PYSV_MEMORY_FENCE() __atomic_thread_fence(__ATOMIC_SEQ_CST)

#elif defined(_MSC_VER)
/* An interlocked operation is a full barrier on every architecture that MSVC supports. */
long _InterlockedOr(long volatile *value, long mask);
#pragma intrinsic(_InterlockedOr)
#define PYSV_MEMORY_FENCE()                                                                        \
    do {                                                                                           \
        volatile long fence_target = 0;                                                            \
        (void)_InterlockedOr(&fence_target, 0);                                                    \
    } while (0)

#elif defined(__ICCARM__)
#include <intrinsics.h>
#define PYSV_MEMORY_FENCE() __DMB()

#elif defined(__CC_ARM)
#define PYSV_MEMORY_FENCE() __dmb(0xF)

#elif __STDC_VERSION__ >= 201112L && !defined(__STDC_NO_ATOMICS__)
#include <stdatomic.h>
#define PYSV_MEMORY_FENCE() atomic_thread_fence(memory_order_seq_cst)

#else
/* Plain C99 has no hardware barrier. A call through a volatile pointer is opaque to the compiler,
 * which orders the accesses for an interrupt on the same core, but not for a second core. */
static void do_nothing(void) {}
#define PYSV_MEMORY_FENCE()                                                                        \
    do {                                                                                           \
        void (*volatile barrier)(void) = do_nothing;                                               \
        barrier();                                                                                 \
    } while (0)
#endif

#endif
