/** Mopla's packed matrix as a shell Mat, and its block-Jacobi as a shell PC. Compile mopla_petsc.c with your
 *  program, against your PETSc with real doubles, and link libmopla. PETSc sends all the messages.
 *
 *  The first two options take the prefix of the PC:
 *
 *      -pc_mopla_block_size N       1 to 32, or 0 to follow the pattern. The default is the Mat's, or 0 for 1
 *      -pc_mopla_storage FORMAT     of the inverted blocks (auto)
 *      -mopla_threads N             on each rank (1) */
#ifndef MOPLA_PETSC_H
#define MOPLA_PETSC_H

#include <petscpc.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A packed copy of an assembled MATSEQAIJ or MATMPIAIJ, which may then be destroyed. It has the products,
 *  with the transpose too, and MatGetDiagonal. All ranks call it. */
PetscErrorCode MatCreateMopla(Mat aij, Mat *packed);

/** Take the values, and the pattern, that `aij` has now. The sizes must be the same.
 *  A KSP sets its preconditioner up again by itself. */
PetscErrorCode MatMoplaUpdate(Mat packed, Mat aij);

/** Make `pc` block-Jacobi for its preconditioning matrix, which is an AIJ or a packed one. Blocks end where a
 *  rank's rows do. It has no transpose. */
PetscErrorCode PCSetMopla(PC pc);

#ifdef __cplusplus
}
#endif

#endif
