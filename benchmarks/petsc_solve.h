/* What the programs that time PETSc's CG share. */
#ifndef BENCHMARKS_PETSC_SOLVE_H
#define BENCHMARKS_PETSC_SOLVE_H

#include <petscksp.h>

#include <mopla/mopla.h>

typedef struct timed_solve {
    double seconds; /* of KSPSetUp and KSPSolve; infinite if it does not converge */
    PetscInt iterations;
    PetscReal residual; /* the true relative one */
} timed_solve;

/* This rank's rows of the matrix, or only their entries in the diagonal blocks. Unless `order` is NULL, row
 * i is row order[i] of csr, and the columns are renumbered likewise. */
PetscErrorCode assemble(const mopla_csr *csr, PetscInt block, const PetscInt *order, PetscBool diagonal_only,
                        Mat *A);

/* A place for each unknown of A, from those of a generated grid. */
PetscErrorCode place_grid(PetscInt cells, Vec places);

/* Multigrid needs them for elasticity. `places` has each node's three coordinates. */
PetscErrorCode give_rigid_modes(Mat A, Vec places);

/* The M of "elasticity:M", or 0 for any other problem. */
PetscInt elastic_cells(const char *problem);

/* CG from zero, unless the options name another method, with a preconditioner made from P. PETSC_OPTIONS in
 * the environment overrides `options`. A short solve gets its best of several turns. */
PetscErrorCode time_solver(Mat A, Mat P, PCType preconditioner, const char *options, Vec b, PetscReal rtol,
                           timed_solve *best);

#endif
