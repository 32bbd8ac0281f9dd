/* The name and the threads of the BLAS that is linked. */
#include "dense/lapack.h"

#include <mopla/status.h>

__attribute__((weak)) const char *openblas_get_config(void);
__attribute__((weak)) int openblas_get_parallel(void);
__attribute__((weak)) int openblas_get_num_threads(void);
__attribute__((weak)) void openblas_set_num_threads(int);

enum { OPENBLAS_OWN_THREADS = 1 };

const char *mopla_blas_name(void)
{
    return openblas_get_config ? openblas_get_config() : "not OpenBLAS";
}

int blas_stop_threads(void)
{
    const int threads = openblas_get_parallel && openblas_get_parallel() == OPENBLAS_OWN_THREADS
                            ? openblas_get_num_threads()
                            : 1;
    if (threads > 1)
        openblas_set_num_threads(1);
    return threads;
}

void blas_restore_threads(int threads)
{
    if (threads > 1)
        openblas_set_num_threads(threads);
}
