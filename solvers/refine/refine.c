/* mopla_refine takes the right-hand sides a batch at a time, and gives its verdict on each. A column that
 * would bring b or x near the ends of a double's range is first divided by a power of two. */
#include <inttypes.h>

#include <mopla/lu.h>

#include "core/memory.h"
#include "dense/lu/lu.h"
#include "dense/tile/symmetric.h"
#include "dense/tile/user_matrix.h"
#include "dense/vector.h"
#include "solvers/refine/refinement.h"

enum { BATCH_TILES = 5 };

/* to = from times 2^exponent, which may itself be outside a double's range. */
static void copy_scaled(const refinement *c, const double *from, int exponent, double *to)
{
    do {
        const int part = (int)max64(-1000, min64(exponent, 1000));
        vector_axpby(c->ctx, c->B.rows, ldexp(1, part), from, 0, to);
        from = to;
        exponent -= part;
    } while (exponent != 0);
}

static mopla_status take_batch(refinement *c, const tile *B, int64_t first)
{
    PASS(refine_measure_other(c, B, NULL));
    for (int j = 0; j < B->cols; j++) {
        const double size = size_of(c, SIZE_OTHER, j);
        if (isinf(size))
            return INVALID(c->ctx, "right-hand side %" PRId64 " has a NaN or an infinity", first + j + 1);
        const int exponent = size > 0 ? ilogb(size) : 0, norm = ilogbl(c->e->norm);
        c->exponents[j] =
            exponent - (int)max64(max64(norm, 0) - 900, min64(exponent, min64(960, norm + 850)));
        c->b_sizes[j] = ldexp(size, -c->exponents[j]);
        copy_scaled(c, column_of(B, j), -c->exponents[j], column_of(&c->B, j));
    }
    return MOPLA_OK;
}

static mopla_status deliver_batch(refinement *c, const tile *X, int64_t first)
{
    mopla_refine_report *report = &c->report;
    mopla_status status = MOPLA_OK;
    report->steps = max64(report->steps, c->steps);
    for (int j = 0; j < X->cols; j++) {
        const double r = size_of(c, SIZE_R, j), x = size_of(c, SIZE_X, j), size = ldexp(x, c->exponents[j]);
        copy_scaled(c, column_of(&c->X, j), c->exponents[j], column_of(X, j));
        report->backward_error = fmax(report->backward_error, backward_error(r, c->e->norm, x));
        report->relative_residual = fmax(report->relative_residual, r > 0 ? r / c->b_sizes[j] : 0);
        if (isinf(size) || (x > 0 && size < DBL_MIN))
            status = FAILURE(c->ctx, MOPLA_OVERFLOW, "solution %" PRId64 " is too %s for a double",
                             first + j + 1, isinf(size) ? "large" : "small");
        else if (c->errors[j] > refine_acceptable(c))
            status = FAILURE(c->ctx, MOPLA_NOT_CONVERGED,
                             "refinement of solution %" PRId64
                             " stalled at a backward error of %.1e, where %.1e was needed",
                             first + j + 1, c->errors[j], refine_acceptable(c));
        else if (c->unmet[j])
            status = FAILURE(c->ctx, MOPLA_NOT_CONVERGED,
                             "refinement of solution %" PRId64
                             " stalled before it met the equations whose terms are smallest",
                             first + j + 1);
    }
    return status;
}

static void size_batch(refinement *c, int64_t columns)
{
    tile *const tiles[] = {&c->B, &c->X, &c->R, &c->D, &c->W};
    for (int k = 0; k < BATCH_TILES; k++)
        *tiles[k] =
            tile_of_doubles(c->memory + SIZES * MOST_COLUMNS + k * c->t.n * columns, c->t.n, columns, c->t.n);
}

/* The failure that a call reports, with its message. A later one replaces it, unless the matrix is singular.
 */
typedef struct verdict {
    mopla_status status;
    char message[MESSAGE_BYTES];
} verdict;

static void note(const refinement *c, mopla_status status, verdict *v)
{
    if (status == MOPLA_OK || v->status == MOPLA_SINGULAR)
        return;
    v->status = status;
    memcpy(v->message, c->ctx->message, sizeof v->message);
}

/* Scaling by the largest entries can leave a sparse matrix far from its best units, so a batch that is solved
 * gets a second hearing in its own. */
static mopla_status judge_condition(refinement *c, bool is_solved, verdict *v)
{
    const double limit = c->options.max_condition;
    if (c->e->condition == 0)
        PASS(refine_estimate_condition(c));
    double condition = c->e->condition, sensitivity = INFINITY;
    if (condition >= limit && is_solved && !factors_kind_of(c->F)->scales_best)
        PASS(refine_estimate_sensitivity(c, &sensitivity));
    condition = fmin(condition, sensitivity);
    c->report.condition_estimate = fmax(c->report.condition_estimate, condition);
    if (condition >= limit)
        note(c,
             FAILURE(c->ctx, MOPLA_SINGULAR,
                     "the matrix is singular to working precision: its condition number is about %.1e after "
                     "equilibration",
                     condition),
             v);
    else if (condition == 0 && v->status == MOPLA_OK)
        note(c,
             FAILURE(
                 c->ctx, MOPLA_NOT_CONVERGED,
                 "the factors are too narrow to show that the matrix is not singular, and may not fall back"),
             v);
    return MOPLA_OK;
}

static mopla_status solve_batch(refinement *c, const tile *B, const tile *X, int64_t first, verdict *v)
{
    size_batch(c, B->cols);
    c->steps = 0;
    bool is_solved = false;
    if (B->cols > 0) {
        PASS(context_agree(c->ctx, take_batch(c, B, first)));
        PASS(CHECK_SAME(c->ctx, "right-hand sides", sum_of(B->cols, c->b_sizes)));
        PASS(refine_batch(c));
        const mopla_status delivered = deliver_batch(c, X, first);
        is_solved = delivered == MOPLA_OK;
        note(c, delivered, v);
    }
    return isinf(c->options.max_condition) ? MOPLA_OK : judge_condition(c, is_solved, v);
}

static mopla_status refine(refinement *c, const tile *B, const tile *X, verdict *v)
{
    mopla_context *ctx = c->ctx;
    const int64_t n = B->rows, most = min64(B->cols, MOST_COLUMNS);
    PASS(context_agree(ctx, tiling_create(ctx, n, 1, &c->t)));
    PASS(context_agree(ctx, DEVICE_NEW(ctx, SIZES * MOST_COLUMNS + BATCH_TILES * n * most, &c->memory)));
    PASS(factors_kind_of(c->F)->get_equilibration(c->F, c->A, &c->e));
    c->sizes = c->memory;
    c->goal = fmin(4, sqrt((double)n)) * DBL_EPSILON / 2;
    c->enough = fmax(4, sqrt((double)n)) * DBL_EPSILON / 2;
    if (most == 0)
        return solve_batch(c, B, X, 0, v);
    for (int64_t first = 0; first < B->cols; first += most) {
        const int64_t columns = min64(most, B->cols - first);
        const tile given = tile_part(*B, 0, first, n, columns), wanted = tile_part(*X, 0, first, n, columns);
        PASS(solve_batch(c, &given, &wanted, first, v));
    }
    return MOPLA_OK;
}

void mopla_refine_options_init(mopla_refine_options *options, size_t size)
{
    const mopla_refine_options defaults = MOPLA_REFINE_OPTIONS_INIT;
    sized_init(&defaults, options, size);
}

static mopla_status read_options(mopla_context *ctx, int64_t n, const mopla_refine_options *given,
                                 mopla_refine_options *options)
{
    PASS(sized_read(ctx, "mopla_refine_options", given, options));
    if (!(options->max_condition >= 0))
        return INVALID(ctx, "max_condition is %g, but must be positive, or 0", options->max_condition);
    if (options->max_condition == 0)
        options->max_condition = 1 / DBL_EPSILON;
    options->max_gmres_iterations =
        options->max_gmres_iterations < 0 ? 60 + n / 100 : min64(options->max_gmres_iterations, INT32_MAX);
    return MOPLA_OK;
}

static mopla_status check_sides(const mopla_operator *A, int64_t columns, const double *B, int64_t ldb,
                                const double *X, int64_t ldx, tile *given, tile *wanted)
{
    PASS(check_columns(A->ctx, "B", A->info.rows, columns, B, ldb, given));
    PASS(check_columns(A->ctx, "X", A->info.rows, columns, X, ldx, wanted));
    PASS(check_apart(A->ctx, given, wanted));
    const tile resident = operator_dense_traits(A).resident;
    return resident.data ? check_apart(A->ctx, &resident, wanted) : MOPLA_OK;
}

mopla_status mopla_refine(mopla_operator *A, mopla_operator *F, const mopla_refine_options *options,
                          int64_t columns, const double *B, int64_t ldb, double *X, int64_t ldx,
                          mopla_refine_report *report)
{
    if (!A)
        return MOPLA_INVALID_INPUT;
    mopla_context *ctx = A->ctx;
    const int64_t n = A->info.rows;
    refinement c = {
        .ctx = ctx, .A = A, .F = F, .options = MOPLA_REFINE_OPTIONS_INIT, .report = MOPLA_REFINE_REPORT_INIT};
    tile given, wanted;
    PASS(context_agree(ctx, sized_write(ctx, "mopla_refine_report", &c.report, report)));
    PASS(context_agree(ctx, read_options(ctx, n, options, &c.options)));
    PASS(context_agree(
        ctx,
        F && F->kind->widen && F->ctx == ctx && F->info.rows == n && A->kind->fill
            ? MOPLA_OK
            : INVALID(
                  ctx,
                  "refinement needs a dense matrix, and LU or Cholesky factors of its order and context")));
    PASS(context_agree(ctx, check_sides(A, columns, B, ldb, X, ldx, &given, &wanted)));
    PASS(CHECK_SAME(ctx, "number of columns and options", (double)columns, (double)c.options.max_steps,
                    (double)c.options.max_gmres_iterations, c.options.fall_back, c.options.max_condition));
    verdict v = {MOPLA_OK, ""};
    const bool may_fall_back = F->info.rounded && c.options.fall_back;
    PASS(user_matrix_make_resident(A, may_fall_back ? (double)F->info.fp64_bytes : 0, &c.A));
    device_pool pool, *outer = device_pool_switch(ctx, ctx->backend->separate_memory ? &pool : NULL);
    mopla_status status = synchronize_all(ctx, n > 0 ? refine(&c, &given, &wanted, &v) : MOPLA_OK);
    device_pool_switch(ctx, outer);
    device_release(ctx, c.memory);
    tiling_release(&c.t);
    mopla_operator_destroy(c.A);
    if (status != MOPLA_OK || v.status == MOPLA_OVERFLOW)
        c.report.backward_error = c.report.relative_residual = INFINITY;
    if (status == MOPLA_SINGULAR)
        c.report.condition_estimate = INFINITY;
    if (status == MOPLA_OK && v.status != MOPLA_OK)
        status = FAILURE(ctx, v.status, "%s", v.message);
    c.report.fallback = *factors_kind_of(F)->fallback(F);
    c.report.refinement = c.report.fallback               ? MOPLA_REFINEMENT_FP64
                          : c.report.gmres_iterations > 0 ? MOPLA_REFINEMENT_GMRES
                                                          : MOPLA_REFINEMENT_CLASSICAL;
    PASS(sized_write(ctx, "mopla_refine_report", &c.report, report));
    return status;
}

const char *mopla_fallback_reason(mopla_fallback fallback)
{
    static const char *const reasons[] = {
        [MOPLA_FALLBACK_NONE] = "",
        [MOPLA_FALLBACK_SINGULAR] = "a pivot was lost in the narrow factors' rounding",
        [MOPLA_FALLBACK_NOT_FINITE] = "the narrow factors overflowed",
        [MOPLA_FALLBACK_STALLED] = "refinement stalled with the narrow factors",
    };
    return (size_t)fallback < sizeof reasons / sizeof *reasons ? reasons[fallback] : NULL;
}

mopla_status mopla_lu_solve(mopla_context *ctx, int64_t n, const double *array, int64_t lda,
                            const mopla_lu_options *options, int64_t columns, const double *B, int64_t ldb,
                            double *X, int64_t ldx, mopla_refine_report *report)
{
    mopla_status status;
    mopla_operator *A = NULL, *resident = NULL, *F = NULL;
    mopla_lu_options factoring = MOPLA_LU_OPTIONS_INIT;
    mopla_refine_options refining = MOPLA_REFINE_OPTIONS_INIT;
    tile given, wanted;
    TRY(mopla_dense_wrap(ctx, n, array, lda, &A));
    TRY(context_agree(ctx, sized_write(ctx, "mopla_refine_report",
                                       &(mopla_refine_report){sizeof *report, .backward_error = INFINITY,
                                                              .relative_residual = INFINITY},
                                       report)));
    TRY(context_agree(ctx, sized_read(ctx, "mopla_lu_options", options, &factoring)));
    TRY(context_agree(ctx,
                      check_sides(A, columns, B, ldb, X, ldx, &given, &wanted))); /* before the long work */
    TRY(user_matrix_make_resident(A, lu_factor_bytes(n, &factoring), &resident));
    TRY(mopla_lu_create(resident, options, &F));
    refining.monitor = factoring.monitor;
    refining.monitor_user = factoring.monitor_user;
    TRY(mopla_refine(resident, F, &refining, columns, B, ldb, X, ldx, report));
done:
    mopla_operator_destroy(F);
    mopla_operator_destroy(resident);
    mopla_operator_destroy(A);
    return status;
}
