/* LBG: from one centroid, split every cluster across its principal axis, refine, and repeat. Where
 * a whole doubling would exceed `size`, the largest clusters are split. Cluster k of n gives
 * clusters k and n + k. lloyd.h gives the other rules. */
#ifndef PYSV_LBG_H
#define PYSV_LBG_H

#include "codebook.h"

/* cffi: begin */
void pysv_train_lbg(pysv_training_job_t *job);
/* cffi: end */

#endif
