/* Block-Jacobi as a part of another preconditioner. */
#ifndef MOPLA_SOLVERS_PRECOND_BLOCK_JACOBI_JACOBI_H
#define MOPLA_SOLVERS_PRECOND_BLOCK_JACOBI_JACOBI_H

#include <mopla/jacobi.h>

/* mopla_block_jacobi_create. If `is_for_twin` and M gets a twin, only that can be applied. */
mopla_status block_jacobi_create(mopla_operator *A, const mopla_block_jacobi_options *options,
                                 bool is_for_twin, mopla_operator **M);

#endif
