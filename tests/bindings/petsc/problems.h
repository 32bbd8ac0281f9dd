/* Systems for the tests of the plug-in, which know nothing of Mopla. From three ranks, the second owns
 * nothing. */
#ifndef TESTS_PETSC_PROBLEMS_H
#define TESTS_PETSC_PROBLEMS_H

#include <petscksp.h>
#include <stdbool.h>

#define EXPECT(holds) PetscCheck(holds, PETSC_COMM_SELF, PETSC_ERR_PLIB, "expected %s", #holds)

#if PETSC_VERSION_GE(3, 24, 0)
#define OPERATION(function) ((PetscErrorCodeFn *)(void (*)(void))(function))
#else
#define OPERATION(function) ((void (*)(void))(function))
#endif

typedef struct diffusion {
    PetscInt side;
    PetscInt stride;  /* node k is row k stride, modulo their number; 0 for 1 */
    double wind;      /* makes it nonsymmetric */
    bool is_floating; /* its rows sum to zero */
} diffusion;

/* Five points on a square. */
PetscErrorCode assemble_diffusion(diffusion problem, Mat *A);

/* Springs along the edges and diagonals of a slender lattice, which is held at one end or not at all. */
PetscErrorCode assemble_truss(bool is_held, Mat *A, Vec *places);

#endif
