/* The plug-in's PC, which also holds the systems of its KSP. */
#ifndef MOPLA_PETSC_PC_H
#define MOPLA_PETSC_PC_H

#include "bindings/petsc/plugin/system.h"

#define MOPLA_TYPE "mopla"

PetscErrorCode pc_create(PC pc);

/* Make `pc` Mopla's automatic preconditioner; or if it is that, multigrid again. */
PetscErrorCode pc_set_automatic(PC pc, PetscBool is_automatic);

/* The system of a PC that is set up, or of its transpose. It is NULL after a numerical failure, for which the
 * PC has a failed reason on all ranks. */
PetscErrorCode pc_get_system(PC pc, PetscBool is_transposed, linear_system **s);

PetscErrorCode ksp_create(KSP ksp);

#endif
