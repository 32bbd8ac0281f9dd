#include "solvers/krylov/null_space.h"

#include <float.h>
#include <inttypes.h>

#include "core/memory.h"
#include "dense/vector.h"
#include "solvers/rows.h"
#include "sparse/csr/algebra.h"
#include "sparse/reader/floating.h"
#include "sparse/reader/reader.h"
#include "sparse/sliced/kernels.h"
#include "sparse/sliced/pack.h"
#include "sparse/sliced/pattern.h"

enum { STREAM = 26 };

/* A z counts as zero within this share of |A| |z|: the rounding of an assembly, or, where the caller names z,
 * that of a file too. */
static const double found_tolerance = 32 * DBL_EPSILON, named_tolerance = 1e-6;

void null_space_release(mopla_context *ctx, null_space *space)
{
    part_release(ctx, &space->Z);
    part_release(ctx, &space->Zt);
    device_release(ctx, space->coefficients);
    *space = (null_space){.kind = space->kind, .revision = -1};
}

static void multiply(mopla_context *ctx, const matrix_part *part, product p)
{
    if (part->pattern.rows > 0)
        ctx->backend->sliced->multiply(ctx, &part->pattern, &part->values.exact, NULL, &p);
}

void null_space_remove(mopla_context *ctx, const null_space *space, double *x)
{
    if (space->count == 0)
        return;
    vector_zero(ctx, space->count, space->coefficients); /* for a process without rows */
    multiply(ctx, &space->Zt, (product){1, x, .y = space->coefficients});
    ctx->communicator->sum(ctx, space->coefficients, space->count);
    multiply(ctx, &space->Z, (product){-1, space->coefficients, 1, x, .dot = NULL});
}

static mopla_status pack(mopla_context *ctx, const host_csr *rows, matrix_part *part)
{
    const mopla_view fp64 = view_packed(MOPLA_FP64, 0, 1);
    const csr_view view = rows_view(rows, 0);
    mopla_status status;
    sliced host = {0};
    TRY(pattern_create(ctx, ctx->host, &view, NULL, &host));
    TRY(values_pack(ctx, &(matrix_values){.exact = fp64, .narrow = fp64}, &host, &view, ON_HOST,
                    &part->values));
    TRY(pattern_move_to_device(ctx, &host, &part->pattern));
done:
    host_release(ctx, host.slices);
    host_release(ctx, host.indices);
    return status;
}

static mopla_status pack_basis(mopla_context *ctx, const host_csr *Z, null_space *space)
{
    mopla_status status;
    host_csr Zt;
    TRY(csr_transpose(ctx, Z, &Zt));
    TRY(pack(ctx, Z, &space->Z));
    TRY(pack(ctx, &Zt, &space->Zt));
done:
    rows_release(ctx, &Zt);
    return status;
}

static mopla_status list_members(mopla_context *ctx, const double *part, host_csr *Z, double **sizes)
{
    PASS(HOST_NEW(ctx, Z->cols, sizes));
    memset(*sizes, 0, (size_t)Z->cols * sizeof **sizes);
    PASS(HOST_NEW(ctx, Z->rows + 1, &Z->start));
    for (int64_t row = 0; row < Z->rows; row++)
        Z->start[row + 1] = part[row] >= 0;
    PASS(csr_allocate_entries(ctx, Z));
    for (int64_t row = 0; row < Z->rows; row++)
        if (part[row] >= 0)
            (*sizes)[Z->column[Z->start[row]] = (int32_t)part[row]]++;
    return MOPLA_OK;
}

/* ||A z||, and the norm of |A| |z|, for z = work[0]. */
static mopla_status measure_product(mopla_operator *A, double *const work[4], double *norm, double *size)
{
    double *z = work[0], *Az = work[1], *terms = work[2];
    vector_zero(A->ctx, A->info.rows, Az);
    if (has_entries(A))
        rows_find_residual(A, Az, z, NULL, terms);
    else
        PASS(rows_estimate_terms(A, NULL, z, Az, work[3], terms));
    PASS(operator_apply(A, READ_EXACT, z, Az, NULL));
    PASS(vector_norm(A->ctx, A->info.rows, Az, norm));
    return vector_norm(A->ctx, A->info.rows, terms, size);
}

/* In an enclosed flow a constant pressure is a null vector. If so, the constraints become the one floating
 * part. */
static mopla_status try_constraints(mopla_operator *A, const matrix_form *form, double tolerance,
                                    double *const work[4], double *part, int64_t *count)
{
    mopla_context *ctx = A->ctx;
    const int64_t n = A->info.rows;
    double norm, size;
    for (int64_t row = 0; row < n; row++)
        part[row] = form->roles[row] == ROW_CONSTRAINT;
    PASS(context_agree_on_gpu(ctx,
                              ctx->backend->memory->upload(ctx, part, work[0], (size_t)n * sizeof *part)));
    PASS(measure_product(A, work, &norm, &size));
    *count = norm <= tolerance * size;
    for (int64_t row = 0; row < n; row++)
        part[row]--;
    return MOPLA_OK;
}

static mopla_status draft_constants(mopla_operator *A, const matrix_form *form, double *const work[4],
                                    null_space *space, host_csr *Z)
{
    mopla_context *ctx = A->ctx;
    mopla_status status;
    double *part = NULL, *sizes = NULL;
    const double tolerance = space->kind == MOPLA_NULL_AUTO ? found_tolerance : named_tolerance;
    TRY(find_floating_parts(A, tolerance, &part, &Z->cols));
    if (Z->cols == 0 && form->constraints > 0) {
        TRY(context_agree(ctx, part ? MOPLA_OK : HOST_NEW(ctx, A->info.rows, &part)));
        TRY(try_constraints(A, form, tolerance, work, part, &Z->cols));
    }
    if (Z->cols == 0)
        goto done;
    const size_t bytes = (size_t)Z->cols * sizeof *sizes;
    TRY(context_agree(ctx, list_members(ctx, part, Z, &sizes)));
    TRY(context_agree(ctx, DEVICE_NEW(ctx, Z->cols, &space->coefficients)));
    TRY(context_agree_on_gpu(ctx, ctx->backend->memory->upload(ctx, sizes, space->coefficients, bytes)));
    ctx->communicator->sum(ctx, space->coefficients, Z->cols);
    TRY(context_fetch(ctx, space->coefficients, sizes, bytes));
    for (int64_t e = 0; e < rows_entries(Z); e++)
        Z->value[e] = 1 / sqrt(sizes[Z->column[e]]);
done:
    host_release(ctx, part);
    host_release(ctx, sizes);
    return status;
}

/* Make column j of V orthonormal to those before it, by Gram-Schmidt, twice. */
static mopla_status orthonormalise(const mopla_operator *A, int64_t j, double *V)
{
    mopla_context *ctx = A->ctx;
    const int64_t n = A->info.rows;
    double *v = V + j * n, first_norm, norm, dot;
    PASS(vector_check_finite(ctx, "a null vector", A->distribution.rows, v));
    PASS(vector_norm(ctx, n, v, &first_norm));
    for (int64_t k = 0; k < 2 * j; k++) {
        PASS(vector_dot(ctx, n, V + k % j * n, v, &dot));
        vector_axpby(ctx, n, -dot, V + k % j * n, 1, v);
    }
    PASS(vector_norm(ctx, n, v, &norm));
    if (!(norm > 1e-10 * first_norm))
        return INVALID(ctx, "null vector %" PRId64 " is zero, or a combination of those before it", j + 1);
    vector_axpby(ctx, n, 1 / norm, v, 0, v);
    return MOPLA_OK;
}

static mopla_status allocate_dense(mopla_context *ctx, null_space *space, host_csr *Z, double **V,
                                   double **column)
{
    PASS(HOST_NEW(ctx, Z->rows + 1, &Z->start));
    for (int64_t row = 0; row < Z->rows; row++)
        Z->start[row + 1] = Z->cols;
    PASS(csr_allocate_entries(ctx, Z));
    PASS(HOST_NEW(ctx, Z->rows, column));
    PASS(DEVICE_NEW(ctx, Z->cols, &space->coefficients));
    return DEVICE_NEW(ctx, Z->rows * Z->cols, V);
}

/* NULL stands for one constant vector. */
static mopla_status draft_given(mopla_operator *A, const double *vectors, double *work, null_space *space,
                                host_csr *Z)
{
    mopla_context *ctx = A->ctx;
    const int64_t n = A->info.rows;
    const int32_t *order = A->twin ? NULL : A->order;
    mopla_status status;
    double *V = NULL, *column = NULL;
    TRY(context_agree(ctx, allocate_dense(ctx, space, Z, &V, &column)));
    for (int32_t j = 0; j < Z->cols; j++) {
        ctx->backend->vector->fill(ctx, n, 1, work);
        TRY(context_agree_on_gpu(
            ctx, vectors ? ctx->backend->memory->upload(ctx, vectors + j * n, work, (size_t)n * sizeof *work)
                         : MOPLA_OK));
        if (order)
            ctx->backend->vector->gather(ctx, n, order, MOPLA_FP64, work, V + j * n);
        else
            vector_copy(ctx, n, work, V + j * n);
        TRY(orthonormalise(A, j, V));
        TRY(context_fetch(ctx, V + j * n, column, (size_t)n * sizeof *column));
        for (int64_t row = 0; row < n; row++) {
            Z->column[row * Z->cols + j] = j;
            Z->value[row * Z->cols + j] = column[row];
        }
    }
done:
    device_release(ctx, V);
    host_release(ctx, column);
    return status;
}

/* A random combination shows any vector that is wrong. */
mopla_status null_space_check(mopla_operator *A, const null_space *space, double *const work[4])
{
    mopla_context *ctx = A->ctx;
    double norm, size;
    ctx->backend->vector->randomise(ctx, space->count, STREAM, 0, NULL, space->coefficients);
    multiply(ctx, &space->Z, (product){1, space->coefficients, .y = work[0]});
    PASS(measure_product(A, work, &norm, &size));
    return norm <= named_tolerance * size
               ? MOPLA_OK
               : INVALID(ctx, "the matrix does not map the null space to zero: A z is %.1e of |A| |z|",
                         norm / size);
}

/* A matrix that passes for symmetric may still have column sums that are not zero. Z' A u is then above
 * rounding. */
static mopla_status is_left_null_too(mopla_operator *A, const null_space *space, double *const work[4],
                                     bool *is_null)
{
    mopla_context *ctx = A->ctx;
    double size, norm;
    vector_randomise(ctx, A->distribution.cols, STREAM, work[0]);
    PASS(operator_apply(A, READ_EXACT, work[0], work[1], NULL));
    PASS(vector_norm(ctx, A->info.rows, work[1], &size));
    null_space_remove(ctx, space, work[1]);
    PASS(vector_norm(ctx, context_rank(ctx) == 0 ? space->count : 0, space->coefficients, &norm));
    *is_null = norm <= found_tolerance * size;
    return MOPLA_OK;
}

mopla_status null_space_create(mopla_operator *A, const matrix_form *form, int64_t columns,
                               const double *vectors, double *const work[4], null_space *space)
{
    mopla_context *ctx = A->ctx;
    const bool is_given = space->kind == MOPLA_NULL_GIVEN, by_parts = !is_given && can_read_rows(A);
    mopla_status status;
    host_csr Z = {A->info.rows, is_given ? columns : 1, .start = NULL};
    TRY(by_parts ? draft_constants(A, form, work, space, &Z)
                 : draft_given(A, is_given ? vectors : NULL, work[0], space, &Z));
    if (Z.cols == 0 && space->kind == MOPLA_NULL_CONSTANT)
        TRY(INVALID(ctx, "the matrix does not map constants to zero: each connected part has a row whose sum "
                         "is not zero"));
    if (Z.cols > 0)
        TRY(context_agree(ctx, Z.rows > 0 ? pack_basis(ctx, &Z, space) : MOPLA_OK));
    space->count = Z.cols;
    if (!by_parts)
        TRY(null_space_check(A, space, work));
    bool is_null = true;
    if (space->kind == MOPLA_NULL_AUTO && space->count > 0)
        TRY(is_left_null_too(A, space, work, &is_null));
    if (!is_null)
        null_space_release(ctx, space);
done:
    rows_release(ctx, &Z);
    return status;
}
