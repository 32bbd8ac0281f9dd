/* -pc_type mopla: a cycle of multigrid on the preconditioning matrix. */
#include "bindings/petsc/plugin/pc.h"

#include <inttypes.h>
#include <math.h>

#include <petsc/private/pcimpl.h>

typedef struct preconditioner {
    linear_system systems[2]; /* the second is the transpose's, and is set up only when it is needed */
    PetscBool is_current[2], is_automatic;
    MatNullSpace rigid_modes; /* from PCSetCoordinates */
    PetscInt dimensions, coordinates;
} preconditioner;

/* The vectors that multigrid must reproduce, and the unknowns to a node. */
static PetscErrorCode describe_problem(PC pc, system_settings *settings)
{
    const preconditioner *P = pc->data;
    PetscInt order;
    PetscCall(MatGetSize(pc->pmat, &order, NULL));
    PetscCall(MatGetBlockSize(pc->pmat, &settings->block_size));
    PetscCall(MatGetNearNullSpace(pc->pmat, &settings->near_null));
    if (!settings->near_null && P->dimensions > 1 && P->coordinates == order) {
        settings->near_null = P->rigid_modes;
        settings->block_size = P->dimensions;
    }
    /* A Mat has a block size of 1 unless it is told, so that leaves the nodes to be found in the pattern. */
    if (settings->block_size == 1 || settings->block_size > MOPLA_MAX_NODE_SIZE)
        settings->block_size = 0;
    if (settings->near_null)
        return 0;
    MatNullSpace null_space;
    PetscInt vectors = 0;
    PetscCall(MatGetNullSpace(pc->pmat, &null_space));
    if (null_space)
        PetscCall(MatNullSpaceGetVecs(null_space, NULL, &vectors, NULL));
    /* More vectors than components are a floating body's motions. */
    settings->near_null = settings->block_size > 0 && vectors > settings->block_size ? null_space : NULL;
    return 0;
}

static PetscErrorCode read_options(PC pc, system_settings *settings)
{
    PetscOptions options = ((PetscObject)pc)->options;
    const char *prefix = ((PetscObject)pc)->prefix;
    char storage[64] = "auto";
    PetscCall(PetscOptionsGetString(options, NULL, "-mopla_device", settings->device, sizeof settings->device,
                                    NULL));
    PetscCall(PetscOptionsGetInt(options, NULL, "-mopla_threads", &settings->threads, NULL));
    PetscCall(PetscOptionsGetInt(options, prefix, "-pc_mopla_block_size", &settings->block_size, NULL));
    PetscCall(PetscOptionsGetString(options, prefix, "-pc_mopla_storage", storage, sizeof storage, NULL));
    PetscCheck(settings->block_size >= 0 && settings->block_size <= MOPLA_MAX_NODE_SIZE,
               PetscObjectComm((PetscObject)pc), PETSC_ERR_ARG_OUTOFRANGE,
               "-pc_mopla_block_size is %" PetscInt_FMT ", but must be 0 to %d", settings->block_size,
               MOPLA_MAX_NODE_SIZE);
    PetscCheck(mopla_format_parse(storage, &settings->storage) == MOPLA_OK, PetscObjectComm((PetscObject)pc),
               PETSC_ERR_ARG_UNKNOWN_TYPE,
               "-pc_mopla_storage is '%s', but must be one of Mopla's formats, such as auto, fp64 or fp32",
               storage);
    return 0;
}

static PetscErrorCode check_matrix(PC pc)
{
    const preconditioner *P = pc->data;
    MPI_Comm comm = PetscObjectComm((PetscObject)pc);
    PetscBool is_square, can_list;
    PetscCall(MatHasCongruentLayouts(pc->pmat, &is_square));
    PetscCheck(is_square, comm, PETSC_ERR_ARG_SIZ,
               "Mopla needs a square matrix, whose rows and columns are split alike");
    PetscCall(has_entries(pc->pmat, &can_list));
    PetscCheck(can_list || P->is_automatic, comm, PETSC_ERR_SUP,
               "Multigrid needs the entries of the preconditioning matrix, and a Mat of type %s has none",
               ((PetscObject)pc->pmat)->type_name);
    return 0;
}

/* PC_NOERROR for a status that other values would not mend. A Mat's arrays are well formed, so if they are
 * refused then a value is not finite. */
static PCFailedReason reason_for(const linear_system *s)
{
    switch (s->status) {
    case MOPLA_SINGULAR:
        return PC_FACTOR_NUMERIC_ZEROPIVOT;
    case MOPLA_NOT_DEFINITE:
    case MOPLA_OVERFLOW:
    case MOPLA_NOT_CONVERGED:
        return PC_SETUP_ERROR;
    case MOPLA_INVALID_INPUT:
        return s->A ? PC_NOERROR : PC_SETUP_ERROR;
    default:
        return PC_NOERROR;
    }
}

static PetscErrorCode set_up_system(PC pc, PetscBool is_transposed)
{
    preconditioner *P = pc->data;
    linear_system *s = &P->systems[is_transposed];
    system_settings settings = {"cpu", 1, .is_automatic = P->is_automatic, .is_transposed = is_transposed};
    PetscCall(check_matrix(pc));
    PetscCall(describe_problem(pc, &settings));
    PetscCall(read_options(pc, &settings));
    CALL_WITHOUT_TRAPS(system_set_up(s, pc->pmat, &settings));
    const PCFailedReason reason = reason_for(s);
    if (reason == PC_NOERROR || pc->erroriffailure)
        CHECK_MOPLA(PetscObjectComm((PetscObject)pc), s->ctx, s->status);
    P->is_current[is_transposed] = PETSC_TRUE;
    if (reason == PC_NOERROR)
        return 0;
    PetscCall(PetscInfo(pc, "Mopla: %s\n", mopla_context_message(s->ctx)));
    return PCSetFailedReason(pc, reason);
}

static PetscErrorCode set_up(PC pc)
{
    preconditioner *P = pc->data;
    P->is_current[0] = P->is_current[1] = PETSC_FALSE;
    PetscCall(PCSetFailedReason(pc, PC_NOERROR));
    return set_up_system(pc, PETSC_FALSE);
}

PetscErrorCode pc_get_system(PC pc, PetscBool is_transposed, linear_system **s)
{
    preconditioner *P = pc->data;
    if (!P->is_current[is_transposed])
        PetscCall(set_up_system(pc, is_transposed));
    *s = P->systems[is_transposed].status == MOPLA_OK ? &P->systems[is_transposed] : NULL;
    return 0;
}

/* PETSc's solvers look for a failed reason once they meet an infinity. */
static PetscErrorCode cycle(PC pc, PetscBool is_transposed, Vec x, Vec y)
{
    linear_system *s = NULL;
    PetscCall(pc_get_system(pc, is_transposed, &s));
    if (!s)
        return VecSet(y, INFINITY);
    if (!s->M)
        return VecCopy(x, y);
    PetscCall(system_take(s, x, s->b));
    CHECK_MOPLA(PetscObjectComm((PetscObject)pc), s->ctx, mopla_apply(s->M, 1, s->b, 0, s->x));
    return system_give(s, s->x, y);
}

static PetscErrorCode apply(PC pc, Vec x, Vec y)
{
    return cycle(pc, PETSC_FALSE, x, y);
}

static PetscErrorCode apply_transposed(PC pc, Vec x, Vec y)
{
    return cycle(pc, PETSC_TRUE, x, y);
}

static PetscErrorCode view_levels(const linear_system *s, PetscViewer viewer)
{
    mopla_operator_info A = MOPLA_OPERATOR_INFO_INIT, M = MOPLA_OPERATOR_INFO_INIT;
    CHECK_MOPLA(PETSC_COMM_SELF, s->ctx, mopla_operator_describe(s->A, &A));
    CHECK_MOPLA(PETSC_COMM_SELF, s->ctx, mopla_operator_describe(s->M, &M));
    PetscCall(PetscViewerASCIIPrintf(viewer,
                                     "  matrix: %" PRId64 " bytes, against %" PRId64
                                     " as AIJ%s; preconditioner: %" PRId64 " bytes\n",
                                     A.bytes, A.fp64_bytes, s->order ? ", partitioned anew" : "", M.bytes));
    for (int64_t k = 0; k < M.levels; k++) {
        mopla_level_info level = MOPLA_LEVEL_INFO_INIT;
        CHECK_MOPLA(PETSC_COMM_SELF, s->ctx, mopla_multigrid_describe_level(s->M, k, &level));
        PetscCall(PetscViewerASCIIPrintf(
            viewer, "  level %" PRId64 ": %" PRId64 " rows, %" PRId64 " entries in %s\n", k, level.rows,
            level.entries, mopla_format_name((mopla_format)level.format)));
    }
    return 0;
}

static PetscErrorCode view(PC pc, PetscViewer viewer)
{
    const preconditioner *P = pc->data;
    const linear_system *s = &P->systems[0];
    PetscBool is_text;
    PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &is_text));
    if (!is_text || !P->is_current[0])
        return 0;
    PetscCall(PetscViewerASCIIPrintf(viewer, "  Mopla %s, %s, on the %s with %d thread(s) a rank\n",
                                     mopla_version(),
                                     s->is_automatic ? "choosing its preconditioner" : "smoothed aggregation",
                                     mopla_context_device(s->ctx), mopla_context_threads(s->ctx)));
    PetscCall(PetscViewerASCIIPrintf(viewer,
                                     "  set-ups: %" PetscInt_FMT " whole, %" PetscInt_FMT " for new values\n",
                                     s->builds, s->refreshes));
    if (s->status != MOPLA_OK)
        return PetscViewerASCIIPrintf(viewer, "  the last failed, counting rows from 1: %s\n",
                                      mopla_context_message(s->ctx));
    if (!s->M)
        return PetscViewerASCIIPrintf(viewer, "  the matrix has no entries to make a preconditioner of\n");
    if (s->block_size > 0)
        PetscCall(PetscViewerASCIIPrintf(viewer, "  block size: %" PetscInt_FMT "\n", s->block_size));
    if (s->near_null_count > 0)
        PetscCall(
            PetscViewerASCIIPrintf(viewer, "  near-null vectors: %" PetscInt_FMT "\n", s->near_null_count));
    return view_levels(s, viewer);
}

static PetscErrorCode set_coordinates(PC pc, PetscInt dimensions, PetscInt points, PetscReal *coordinates)
{
    preconditioner *P = pc->data;
    Vec places;
    PetscCall(VecCreateMPIWithArray(PetscObjectComm((PetscObject)pc), dimensions, dimensions * points,
                                    PETSC_DETERMINE, coordinates, &places));
    PetscCall(VecGetSize(places, &P->coordinates));
    P->dimensions = dimensions;
    PetscCall(MatNullSpaceDestroy(&P->rigid_modes));
    PetscCall(MatNullSpaceCreateRigidBody(places, &P->rigid_modes));
    return VecDestroy(&places);
}

static PetscErrorCode reset(PC pc)
{
    preconditioner *P = pc->data;
    PetscCall(system_destroy(&P->systems[0]));
    PetscCall(system_destroy(&P->systems[1]));
    PetscCall(MatNullSpaceDestroy(&P->rigid_modes));
    *P = (preconditioner){.is_automatic = P->is_automatic};
    return 0;
}

static PetscErrorCode destroy(PC pc)
{
    PetscCall(reset(pc));
    PetscCall(PetscObjectComposeFunction((PetscObject)pc, "PCSetCoordinates_C", NULL));
    return PetscFree(pc->data);
}

PetscErrorCode pc_create(PC pc)
{
    preconditioner *P;
    PetscCall(PetscNew(&P));
    pc->data = P;
    pc->ops->setup = set_up;
    pc->ops->apply = apply;
    pc->ops->applytranspose = apply_transposed;
    pc->ops->view = view;
    pc->ops->reset = reset;
    pc->ops->destroy = destroy;
    return PetscObjectComposeFunction((PetscObject)pc, "PCSetCoordinates_C", set_coordinates);
}

PetscErrorCode pc_set_automatic(PC pc, PetscBool is_automatic)
{
    PetscBool is_mopla;
    if (is_automatic)
        PetscCall(PCSetType(pc, MOPLA_TYPE));
    PetscCall(PetscObjectTypeCompare((PetscObject)pc, MOPLA_TYPE, &is_mopla));
    preconditioner *P = pc->data;
    if (is_mopla && P->is_automatic != is_automatic) {
        P->is_automatic = is_automatic;
        P->is_current[0] = P->is_current[1] = PETSC_FALSE;
    }
    return 0;
}
