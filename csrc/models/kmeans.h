/* K-means: random rows, then Lloyd's iteration. lloyd.h gives the rules. */
#ifndef PYSV_KMEANS_H
#define PYSV_KMEANS_H

#include "codebook.h"

/* cffi: begin */
void pysv_train_kmeans(pysv_training_job_t *job);
/* cffi: end */

#endif
