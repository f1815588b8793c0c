#include "kmeans.h"

#include "lloyd.h"

void pysv_train_kmeans(pysv_training_job_t *job)
{
    pysv_clusters_t clusters;
    pysv_init_random_centroids(job);
    pysv_clusters_init(&clusters, job, job->size);
    pysv_run_lloyd(&clusters);
}
