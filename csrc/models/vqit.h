/* VQIT: from random rows, minimize the Cauchy-Schwarz divergence between the Parzen densities of
 * the rows and of the centroids, while the kernel narrows. It has no clusters, so no ties or empty
 * ones. pysv/reference/models/vqit.py has the formulas. */
#ifndef PYSV_VQIT_H
#define PYSV_VQIT_H

#include "codebook.h"

/* cffi: begin */
void pysv_train_vqit(pysv_training_job_t *job);

/* One pass, with the kernel 2^(-sharpness * squared distance / variance). `sharpness` is 1 to 15,
 * and `variance` 1 to 2^24. */
void pysv_run_vqit_step(pysv_training_job_t *job, uint32_t sharpness, uint32_t variance);
/* cffi: end */

#endif
