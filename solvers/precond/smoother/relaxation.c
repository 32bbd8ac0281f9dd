/* Jacobi sweeps on a sparse operator: the inverse diagonal, the sweep, and the widening of slices. */
#include "solvers/precond/smoother/relaxation.h"

#include "core/memory.h"
#include "dense/vector.h"
#include "solvers/precond/smoother/kernels.h"
#include "sparse/matrix/off_diagonal.h"

mopla_status check_omega(mopla_context *ctx, double omega)
{
    return omega > 0 && omega < 2 ? MOPLA_OK
                                  : INVALID(ctx, "omega is %g, but must be above 0 and below 2", omega);
}

/* A's sweeps have a kernel of their own if it is sliced. Any other matrix is swept by its product. */
static const sparse_matrix *as_sliced(mopla_operator *A)
{
    const sparse_matrix *packed = as_sparse_matrix(A);
    return packed && !matrix_is_tiled(packed) ? packed : NULL;
}

static mopla_status take_memory(const sparse_matrix *A, bool widens, relaxation *R)
{
    mopla_context *ctx = A->base.ctx;
    const int64_t n = A->base.info.rows;
    if (A->off_diagonal) {
        PASS(HOST_NEW(ctx, n, &R->waiting));
        memset(R->waiting, 0, (size_t)n);
        for (int64_t k = 0; k < A->off_diagonal->rows; k++)
            R->waiting[A->off_diagonal->listed[k]] = 1;
        PASS(MOVE_TO_DEVICE(ctx, n, &R->waiting));
    }
    if (!widens)
        return MOPLA_OK;
    for (int64_t i = 0; i < A->part_count; i++)
        R->slice_count += A->parts[i].pattern.slice_count;
    return DEVICE_NEW(ctx, divide_up(R->slice_count, sizeof(double)) * (int64_t)sizeof(double), &R->planes);
}

mopla_status relaxation_create(mopla_operator *A, bool widens, relaxation *R)
{
    *R = (relaxation){.A = A, .revision = A->revision};
    if (!A->kind->extract_blocks)
        return INVALID(A->ctx,
                       "relaxation needs a packed or wrapped sparse matrix, whose diagonal it can read");
    mopla_block_jacobi_options options = MOPLA_BLOCK_JACOBI_OPTIONS_INIT;
    options.max_block = 1;
    options.storage = operator_storage(A)->lossy && widens ? MOPLA_SEG32 : MOPLA_FP64;
    PASS(mopla_block_jacobi_create(A, &options, &R->diagonal));
    const sparse_matrix *packed = as_sliced(A);
    if (packed)
        PASS(context_agree(A->ctx, take_memory(packed, widens, R)));
    R->bytes = R->diagonal->info.bytes +
               context_allreduce(A->ctx, REDUCE_SUM, R->slice_count + (R->waiting ? A->info.rows : 0));
    return MOPLA_OK;
}

void relaxation_release(relaxation *R)
{
    if (R->A) {
        device_release(R->A->ctx, R->planes);
        device_release(R->A->ctx, R->waiting);
    }
    mopla_operator_destroy(R->diagonal);
    *R = (relaxation){0};
}

/* NULL unless slices can widen. */
static const matrix_values *segments_of(const relaxation *R)
{
    const matrix_values *values = R->planes ? &as_sparse_matrix(R->A)->parts[0].values : NULL;
    return values && values->narrow.planes < values->exact.planes ? values : NULL;
}

mopla_status relaxation_begin(relaxation *R)
{
    mopla_context *ctx = R->A->ctx;
    if (R->revision != R->A->revision)
        PASS(mopla_block_jacobi_refresh(R->diagonal));
    R->revision = R->A->revision;
    memset(R->slices, 0, sizeof R->slices);
    const matrix_values *values = segments_of(R);
    if (values) /* eight slices to a double */
        ctx->backend->vector->fill(
            ctx, divide_up(R->slice_count, sizeof(double)),
            mopla_codec_double_of(0x0101010101010101u * (unsigned)values->narrow.planes),
            (double *)R->planes);
    return MOPLA_OK;
}

void relaxation_start(const relaxation *R, double omega, const double *b, double *x)
{
    mopla_context *ctx = R->A->ctx;
    ctx->backend->vector->diagonal_apply(ctx, R->A->info.rows, jacobi_diagonal(R->diagonal), b, x);
    if (omega != 1)
        vector_axpby(ctx, R->A->info.rows, omega, x, 0, x);
}

/* Whether some slices read more planes than the matrix's narrow view has. */
static bool has_widened(const relaxation *R)
{
    const matrix_values *values = segments_of(R);
    double wider = 0;
    for (int planes = values ? values->narrow.planes : MAX_PLANES; planes < MAX_PLANES; planes++)
        wider += R->slices[planes];
    return wider > 0;
}

mopla_status relaxation_sweep(const relaxation *R, read_precision width, jacobi_step step)
{
    mopla_context *ctx = R->A->ctx;
    const sparse_matrix *A = as_sliced(R->A);
    step.inverse = *jacobi_diagonal(R->diagonal);
    if (!A) {
        PASS(operator_apply(R->A, width, step.x, step.next, NULL));
        ctx->backend->smoother->relax_from_product(ctx, R->A->info.rows, NULL, &step);
        return MOPLA_OK;
    }
    const uint8_t *planes = width == READ_NARROW && has_widened(R) ? R->planes : NULL;
    step.waiting = R->waiting;
    step.shift = width == READ_NARROW && !R->planes ? A->shift : NULL; /* it is for slices that never widen */
    off_diagonal_start(A, step.x);
    for (const matrix_part *part = A->parts; part < A->parts + A->part_count; part++) {
        ctx->backend->smoother->relax(ctx, &part->pattern, part_values(part, width), planes, &step);
        planes = planes ? planes + part->pattern.slice_count : NULL;
    }
    if (A->off_diagonal) {
        off_diagonal_finish(A, planes ? READ_EXACT : width, &(product){.alpha = 1, .y = step.next});
        ctx->backend->smoother->relax_from_product(ctx, A->off_diagonal->rows, A->off_diagonal->places,
                                                   &step);
    }
    return MOPLA_OK;
}

mopla_status relaxation_widen(relaxation *R, widening w, bool *widened)
{
    mopla_context *ctx = R->A->ctx;
    const matrix_values *values = segments_of(R);
    *widened = false;
    if (!values)
        return MOPLA_OK;
    const sparse_matrix *A = as_sparse_matrix(R->A);
    const relaxation before = *R;
    uint8_t *planes = R->planes;
    w.step.inverse = *jacobi_diagonal(R->diagonal);
    w.most_planes = values->exact.planes;
    w.slices = ctx->scalars;
    for (const matrix_part *part = A->parts; part < A->parts + A->part_count; part++) {
        ctx->backend->smoother->widen_slices(ctx, &part->pattern, planes, &w);
        planes += part->pattern.slice_count;
    }
    ctx->communicator->sum(ctx, w.slices, MAX_PLANES);
    PASS(context_fetch(ctx, w.slices, R->slices, sizeof R->slices));
    for (int k = values->narrow.planes; k < MAX_PLANES; k++)
        *widened |= R->slices[k] != before.slices[k];
    return MOPLA_OK;
}

mopla_format_set relaxation_formats(const relaxation *R, mopla_format *narrowest)
{
    *narrowest = operator_format(R->A, READ_NARROW);
    if (!has_widened(R))
        return format_set_of(*narrowest);
    mopla_format_set formats = 0;
    for (mopla_view view = segments_of(R)->exact; view.planes > 0; view.planes--)
        if (R->slices[view.planes - 1] > 0)
            formats |= format_set_of(*narrowest = view_reading(&view));
    return formats;
}
