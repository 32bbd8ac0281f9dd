/* KLU reads a matrix by columns, so it factors the transpose of our rows, and solves with the transpose of
 * that. */
#include "solvers/precond/direct/direct.h"

#include <float.h>
#include <klu.h>

#include "accessor/view.h"
#include "core/memory.h"
#include "sparse/csr/matching.h"

/* An index and a value for each entry, with the room that KLU leaves for growth. */
static const double entry_bytes = 16 * 1.2;

struct direct_factors {
    host_csr A; /* matched and scaled, until it is factored */
    int64_t *columns;
    matching m;
    int64_t rows;
    double *vectors; /* two */
    direct_estimate estimate;
    klu_l_common common;
    klu_l_symbolic *symbolic;
    klu_l_numeric *numeric;
};

void direct_release(mopla_context *ctx, direct_factors *f)
{
    if (!f)
        return;
    klu_l_free_numeric(&f->numeric, &f->common);
    klu_l_free_symbolic(&f->symbolic, &f->common);
    rows_release(ctx, &f->A);
    matching_release(ctx, &f->m);
    host_release(ctx, f->columns);
    host_release(ctx, f->vectors);
    host_release(ctx, f);
}

static mopla_status refuse_singular(mopla_context *ctx)
{
    return FAILURE(ctx, MOPLA_SINGULAR, "the matrix is singular to working precision");
}

static mopla_status explain(mopla_context *ctx, const direct_factors *f)
{
    return f->common.status == KLU_SINGULAR
               ? refuse_singular(ctx)
               : FAILURE(ctx, MOPLA_OUT_OF_MEMORY, "there is no memory for the sparse LU factors");
}

mopla_status direct_analyse(mopla_operator *A, const matrix_form *form, direct_factors **factors,
                            direct_estimate *estimate)
{
    mopla_context *ctx = A->ctx;
    if (!context_is_alone(ctx))
        return INVALID(ctx, "the direct solve needs the whole matrix on one rank");
    PASS(HOST_NEW(ctx, 1, factors));
    direct_factors *f = *factors;
    *f = (direct_factors){.rows = A->info.rows};
    klu_l_defaults(&f->common);
    f->common.scale = 0;
    PASS(read_own_block(A, form, false, &f->A));
    PASS(csr_match(ctx, EXCHANGE_IF_TINY, &f->A, &f->m));
    PASS(HOST_NEW(ctx, 2 * f->rows, &f->vectors));
    PASS(HOST_NEW(ctx, rows_entries(&f->A), &f->columns));
    for (int64_t e = 0; e < rows_entries(&f->A); e++)
        f->columns[e] = f->A.column[e];
    if (f->rows > 0 && !(f->symbolic = klu_l_analyze(f->rows, f->A.start, f->columns, &f->common)))
        return explain(ctx, f);
    const double entries = f->symbolic ? f->symbolic->lnz + f->symbolic->unz + (double)f->symbolic->nzoff : 0;
    *estimate = f->estimate =
        (direct_estimate){f->symbolic ? f->symbolic->est_flops : 0, entries, entry_bytes * entries};
    return MOPLA_OK;
}

mopla_status direct_factor(mopla_context *ctx, direct_factors *f)
{
    if (f->rows == 0)
        return MOPLA_OK;
    PASS(host_check_capacity(ctx, "the sparse LU factorisation", f->estimate.bytes));
    if (!(f->numeric = klu_l_factor(f->A.start, f->columns, f->A.value, f->symbolic, &f->common)))
        return explain(ctx, f);
    klu_l_condest(f->A.start, f->A.value, f->symbolic, f->numeric, &f->common);
    rows_release(ctx, &f->A);
    host_release(ctx, f->columns);
    f->columns = NULL;
    return f->common.condest < 1 / DBL_EPSILON ? MOPLA_OK : refuse_singular(ctx);
}

mopla_status direct_apply(mopla_context *ctx, direct_factors *f, const double *b, double *x)
{
    const int64_t n = f->rows;
    double *given = f->vectors, *solved = given + n;
    if (n == 0)
        return MOPLA_OK;
    PASS(ctx->backend->memory->download(ctx, b, given, (size_t)n * sizeof *b));
    for (int64_t j = 0; j < n; j++)
        solved[j] = f->m.left[j] * given[f->m.row_of[j]];
    klu_l_tsolve(f->symbolic, f->numeric, n, 1, solved, &f->common);
    for (int64_t j = 0; j < n; j++)
        solved[j] *= f->m.right[j];
    return ctx->backend->memory->upload(ctx, solved, x, (size_t)n * sizeof *x);
}

void direct_describe(const direct_factors *f, mopla_operator_info *info)
{
    info->entries = f->numeric ? f->numeric->lnz + f->numeric->unz + f->numeric->nzoff - f->rows : 0;
    info->fp64_bytes = info->iteration_bytes = info->bytes = (int64_t)f->common.memusage + 36 * f->rows;
    info->formats = info->iteration_formats = format_set_of(MOPLA_FP64);
}
