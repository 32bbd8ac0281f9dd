/* A rank's rows of any Mat that has entries. */
#include "bindings/petsc/plugin/system.h"

PetscErrorCode has_entries(Mat A, PetscBool *has)
{
    PetscCall(PetscObjectTypeCompareAny((PetscObject)A, has, MATNEST, MATIS, ""));
    return *has ? 0 : MatHasOperation(A, MATOP_GET_ROW, has);
}

/* A new reference to A, or to a copy of it, whose type is AIJ. */
static PetscErrorCode as_aij(Mat A, Mat *aij)
{
    PetscBool is_aij;
    PetscCall(PetscObjectBaseTypeCompareAny((PetscObject)A, &is_aij, MATSEQAIJ, MATMPIAIJ, ""));
    if (!is_aij)
        return MatConvert(A, MATAIJ, MAT_INITIAL_MATRIX, aij);
    *aij = A;
    return PetscObjectReference((PetscObject)A);
}

static PetscErrorCode get_local(Mat A, PetscBool is_transposed, Mat *local)
{
    Mat aij, transpose;
    PetscBool is_spread;
    PetscCall(as_aij(A, &aij));
    if (is_transposed) {
        PetscCall(MatTranspose(aij, MAT_INITIAL_MATRIX, &transpose));
        PetscCall(MatDestroy(&aij));
        aij = transpose;
    }
    PetscCall(PetscObjectBaseTypeCompare((PetscObject)aij, MATMPIAIJ, &is_spread));
    *local = aij;
    if (!is_spread)
        return 0;
    PetscCall(MatMPIAIJGetLocalMat(aij, MAT_INITIAL_MATRIX, local));
    return MatDestroy(&aij);
}

PetscErrorCode rows_get(Mat A, PetscBool is_transposed, own_rows *rows)
{
    const PetscInt *row_start, *column;
    const PetscScalar *value;
    PetscInt count, order;
    PetscCall(get_local(A, is_transposed, &rows->local));
    PetscCall(MatGetSize(A, &order, NULL));
    PetscCall(MatGetRowIJ(rows->local, 0, PETSC_FALSE, PETSC_FALSE, &count, &row_start, &column,
                          &(PetscBool){PETSC_FALSE}));
    PetscCall(MatSeqAIJGetArrayRead(rows->local, &value));
    const int bits = 8 * sizeof(PetscInt);
    rows->csr = (mopla_csr){sizeof rows->csr,    count, order, row_start, column, value, bits, bits, 0,
                            MOPLA_TRIANGLES_BOTH};
    return 0;
}

PetscErrorCode rows_restore(own_rows *rows)
{
    if (!rows->local)
        return 0;
    const PetscInt *row_start = rows->csr.row_start, *column = rows->csr.column;
    PetscCall(MatSeqAIJRestoreArrayRead(rows->local, &rows->csr.value));
    PetscCall(MatRestoreRowIJ(rows->local, 0, PETSC_FALSE, PETSC_FALSE, &(PetscInt){0}, &row_start, &column,
                              &(PetscBool){PETSC_FALSE}));
    return MatDestroy(&rows->local);
}
