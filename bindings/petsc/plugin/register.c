/* PETSc finds this function by the name of the file that -dll_append gives. */
#include "bindings/petsc/plugin/pc.h"

MOPLA_API PetscErrorCode PetscDLLibraryRegister_mopla_petsc(void);

PetscErrorCode PetscDLLibraryRegister_mopla_petsc(void)
{
    PetscCall(PCRegister(MOPLA_TYPE, pc_create));
    return KSPRegister(MOPLA_TYPE, ksp_create);
}
