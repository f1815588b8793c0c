/* The radix-4 passes of fft.c in Thumb-1 assembly. Only fft.c includes this file.
 *
 * Compilers leave the high registers unused and spill instead. This loop keeps the twiddle factors
 * there, takes about two thirds of the cycles, and serves all four passes. */

/* Multiplies the point in `im` by (wr, wi), to `re` and `im`. `t` and `u` are temporaries. */
#define MULTIPLY_POINT(re, im, t, u, wr, wi)                                           \
    "sxth " t ", " im "\n\tasrs " im ", " im ", #16\n\t"                               \
    "mov " re ", " wr "\n\tmuls " re ", " t ", " re "\n\t"                             \
    "mov " u ", " wi "\n\tmuls " t ", " u ", " t "\n\tmuls " u ", " im ", " u "\n\t"   \
    "subs " re ", " re ", " u "\n\t"                                                   \
    "mov " u ", " wr "\n\tmuls " im ", " u ", " im "\n\tadds " im ", " im ", " t "\n\t"

/* Pops y, then stores the high halves of x + y and x - y. */
#define STORE_SUM_AND_DIFFERENCE(x, sum_address, difference_address)             \
    "pop {r6}\n\t"                                                               \
    "adds r7, " x ", r6\n\tlsrs r7, r7, #16\n\tstrh r7, " sum_address "\n\t"     \
    "subs r7, " x ", r6\n\tlsrs r7, r7, #16\n\tstrh r7, " difference_address "\n\t"

#define UNPACK_TWIDDLE(word, wr, wi) \
    "sxth r7, " word "\n\tmov " wr ", r7\n\tasrs r7, " word ", #16\n\tmov " wi ", r7\n\t"

/* Each block of 4 * stride values has its own three twiddle factors, and `scale` multiplies the
 * first point. If `twiddles` is NULL, `scale` multiplies every point. */
PYSV_HOT PYSV_NOINLINE static void run_pass(int16_t *x, int stride, int32_t scale,
                                            const int16_t *twiddles)
{
    register int16_t *points __asm__("r0") = x;
    register int stride_bytes __asm__("r1") = 2 * stride;
    register int32_t first_factor __asm__("r2") = scale;
    register const int16_t *factors __asm__("r3") = twiddles;
    register int16_t *end __asm__("r4") = x + PYSV_FRAME;
    /* The stack holds the block's end, scale, twiddles and end, at offsets 0, 4, 8 and 12. It also
     * saves r7, because a frame pointer cannot be listed as clobbered. */
    __asm__ volatile(
        ".syntax unified\n\t"
        "push {r1-r4, r7}\n\t"
        "mov r8, r2\n\tmov r10, r2\n\tmov r12, r2\n\t"
        "mov r9, r3\n\tmov r11, r3\n\tmov lr, r3\n"
        "1:\n\t" /* for each block */
        "adds r2, r0, r1\n\tstr r2, [sp]\n\t"
        "ldr r3, [sp, #8]\n\tcmp r3, #0\n\tbeq 2f\n\t"
        "ldmia r3!, {r4-r6}\n\tstr r3, [sp, #8]\n\t"
        UNPACK_TWIDDLE("r4", "r8", "r9")
        UNPACK_TWIDDLE("r5", "r10", "r11")
        UNPACK_TWIDDLE("r6", "r12", "lr")
        "\n2:\n\t" /* for each butterfly, on the points a, b, c and d */
        "ldr r4, [r0, r1]\n\t" MULTIPLY_POINT("r2", "r4", "r3", "r5", "r8", "r9")
        "lsls r3, r1, #1\n\tadds r3, r3, r1\n\t"
        "ldr r7, [r0, r3]\n\t" MULTIPLY_POINT("r6", "r7", "r3", "r5", "r12", "lr")
        /* Push the real and imaginary parts of b + d, then the imaginary and real of b - d. */
        "adds r3, r4, r7\n\tsubs r4, r4, r7\n\tsubs r5, r2, r6\n\tadds r2, r2, r6\n\t"
        "push {r2-r5}\n\t"
        "lsls r3, r1, #1\n\t"
        "ldr r7, [r0, r3]\n\t" MULTIPLY_POINT("r6", "r7", "r3", "r5", "r10", "r11")
        "ldr r3, [r0]\n\tsxth r2, r3\n\tasrs r3, r3, #16\n\t"
        "ldr r4, [sp, #20]\n\tmuls r2, r4, r2\n\tmuls r3, r4, r3\n\t"
        "movs r4, #128\n\tlsls r4, r4, #8\n\tadds r2, r2, r4\n\tadds r3, r3, r4\n\t"
        /* (r2, r3) = a + c and (r4, r5) = a - c. */
        "subs r4, r2, r6\n\tadds r2, r2, r6\n\tsubs r5, r3, r7\n\tadds r3, r3, r7\n\t"
        STORE_SUM_AND_DIFFERENCE("r2", "[r0]", "[r0, r1]")
        "adds r2, r0, r1\n\t"
        STORE_SUM_AND_DIFFERENCE("r3", "[r0, #2]", "[r2, #2]")
        "adds r2, r2, r1\n\tadds r3, r2, r1\n\t"
        STORE_SUM_AND_DIFFERENCE("r4", "[r2]", "[r3]")
        STORE_SUM_AND_DIFFERENCE("r5", "[r3, #2]", "[r2, #2]")
        "adds r0, #4\n\tldr r2, [sp]\n\tcmp r0, r2\n\tbne 2b\n\t"
        "adds r0, r3, #4\n\tldr r2, [sp, #12]\n\tcmp r0, r2\n\tbne 1b\n\t"
        "pop {r1-r4, r7}"
        : "+l"(points), "+l"(stride_bytes), "+l"(first_factor), "+l"(factors), "+l"(end)
        :
        : "r5", "r6", "r8", "r9", "r10", "r11", "r12", "lr", "cc", "memory");
}

PYSV_INLINE void run_first_pass(int16_t *x, int32_t gain_q16) { run_pass(x, 128, gain_q16, NULL); }
