/* The LAPACK routines that Mopla calls, in the Fortran interface with 32-bit integers, which every
 * vendor has. The trailing size_t arguments are the lengths of the character arguments. */
#ifndef MOPLA_DENSE_LAPACK_H
#define MOPLA_DENSE_LAPACK_H

#include <stddef.h>

void dgetrf_(const int *, const int *, double *, const int *, int *, int *);
void sgetrf_(const int *, const int *, float *, const int *, int *, int *);
void dpotrf_(const char *, const int *, double *, const int *, int *, size_t);
void dpstrf_(const char *, const int *, double *, const int *, int *, int *, const double *, double *, int *,
             size_t);
void dtrtri_(const char *, const char *, const int *, double *, const int *, int *, size_t, size_t);
void dgesdd_(const char *, const int *, const int *, double *, const int *, double *, double *, const int *,
             double *, const int *, double *, const int *, int *, int *, size_t);

/* Stop the threads of an OpenBLAS that has its own. Pass the result to blas_restore_threads. */
int blas_stop_threads(void);
void blas_restore_threads(int threads);

#endif
