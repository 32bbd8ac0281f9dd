/* As in MATMPIAIJ, a rank's rows are two matrices: one for its own entries of x, and one for the ghosts,
 * which travel while the first is applied. */
#include "mopla_petsc.h"

#include <limits.h>
#include <math.h>

#include <mopla/mopla.h>

#if defined(PETSC_USE_COMPLEX) || !defined(PETSC_USE_REAL_DOUBLE) || PETSC_VERSION_LT(3, 18, 0)
#error "Mopla needs PETSc 3.18 or later, with real doubles"
#endif

#if PETSC_VERSION_GE(3, 24, 0)
#define OPERATION(function) ((PetscErrorCodeFn *)(void (*)(void))(function))
#else
#define OPERATION(function) ((void (*)(void))(function))
#endif

#define CALL_MOPLA(ctx, call)                                                                  \
    do {                                                                                       \
        const mopla_status status = (call);                                                    \
        PetscCheck(status == MOPLA_OK, PETSC_COMM_SELF,                                        \
                   status == MOPLA_SINGULAR        ? PETSC_ERR_MAT_LU_ZRPVT                    \
                   : status == MOPLA_OUT_OF_MEMORY ? PETSC_ERR_MEM                             \
                                                   : PETSC_ERR_LIB,                            \
                   "Mopla, counting this rank's rows from 1: %s", mopla_context_message(ctx)); \
    } while (0)

static const char packed_key[] = "mopla_packed";

typedef struct packed_matrix {
    mopla_context *ctx;
    mopla_operator *own, *other; /* the second is NULL on one rank */
    Vec ghosts, diagonal;
    VecScatter halo;
} packed_matrix;

typedef struct preconditioner {
    mopla_context *ctx; /* M's, which M keeps alive */
    mopla_operator *M;
} preconditioner;

static PetscErrorCode create_context(mopla_context **ctx)
{
    mopla_context_options options = MOPLA_CONTEXT_OPTIONS_INIT;
    PetscInt threads = 1;
    PetscCall(PetscOptionsGetInt(NULL, NULL, "-mopla_threads", &threads, NULL));
    options.threads = (int)PetscMax(-1, PetscMin(threads, INT_MAX));
    CALL_MOPLA(*ctx, mopla_context_create(&options, ctx));
    return 0;
}

static PetscErrorCode get_format(PetscObject object, const char *option, mopla_format *format)
{
    const char *prefix;
    char name[64] = "auto";
    PetscCall(PetscObjectGetOptionsPrefix(object, &prefix));
    PetscCall(PetscOptionsGetString(NULL, prefix, option, name, sizeof name, NULL));
    PetscCheck(mopla_format_parse(name, format) == MOPLA_OK, PetscObjectComm(object),
               PETSC_ERR_ARG_UNKNOWN_TYPE,
               "%s is '%s', but must be one of Mopla's formats, such as auto, fp64 or fp32", option, name);
    return 0;
}

/* `other` is NULL for a MATSEQAIJ. */
static PetscErrorCode split(Mat aij, Mat *own, Mat *other, const PetscInt **ghost_columns)
{
    PetscBool is_whole, is_spread, is_assembled;
    MatType type;
    PetscCall(PetscObjectBaseTypeCompare((PetscObject)aij, MATSEQAIJ, &is_whole));
    PetscCall(PetscObjectBaseTypeCompare((PetscObject)aij, MATMPIAIJ, &is_spread));
    PetscCall(MatGetType(aij, &type));
    PetscCheck(is_whole || is_spread, PetscObjectComm((PetscObject)aij), PETSC_ERR_SUP,
               "Mopla takes AIJ matrices, and this one is %s: see MatConvert", type ? type : "of no type");
    PetscCall(MatAssembled(aij, &is_assembled));
    PetscCheck(is_assembled, PetscObjectComm((PetscObject)aij), PETSC_ERR_ARG_WRONGSTATE,
               "The matrix is not assembled");
    *own = aij;
    *other = NULL;
    return is_spread ? MatMPIAIJGetSeqAIJ(aij, own, other, ghost_columns) : 0;
}

/* Pack a MATSEQAIJ, or without options use its arrays where they lie. */
static PetscErrorCode import(mopla_context *ctx, Mat part, const mopla_sparse_options *options,
                             mopla_operator **A, mopla_status *made)
{
    const PetscInt *row_start, *column;
    const PetscScalar *value;
    PetscInt rows, cols;
    PetscBool done;
    PetscCall(MatGetSize(part, NULL, &cols));
    PetscCall(MatGetRowIJ(part, 0, PETSC_FALSE, PETSC_FALSE, &rows, &row_start, &column, &done));
    PetscCheck(done, PETSC_COMM_SELF, PETSC_ERR_SUP, "The matrix does not give its rows");
    PetscCall(MatSeqAIJGetArrayRead(part, &value));
    const int bits = 8 * sizeof(PetscInt);
    const mopla_csr csr = {sizeof csr, rows, cols, row_start, column,
                           value,      bits, bits, 0,         MOPLA_TRIANGLES_BOTH};
    *made = options ? mopla_sparse_create(ctx, &csr, options, A) : mopla_sparse_wrap(ctx, &csr, A);
    PetscCall(MatSeqAIJRestoreArrayRead(part, &value));
    return MatRestoreRowIJ(part, 0, PETSC_FALSE, PETSC_FALSE, &rows, &row_start, &column, &done);
}

/* The greatest of the ranks' statuses. */
static PetscErrorCode find_worst(PetscObject object, mopla_status own, mopla_status *worst)
{
    int status = own;
    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &status, 1, MPI_INT, MPI_MAX, PetscObjectComm(object)));
    *worst = (mopla_status)status;
    return 0;
}

/* An error on all ranks, if any has failed. */
static PetscErrorCode raise_together(PetscObject object, mopla_context *ctx, mopla_status own)
{
    mopla_status worst = own;
    PetscCall(find_worst(object, own, &worst));
    CALL_MOPLA(ctx, own);
    PetscCheck(worst == MOPLA_OK, PETSC_COMM_SELF, PETSC_ERR_LIB, "Mopla, on another rank: %s",
               mopla_status_name(worst));
    return 0;
}

typedef mopla_status product(mopla_operator *A, double alpha, const double *x, double beta, double *y);

/* y = A x + beta y */
static PetscErrorCode apply(mopla_context *ctx, product *multiply, mopla_operator *A, Vec x, double beta,
                            Vec y)
{
    const PetscScalar *from;
    PetscScalar *to;
    PetscCall(VecGetArrayRead(x, &from));
    PetscCall(VecGetArray(y, &to));
    const mopla_status applied = multiply(A, 1, from, beta, to);
    PetscCall(VecRestoreArray(y, &to));
    PetscCall(VecRestoreArrayRead(x, &from));
    CALL_MOPLA(ctx, applied);
    return 0;
}

/* The Mat. */

static PetscErrorCode multiply(Mat shell, Vec x, Vec y)
{
    packed_matrix *A;
    PetscCall(MatShellGetContext(shell, &A));
    if (!A->other)
        return apply(A->ctx, mopla_apply, A->own, x, 0, y);
    PetscCall(VecScatterBegin(A->halo, x, A->ghosts, INSERT_VALUES, SCATTER_FORWARD));
    PetscCall(apply(A->ctx, mopla_apply, A->own, x, 0, y));
    PetscCall(VecScatterEnd(A->halo, x, A->ghosts, INSERT_VALUES, SCATTER_FORWARD));
    return apply(A->ctx, mopla_apply, A->other, A->ghosts, 1, y);
}

static PetscErrorCode multiply_transposed(Mat shell, Vec x, Vec y)
{
    packed_matrix *A;
    PetscCall(MatShellGetContext(shell, &A));
    PetscCall(apply(A->ctx, mopla_apply_transposed, A->own, x, 0, y));
    if (!A->other)
        return 0;
    PetscCall(apply(A->ctx, mopla_apply_transposed, A->other, x, 0, A->ghosts));
    PetscCall(VecScatterBegin(A->halo, A->ghosts, y, ADD_VALUES, SCATTER_REVERSE));
    return VecScatterEnd(A->halo, A->ghosts, y, ADD_VALUES, SCATTER_REVERSE);
}

static PetscErrorCode get_diagonal(Mat shell, Vec diagonal)
{
    packed_matrix *A;
    PetscCall(MatShellGetContext(shell, &A));
    PetscCheck(A->diagonal, PetscObjectComm((PetscObject)shell), PETSC_ERR_SUP,
               "The diagonal is kept only where rows and columns are split alike");
    return VecCopy(A->diagonal, diagonal);
}

static PetscErrorCode clear(packed_matrix *A)
{
    mopla_operator_destroy(A->own);
    mopla_operator_destroy(A->other);
    mopla_context_destroy(A->ctx);
    PetscCall(VecDestroy(&A->ghosts));
    PetscCall(VecDestroy(&A->diagonal));
    return VecScatterDestroy(&A->halo);
}

static PetscErrorCode destroy_matrix(Mat shell)
{
    packed_matrix *A;
    PetscCall(MatShellGetContext(shell, &A));
    PetscCall(clear(A));
    return PetscFree(A);
}

/* A shell's own duplicate would share the packed matrix, and its copy would copy nothing. */
static PetscErrorCode refuse_copy(Mat shell)
{
    SETERRQ(PetscObjectComm((PetscObject)shell), PETSC_ERR_SUP,
            "A packed matrix cannot be copied: use MatCreateMopla or MatMoplaUpdate");
}

static PetscErrorCode duplicate(Mat shell, MatDuplicateOption values, Mat *copy)
{
    (void)values, (void)copy;
    return refuse_copy(shell);
}

static PetscErrorCode copy_into(Mat shell, Mat other, MatStructure structure)
{
    (void)other, (void)structure;
    return refuse_copy(shell);
}

static PetscErrorCode take_null_spaces(Mat aij, Mat packed)
{
    MatNullSpace space;
    PetscCall(MatGetNullSpace(aij, &space));
    PetscCall(MatSetNullSpace(packed, space));
    PetscCall(MatGetTransposeNullSpace(aij, &space));
    PetscCall(MatSetTransposeNullSpace(packed, space));
    PetscCall(MatGetNearNullSpace(aij, &space));
    return MatSetNearNullSpace(packed, space);
}

static PetscErrorCode make_halo(Mat aij, Mat other, const PetscInt *ghost_columns, packed_matrix *A)
{
    PetscInt count;
    IS wanted;
    Vec x;
    PetscCall(MatGetSize(other, NULL, &count));
    PetscCall(VecCreateSeq(PETSC_COMM_SELF, count, &A->ghosts));
    PetscCall(ISCreateGeneral(PETSC_COMM_SELF, count, ghost_columns, PETSC_COPY_VALUES, &wanted));
    PetscCall(MatCreateVecs(aij, &x, NULL));
    PetscCall(VecScatterCreate(x, wanted, A->ghosts, NULL, &A->halo));
    PetscCall(VecDestroy(&x));
    return ISDestroy(&wanted);
}

static PetscErrorCode pack(Mat aij, packed_matrix *A)
{
    mopla_sparse_options options = MOPLA_SPARSE_OPTIONS_INIT;
    const PetscInt *ghost_columns = NULL;
    PetscBool is_square;
    Mat own, other;
    PetscCall(split(aij, &own, &other, &ghost_columns));
    options.cache_bytes = INT64_MAX; /* products read all the bits, so segments have nothing to gain */
    PetscCall(MatHasCongruentLayouts(aij, &is_square));
    if (is_square) {
        PetscCall(MatCreateVecs(aij, NULL, &A->diagonal));
        PetscCall(MatGetDiagonal(aij, A->diagonal));
    }
    if (other)
        PetscCall(make_halo(aij, other, ghost_columns, A));
    PetscCall(create_context(&A->ctx));
    mopla_status made = MOPLA_OK;
    PetscCall(import(A->ctx, own, &options, &A->own, &made));
    if (other && made == MOPLA_OK)
        PetscCall(import(A->ctx, other, &options, &A->other, &made));
    return raise_together((PetscObject)aij, A->ctx, made);
}

/* NULL if MatCreateMopla did not make it. */
static PetscErrorCode find_packed(Mat shell, packed_matrix **A)
{
    PetscObject mark;
    *A = NULL;
    PetscCall(PetscObjectQuery((PetscObject)shell, packed_key, &mark));
    return mark ? MatShellGetContext(shell, A) : 0;
}

PetscErrorCode MatMoplaUpdate(Mat packed, Mat aij)
{
    packed_matrix *A, fresh = {0};
    PetscInt rows[2], cols[2];
    PetscCall(find_packed(packed, &A));
    PetscCheck(A, PetscObjectComm((PetscObject)packed), PETSC_ERR_ARG_WRONG,
               "The Mat is not from MatCreateMopla");
    PetscCall(MatGetLocalSize(packed, &rows[0], &cols[0]));
    PetscCall(MatGetLocalSize(aij, &rows[1], &cols[1]));
    PetscCheck(rows[0] == rows[1] && cols[0] == cols[1], PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
               "The matrix does not have the local sizes of the packed one");
    const PetscErrorCode failure = pack(aij, &fresh);
    PetscCall(clear(failure ? &fresh : A));
    PetscCall(failure);
    *A = fresh;
    PetscCall(MatAssemblyBegin(packed, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(packed, MAT_FINAL_ASSEMBLY));
    PetscCall(MatPropagateSymmetryOptions(aij, packed));
    return take_null_spaces(aij, packed);
}

static PetscErrorCode fill_shell(Mat shell, Mat aij)
{
    PetscContainer mark;
    PetscCall(MatShellSetOperation(shell, MATOP_DESTROY, OPERATION(destroy_matrix)));
    PetscCall(MatShellSetManageScalingShifts(shell)); /* refuse them, since the PC would not see them */
    PetscCall(MatShellSetOperation(shell, MATOP_MULT, OPERATION(multiply)));
    PetscCall(MatShellSetOperation(shell, MATOP_MULT_TRANSPOSE, OPERATION(multiply_transposed)));
    PetscCall(MatShellSetOperation(shell, MATOP_GET_DIAGONAL, OPERATION(get_diagonal)));
    PetscCall(MatShellSetOperation(shell, MATOP_DUPLICATE, OPERATION(duplicate)));
    PetscCall(MatShellSetOperation(shell, MATOP_COPY, OPERATION(copy_into)));
    PetscCall(MatSetBlockSizesFromMats(shell, aij, aij));
    PetscCall(PetscContainerCreate(PETSC_COMM_SELF, &mark));
    PetscCall(PetscObjectCompose((PetscObject)shell, packed_key, (PetscObject)mark));
    PetscCall(PetscContainerDestroy(&mark));
    return MatMoplaUpdate(shell, aij);
}

PetscErrorCode MatCreateMopla(Mat aij, Mat *packed)
{
    packed_matrix *A;
    PetscInt rows, cols;
    PetscCall(MatGetLocalSize(aij, &rows, &cols));
    PetscCall(PetscNew(&A));
    PetscCall(MatCreateShell(PetscObjectComm((PetscObject)aij), rows, cols, PETSC_DETERMINE, PETSC_DETERMINE,
                             A, packed));
    const PetscErrorCode failure = fill_shell(*packed, aij);
    if (failure)
        PetscCall(MatDestroy(packed));
    return failure;
}

/* The PC. */

static PetscErrorCode invert_blocks(PC pc, Mat matrix, mopla_operator *A, mopla_operator **M,
                                    mopla_status *made)
{
    mopla_block_jacobi_options options = MOPLA_BLOCK_JACOBI_OPTIONS_INIT;
    const char *prefix;
    PetscInt size, rows;
    int64_t *starts = NULL;
    PetscCall(get_format((PetscObject)pc, "-pc_mopla_storage", &options.storage));
    PetscCall(MatGetLocalSize(matrix, &rows, NULL));
    PetscCall(MatGetBlockSize(matrix, &size));
    size = size > 1 ? size : 0;
    PetscCall(PCGetOptionsPrefix(pc, &prefix));
    PetscCall(PetscOptionsGetInt(NULL, prefix, "-pc_mopla_block_size", &size, NULL));
    PetscCheck(size >= 0 && size <= MOPLA_MAX_JACOBI_BLOCK, PetscObjectComm((PetscObject)pc),
               PETSC_ERR_ARG_OUTOFRANGE,
               "The block size is %" PetscInt_FMT ", but -pc_mopla_block_size must be 0 to %d", size,
               MOPLA_MAX_JACOBI_BLOCK);
    if (size > 0) {
        options.blocks = ((int64_t)rows + size - 1) / size;
        PetscCall(PetscMalloc1(options.blocks + 1, &starts));
        for (int64_t b = 0; b <= options.blocks; b++)
            starts[b] = PetscMin(b * size, rows);
        options.block_start = starts;
    }
    *made = mopla_block_jacobi_create(A, &options, M);
    return PetscFree(starts);
}

/* What other values might mend is a failed reason, on all ranks. An AIJ's arrays are refused only for a value
 * that is not finite. */
static PetscErrorCode conclude(PC pc, preconditioner *P, mopla_status made)
{
    mopla_status worst = made;
    PetscCall(find_worst((PetscObject)pc, made, &worst));
    if (worst != MOPLA_OK && worst != MOPLA_SINGULAR && worst != MOPLA_OVERFLOW &&
        worst != MOPLA_INVALID_INPUT)
        return raise_together((PetscObject)pc, P->ctx, made);
    if (made != MOPLA_OK)
        PetscCall(
            PetscInfo(pc, "Mopla, counting this rank's rows from 1: %s\n", mopla_context_message(P->ctx)));
    if (worst != MOPLA_OK) {
        mopla_operator_destroy(P->M);
        P->M = NULL;
    }
    return PCSetFailedReason(pc, worst == MOPLA_OK         ? PC_NOERROR
                                 : worst == MOPLA_SINGULAR ? PC_FACTOR_NUMERIC_ZEROPIVOT
                                                           : PC_SETUP_ERROR);
}

/* M reads its matrix again only to refresh itself, which is never asked: so an AIJ's arrays need no copy. */
static PetscErrorCode set_up(PC pc)
{
    preconditioner *P;
    packed_matrix *packed;
    mopla_operator *wrapped = NULL;
    const PetscInt *ghost_columns;
    PetscBool is_square;
    Mat matrix, own, other;
    PetscCall(PCShellGetContext(pc, &P));
    PetscCall(PCGetOperators(pc, NULL, &matrix));
    PetscCall(MatHasCongruentLayouts(matrix, &is_square));
    PetscCheck(is_square, PetscObjectComm((PetscObject)pc), PETSC_ERR_ARG_SIZ,
               "Block-Jacobi needs rows and columns that are split alike");
    PetscCall(find_packed(matrix, &packed));
    mopla_operator_destroy(P->M);
    *P = (preconditioner){packed ? packed->ctx : NULL, NULL};
    mopla_status made = MOPLA_OK;
    if (packed) {
        PetscCall(invert_blocks(pc, matrix, packed->own, &P->M, &made));
        return conclude(pc, P, made);
    }
    PetscCall(split(matrix, &own, &other, &ghost_columns));
    PetscErrorCode failure = create_context(&P->ctx);
    failure = failure ? failure : import(P->ctx, own, NULL, &wrapped, &made);
    failure = failure || !wrapped ? failure : invert_blocks(pc, matrix, wrapped, &P->M, &made);
    failure = failure ? failure : conclude(pc, P, made);
    mopla_operator_destroy(wrapped);
    mopla_context_destroy(P->ctx);
    return failure;
}

static PetscErrorCode precondition(PC pc, Vec x, Vec y)
{
    preconditioner *P;
    PetscCall(PCShellGetContext(pc, &P));
    /* PETSc's solvers look for a failed reason once they meet an infinity. */
    return P->M ? apply(P->ctx, mopla_apply, P->M, x, 0, y) : VecSet(y, INFINITY);
}

static PetscErrorCode destroy_preconditioner(PC pc)
{
    preconditioner *P;
    PetscCall(PCShellGetContext(pc, &P));
    mopla_operator_destroy(P->M);
    return PetscFree(P);
}

PetscErrorCode PCSetMopla(PC pc)
{
    preconditioner *P;
    PetscCall(PCSetType(pc, PCNONE)); /* which ends any shell that it was */
    PetscCall(PCSetType(pc, PCSHELL));
    PetscCall(PetscNew(&P));
    PetscCall(PCShellSetContext(pc, P));
    PetscCall(PCShellSetDestroy(pc, destroy_preconditioner));
    PetscCall(PCShellSetName(pc, "Mopla's block-Jacobi"));
    PetscCall(PCShellSetSetUp(pc, set_up));
    return PCShellSetApply(pc, precondition);
}
