#include "bindings/petsc/plugin/system.h"

#include <limits.h>

#include <mopla/mpi.h>

PetscErrorCode system_multiply(const linear_system *s, Mat A, Vec x, Vec y)
{
    return (s->is_transposed ? MatMultTranspose : MatMult)(A, x, y);
}

static PetscErrorCode move(linear_system *s, Vec from, Vec to, ScatterMode direction)
{
    PetscCall(VecScatterBegin(s->partition, from, to, INSERT_VALUES, direction));
    return VecScatterEnd(s->partition, from, to, INSERT_VALUES, direction);
}

static PetscErrorCode take(linear_system *s, Vec from, bool to_host, double *to)
{
    const PetscScalar *values;
    if (s->order) {
        PetscCall(move(s, from, s->partitioned, SCATTER_FORWARD));
        from = s->partitioned;
    }
    PetscCall(VecGetArrayRead(from, &values));
    if (to_host)
        PetscCall(PetscArraycpy(to, values, s->rows));
    else
        CHECK_MOPLA(PETSC_COMM_SELF, s->ctx, mopla_vector_upload(s->ctx, s->rows, values, to));
    return VecRestoreArrayRead(from, &values);
}

PetscErrorCode system_take(linear_system *s, Vec from, double *to)
{
    return take(s, from, false, to);
}

PetscErrorCode system_give(linear_system *s, const double *from, Vec to)
{
    Vec staged = s->order ? s->partitioned : to;
    PetscScalar *values;
    PetscCall(VecGetArrayWrite(staged, &values));
    CHECK_MOPLA(PETSC_COMM_SELF, s->ctx, mopla_vector_download(s->ctx, s->rows, from, values));
    PetscCall(VecRestoreArrayWrite(staged, &values));
    return s->order ? move(s, staged, to, SCATTER_REVERSE) : 0;
}

PetscErrorCode system_take_space(linear_system *s, MatNullSpace space, PetscInt *count, double **vectors)
{
    PetscBool has_constant;
    PetscInt given;
    const Vec *basis;
    PetscCall(MatNullSpaceGetVecs(space, &has_constant, &given, &basis));
    *count = given + (has_constant ? 1 : 0);
    PetscCall(PetscMalloc1(*count * s->rows + 1, vectors));
    for (PetscInt j = 0; j < given; j++)
        PetscCall(take(s, basis[j], true, *vectors + j * s->rows));
    for (int64_t i = given * s->rows; i < *count * s->rows; i++)
        (*vectors)[i] = 1;
    return 0;
}

PetscErrorCode system_holds(const linear_system *s, Mat A, PetscBool *holds)
{
    Vec image;
    *holds = PETSC_FALSE;
    if (!s->A)
        return 0;
    PetscCall(VecDuplicate(s->image, &image));
    PetscCall(system_multiply(s, A, s->probe, image));
    PetscCall(VecEqual(image, s->image, holds));
    return VecDestroy(&image);
}

static PetscErrorCode take_fingerprint(linear_system *s, Mat P)
{
    if (!s->probe) {
        PetscCall(MatCreateVecs(P, &s->probe, &s->image));
        PetscCall(VecSetRandom(s->probe, NULL));
    }
    return system_multiply(s, P, s->probe, s->image);
}

/* All but the context and the counts. */
static PetscErrorCode clear(linear_system *s)
{
    mopla_solver_destroy(s->solver);
    mopla_operator_destroy(s->M);
    mopla_operator_destroy(s->A);
    mopla_vector_destroy(s->ctx, s->b);
    mopla_vector_destroy(s->ctx, s->x);
    PetscCall(ISDestroy(&s->order));
    PetscCall(VecScatterDestroy(&s->partition));
    PetscCall(VecDestroy(&s->partitioned));
    PetscCall(VecDestroy(&s->probe));
    PetscCall(VecDestroy(&s->image));
    *s = (linear_system){.ctx = s->ctx, .builds = s->builds, .refreshes = s->refreshes};
    return 0;
}

PetscErrorCode system_destroy(linear_system *s)
{
    PetscCall(clear(s));
    mopla_context_destroy(s->ctx);
    *s = (linear_system){0};
    return 0;
}

static PetscErrorCode create_context(MPI_Comm comm, const system_settings *settings, mopla_context **created)
{
    mopla_context_options options = MOPLA_CONTEXT_OPTIONS_INIT;
    PetscMPIInt ranks;
    mopla_context *ctx;
    char cause[512];
    PetscCallMPI(MPI_Comm_size(comm, &ranks));
    options.device = settings->device;
    options.threads = (int)PetscMax(-1, PetscMin(settings->threads, INT_MAX));
    const mopla_status status = ranks == 1 ? mopla_context_create(&options, &ctx)
                                           : mopla_mpi_context_create(comm, &options, NULL, &ctx);
    if (status == MOPLA_OK) {
        *created = ctx;
        return 0;
    }
    PetscCall(PetscStrncpy(cause, mopla_context_message(ctx), sizeof cause));
    mopla_context_destroy(ctx);
    SETERRQ(comm, PETSC_ERR_LIB, "Mopla: %s", cause);
}

/* The Mat's numbers of this rank's rows in a partition. */
static PetscErrorCode list_own(MPI_Comm comm, const int64_t *order, PetscInt rows, IS *own)
{
    PetscInt end, *numbers;
    PetscCallMPI(MPI_Scan(&rows, &end, 1, MPIU_INT, MPI_SUM, comm));
    PetscCall(PetscMalloc1(rows, &numbers));
    for (PetscInt i = 0; i < rows; i++)
        numbers[i] = (PetscInt)order[end - rows + i];
    return ISCreateGeneral(comm, rows, numbers, PETSC_OWN_POINTER, own);
}

/* The rows that Mopla packs: the Mat's own, or those of a partition. */
typedef struct packing_list {
    own_rows own;
    mopla_csr *moved;
    IS order;
    const mopla_csr *csr; /* one of those two */
} packing_list;

static PetscErrorCode list_rows(linear_system *s, Mat P, bool may_partition, packing_list *list)
{
    MPI_Comm comm = PetscObjectComm((PetscObject)P);
    PetscMPIInt ranks;
    int64_t *order;
    *list = (packing_list){.csr = &list->own.csr};
    PetscCall(rows_get(P, s->is_transposed, &list->own));
    PetscCallMPI(MPI_Comm_size(comm, &ranks));
    if (ranks == 1 || !may_partition)
        return 0;
    PetscCall(PetscMalloc1(list->csr->cols + 1, &order));
    s->status = mopla_csr_partition(s->ctx, list->csr, s->block_size, order, &list->moved);
    if (list->moved) {
        list->csr = list->moved;
        PetscCall(rows_restore(&list->own));
        PetscCall(list_own(comm, order, (PetscInt)list->csr->rows, &list->order));
    }
    return PetscFree(order);
}

static PetscErrorCode list_release(packing_list *list)
{
    mopla_csr_destroy(list->moved);
    PetscCall(ISDestroy(&list->order));
    return rows_restore(&list->own);
}

static PetscErrorCode keep_partition(linear_system *s, Mat P, IS order)
{
    Vec given;
    PetscCall(PetscObjectReference((PetscObject)order));
    s->order = order;
    PetscCall(
        VecCreateMPI(PetscObjectComm((PetscObject)P), (PetscInt)s->rows, PETSC_DETERMINE, &s->partitioned));
    PetscCall(MatCreateVecs(P, &given, NULL));
    PetscCall(VecScatterCreate(given, order, s->partitioned, NULL, &s->partition));
    return VecDestroy(&given);
}

static PetscErrorCode pack(linear_system *s, Mat P, bool may_partition)
{
    packing_list list;
    PetscCall(list_rows(s, P, may_partition, &list));
    s->rows = list.csr->rows;
    if (list.order)
        PetscCall(keep_partition(s, P, list.order));
    if (s->status == MOPLA_OK)
        s->status = mopla_sparse_create(s->ctx, list.csr, NULL, &s->A);
    return list_release(&list);
}

static PetscErrorCode precondition(linear_system *s, const system_settings *settings)
{
    mopla_multigrid_options options = MOPLA_MULTIGRID_OPTIONS_INIT;
    double *vectors = NULL;
    if (settings->near_null)
        PetscCall(system_take_space(s, settings->near_null, &s->near_null_count, &vectors));
    s->near_null_count = PetscMin(s->near_null_count, MOPLA_MAX_NODE_SIZE);
    options.near_null = s->near_null_count > 0 ? vectors : NULL;
    options.near_null_count = s->near_null_count;
    options.block_size = s->block_size;
    options.storage = settings->storage;
    s->status =
        (s->is_automatic ? mopla_preconditioner_create : mopla_multigrid_create)(s->A, &options, &s->M);
    return PetscFree(vectors);
}

static mopla_status create_vectors(linear_system *s)
{
    const mopla_status status = mopla_vector_create(s->ctx, s->rows, &s->b);
    return mopla_context_agree(s->ctx,
                               status == MOPLA_OK ? mopla_vector_create(s->ctx, s->rows, &s->x) : status);
}

static PetscErrorCode build(linear_system *s, Mat P, const system_settings *settings, bool may_partition)
{
    PetscBool can_list;
    PetscInt rows;
    PetscCall(clear(s));
    s->is_automatic = settings->is_automatic;
    s->is_transposed = settings->is_transposed;
    s->block_size = settings->block_size;
    PetscCall(MatGetLocalSize(P, &rows, NULL));
    s->rows = rows;
    PetscCall(has_entries(P, &can_list));
    if (can_list)
        PetscCall(pack(s, P, may_partition));
    if (s->A)
        PetscCall(precondition(s, settings));
    if (s->status == MOPLA_OK)
        s->status = create_vectors(s);
    return 0;
}

/* A partition follows from the entries that are not zero, so it may change with the values. */
static PetscErrorCode refresh(linear_system *s, Mat P, PetscBool *done)
{
    packing_list list;
    mopla_solver_destroy(s->solver);
    s->solver = NULL;
    PetscCall(list_rows(s, P, s->order != NULL, &list));
    *done = (PetscBool)(s->status == MOPLA_OK && !list.order == !s->order);
    if (*done && s->order)
        PetscCall(ISEqualUnsorted(list.order, s->order, done));
    int same = *done;
    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &same, 1, MPI_INT, MPI_MIN, PetscObjectComm((PetscObject)P)));
    *done = (PetscBool)(same && mopla_sparse_replace_values(s->A, list.csr) == MOPLA_OK);
    PetscCall(list_release(&list));
    *done = (PetscBool)(*done && mopla_preconditioner_refresh(s->M) == MOPLA_OK);
    return 0;
}

static PetscErrorCode identify(Mat P, const system_settings *settings, system_source *source)
{
    *source = (system_source){0};
    PetscCall(PetscObjectGetId((PetscObject)P, &source->matrix));
    return settings->near_null ? PetscObjectGetId((PetscObject)settings->near_null, &source->near_null) : 0;
}

PetscErrorCode system_set_up(linear_system *s, Mat P, const system_settings *settings)
{
    system_source source;
    PetscBool is_refreshed = PETSC_FALSE;
    if (!s->ctx)
        PetscCall(create_context(PetscObjectComm((PetscObject)P), settings, &s->ctx));
    PetscCall(identify(P, settings, &source));
    if (s->M && s->status == MOPLA_OK && s->is_automatic == settings->is_automatic &&
        memcmp(&source, &s->source, sizeof source) == 0)
        PetscCall(refresh(s, P, &is_refreshed));
    if (!is_refreshed)
        PetscCall(build(s, P, settings, true));
    /* A message about a partitioned matrix would not count the rows as the caller does. */
    if (s->status != MOPLA_OK && s->order)
        PetscCall(build(s, P, settings, false));
    s->source = source;
    s->refreshes += is_refreshed ? 1 : 0;
    s->builds += is_refreshed ? 0 : 1;
    return s->A && s->is_automatic ? take_fingerprint(s, P) : 0;
}
