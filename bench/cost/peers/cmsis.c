/* CMSIS-DSP, as one translation unit so that the compiler may inline across its files. */
#include "BasicMathFunctions/BasicMathFunctions.c"
#include "CommonTables/CommonTables.c"
#include "ComplexMathFunctions/ComplexMathFunctions.c"
#include "DistanceFunctions/arm_dtw_distance_f32.c"
#include "DistanceFunctions/arm_euclidean_distance_f32.c"
#include "FastMathFunctions/FastMathFunctions.c"
#include "MatrixFunctions/arm_mat_vec_mult_f32.c"
#include "MatrixFunctions/arm_mat_vec_mult_q15.c"
#include "MatrixFunctions/arm_mat_vec_mult_q7.c"
#include "StatisticsFunctions/arm_absmax_f32.c"
#include "StatisticsFunctions/arm_absmax_q15.c"
#include "StatisticsFunctions/arm_logsumexp_f32.c"
#include "StatisticsFunctions/arm_max_no_idx_f32.c"
#include "TransformFunctions/arm_bitreversal.c"
#include "TransformFunctions/arm_bitreversal2.c"
#include "TransformFunctions/arm_cfft_f32.c"
#include "TransformFunctions/arm_cfft_init_f32.c"
#include "TransformFunctions/arm_cfft_init_q15.c"
#include "TransformFunctions/arm_cfft_q15.c"
#include "TransformFunctions/arm_cfft_radix4_q15.c"
#include "TransformFunctions/arm_cfft_radix8_f32.c"
#include "TransformFunctions/arm_mfcc_f32.c"
#include "TransformFunctions/arm_mfcc_init_f32.c"
#include "TransformFunctions/arm_mfcc_init_q15.c"
#include "TransformFunctions/arm_mfcc_q15.c"
#include "TransformFunctions/arm_rfft_fast_f32.c"
#include "TransformFunctions/arm_rfft_fast_init_f32.c"
#include "TransformFunctions/arm_rfft_init_q15.c"
#include "TransformFunctions/arm_rfft_q15.c"

/* Each `run_` function is counted, and its `setup_` is not. `frame` is overwritten. */
#define MFCC(type, value_t)                                                                    \
    static arm_mfcc_instance_##type mfcc_##type;                                               \
    int setup_mfcc_##type(const value_t *dct, const uint32_t *starts, const uint32_t *lengths, \
                          const value_t *weights, const value_t *window)                       \
    {                                                                                          \
        return arm_mfcc_init_512_##type(&mfcc_##type, 40, 20, dct, starts, lengths, weights,   \
                                        window);                                               \
    }                                                                                          \
    void run_mfcc_##type(value_t *frame, value_t *out, void *scratch)                          \
    {                                                                                          \
        arm_mfcc_##type(&mfcc_##type, frame, out, scratch);                                    \
    }
MFCC(q15, q15_t)
MFCC(f32, float)

/* `scratch` holds two matrices of count by count. */
int run_dtw(const float *a, const float *b, int count, int width, float *scratch, float *distance)
{
    arm_matrix_instance_f32 distances = {count, count, scratch};
    arm_matrix_instance_f32 costs = {count, count, scratch + count * count};
    for (int i = 0; i < count; i++) {
        for (int j = 0; j < count; j++) {
            *scratch++ = arm_euclidean_distance_f32(a + i * width, b + j * width, width);
        }
    }
    return arm_dtw_distance_f32(&distances, NULL, &costs, distance);
}

/* CMSIS-DSP's own Gaussian classifier takes a logarithm for every value, which would be unfair to
 * count. Here each component has its constant ready, and halved precisions. */
void run_mixture(const float *row, const float *means, const float *precisions,
                 const float *constants, float *log_density)
{
    float terms[32];
    for (int k = 0; k < 32; k++) {
        terms[k] = constants[k];
        for (int i = 0; i < 20; i++) {
            float difference = row[i] - *means++;
            terms[k] -= difference * difference * *precisions++;
        }
    }
    *log_density = arm_logsumexp_f32(terms, 32);
}

void run_layer(q7_t *weights, int outputs, int width, const q7_t *row, q7_t *out)
{
    arm_matrix_instance_q7 matrix = {outputs, width, weights};
    arm_mat_vec_mult_q7(&matrix, row, out);
}
