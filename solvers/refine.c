/* Iterative refinement with a factorisation F of A: x += F (b - A x) for as long as that gains quickly; then
 * GMRES on the correction, with F as its preconditioner (Carson and Higham 2017); then both again with F made
 * in FP64.
 *
 * A column that would bring b or x near the ends of a double's range is first divided by a power of two. */
#include <float.h>
#include <inttypes.h>

#include <mopla/lu.h>

#include "core/memory.h"
#include "dense/general.h"
#include "dense/symmetric.h"
#include "dense/vector.h"
#include "solvers/solver.h"

enum { MOST_COLUMNS = 256, GMRES_RESTART = 50 };

static const double roundoff = DBL_EPSILON / 2, least_gain = 4;

/* The largest entries of a column of r and x, as they are and equilibrated; and of r over its rows' norms. */
enum { SIZE_R, SIZE_X, SIZE_SCALED_R, SIZE_SCALED_X, SIZE_WEIGHTED_R, SIZES };

typedef struct refinement {
    mopla_context *ctx;
    mopla_operator *A, *F;
    mopla_refine_options options;
    mopla_refine_report report;
    tiling t;
    long double norm;    /* of A */
    double goal, enough; /* backward errors: where to stop, and what to accept if that stalls */
    bool stalled;        /* classical steps ended by themselves */
    bool sharp;          /* the factors gained a hundredfold in a step, or have all bits */
    double *memory;
    /* A batch of the columns. */
    tile B, X, R, D;
    double *sizes, fetched[SIZES * MOST_COLUMNS];
    int exponents[MOST_COLUMNS];
    double b_sizes[MOST_COLUMNS], errors[MOST_COLUMNS];
    int64_t steps;
} refinement;

static double *column_of(const tile *T, int64_t j)
{
    return tile_column(T, j).data;
}

static mopla_status bound_task(void *data, int64_t size, int worker)
{
    (void)worker;
    const refinement *c = data;
    const equilibration *e = c->F->scaling;
    const double *scale = size == SIZE_SCALED_R     ? e->rows
                          : size == SIZE_SCALED_X   ? e->inverse_columns
                          : size == SIZE_WEIGHTED_R ? e->row_weights
                                                    : NULL;
    c->t.kernels->bound_columns(c->ctx, size == SIZE_X || size == SIZE_SCALED_X ? &c->X : &c->R, scale,
                                c->sizes + size * MOST_COLUMNS);
    return MOPLA_OK;
}

/* The first `count` of the sizes. */
static mopla_status fetch_sizes(refinement *c, int count)
{
    vector_zero(c->ctx, SIZES * MOST_COLUMNS, c->sizes);
    PASS(tiling_batch(&c->t, count, bound_task, c));
    return c->ctx->backend->memory->download(c->ctx, c->sizes, c->fetched, sizeof c->fetched);
}

static double size_of(const refinement *c, int size, int j)
{
    return c->fetched[size * MOST_COLUMNS + j];
}

static double backward_error(double r, long double norm, double x)
{
    return !isfinite(r) || !isfinite(x) ? INFINITY : r == 0 ? 0 : (double)(r / (norm * x));
}

/* R = B - A X, and each column's error. *worst is the largest. */
static mopla_status measure(refinement *c, double *worst)
{
    const equilibration *e = c->F->scaling;
    PASS(announce_work(c->ctx, c->options.monitor, c->options.monitor_user, 1));
    PASS(mopla_apply_columns(c->A, c->X.cols, 1, c->X.data, c->X.leading, 0, c->R.data, c->R.leading));
    vector_axpby(c->ctx, (int64_t)c->R.rows * c->R.cols, 1, c->B.data, -1, c->R.data);
    PASS(fetch_sizes(c, e ? SIZES : SIZE_SCALED_R));
    *worst = 0;
    for (int j = 0; j < c->X.cols; j++) {
        c->errors[j] = backward_error(size_of(c, SIZE_R, j), c->norm, size_of(c, SIZE_X, j));
        if (e) /* a row's weight is up to twice the reciprocal of its norm */
            c->errors[j] = fmax(
                fmax(c->errors[j], backward_error(size_of(c, SIZE_WEIGHTED_R, j), 2, size_of(c, SIZE_X, j))),
                backward_error(size_of(c, SIZE_SCALED_R, j), e->scaled_norm, size_of(c, SIZE_SCALED_X, j)));
        *worst = fmax(*worst, c->errors[j]);
    }
    return MOPLA_OK;
}

static mopla_status refine_classically(refinement *c, double *worst)
{
    PASS(c->F->kind->apply_columns(c->F, &c->B, &c->X));
    PASS(measure(c, worst));
    double before = INFINITY;
    c->stalled = false;
    c->sharp = !c->F->info.rounded;
    for (int64_t step = 0; step < c->options.max_steps; step++) {
        if (*worst <= c->goal || (c->stalled = *worst * least_gain >= before))
            break;
        before = *worst;
        PASS(c->F->kind->apply_columns(c->F, &c->R, &c->D));
        for (int j = 0; j < c->X.cols; j++)
            if (c->errors[j] > c->goal)
                vector_axpby(c->ctx, c->X.rows, 1, column_of(&c->D, j), 1, column_of(&c->X, j));
        c->steps++;
        PASS(measure(c, worst));
        c->sharp |= *worst * 100 < before;
    }
    return MOPLA_OK;
}

static int watch_gmres(void *user, const mopla_progress *progress)
{
    (void)progress;
    const refinement *c = user;
    return announce_work(c->ctx, c->options.monitor, c->options.monitor_user, 1) != MOPLA_OK;
}

/* It need not reach its own tolerance: the backward error judges what it found. */
static mopla_status correct_by_gmres(refinement *c, int j, mopla_solver **solver)
{
    mopla_solver_options options = MOPLA_SOLVER_OPTIONS_INIT;
    mopla_report report = MOPLA_REPORT_INIT;
    options.method = MOPLA_METHOD_GMRES;
    options.restart = GMRES_RESTART;
    options.basis_storage = MOPLA_FP64;
    options.rtol = fmin(fmax(c->goal / c->errors[j] / 4, 1e-8), 0.01);
    options.max_iterations =
        min64(GMRES_RESTART, c->options.max_gmres_iterations - c->report.gmres_iterations);
    options.monitor = watch_gmres;
    options.monitor_user = c;
    PASS(*solver ? mopla_solver_set_options(*solver, &options) : solver_create(c->A, c->F, &options, solver));
    double *d = column_of(&c->D, j);
    vector_zero(c->ctx, c->D.rows, d);
    const mopla_status status = mopla_solve(*solver, column_of(&c->R, j), d, &report);
    c->report.gmres_iterations += report.iterations;
    vector_axpby(c->ctx, c->D.rows, 1, d, 1, column_of(&c->X, j));
    return status == MOPLA_NOT_CONVERGED ? MOPLA_OK : status;
}

static bool may_iterate(const refinement *c)
{
    return c->report.gmres_iterations < c->options.max_gmres_iterations;
}

static mopla_status refine_by_gmres(refinement *c, double *worst)
{
    mopla_status status = MOPLA_OK;
    mopla_solver *solver = NULL;
    for (double before = INFINITY; *worst > c->enough && *worst * 2 < before && may_iterate(c);) {
        before = *worst;
        for (int j = 0; j < c->X.cols && may_iterate(c); j++)
            if (c->errors[j] > c->goal)
                TRY(correct_by_gmres(c, j, &solver));
        TRY(measure(c, worst));
    }
done:
    mopla_solver_destroy(solver);
    return status;
}

/* The residual's own rounding can reach n roundoffs where all its terms have one sign. If sharp factors stall
 * below that, they are chasing it. */
static double acceptable(const refinement *c)
{
    return c->sharp && c->stalled ? fmax(c->enough, (double)c->t.n * roundoff) : c->enough;
}

static mopla_status refine_batch(refinement *c)
{
    for (double worst;;) {
        PASS(refine_classically(c, &worst));
        if (worst > acceptable(c))
            PASS(refine_by_gmres(c, &worst));
        if (worst <= acceptable(c) || !c->F->info.rounded || !c->options.fall_back)
            return MOPLA_OK;
        PASS(c->F->kind->widen(c->F, c->A, c->options.monitor, c->options.monitor_user));
        c->F->fallback = isinf(worst) ? MOPLA_FALLBACK_NOT_FINITE : MOPLA_FALLBACK_STALLED;
        c->options.max_gmres_iterations += c->report.gmres_iterations;
    }
}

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
    tall_copy(&c->t, B, &c->R);
    PASS(fetch_sizes(c, 1));
    for (int j = 0; j < B->cols; j++) {
        const double size = size_of(c, SIZE_R, j);
        if (isinf(size))
            return INVALID(c->ctx, "right-hand side %" PRId64 " has a NaN or an infinity", first + j + 1);
        const int exponent = size > 0 ? ilogb(size) : 0, norm = ilogbl(c->norm);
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
        report->backward_error = fmax(report->backward_error, backward_error(r, c->norm, x));
        report->relative_residual = fmax(report->relative_residual, r > 0 ? r / c->b_sizes[j] : 0);
        if (isinf(size) || (x > 0 && size < DBL_MIN))
            status = FAILURE(c->ctx, MOPLA_OVERFLOW, "solution %" PRId64 " is too %s for a double",
                             first + j + 1, isinf(size) ? "large" : "small");
        else if (c->errors[j] > acceptable(c))
            status = FAILURE(c->ctx, MOPLA_NOT_CONVERGED,
                             "refinement of solution %" PRId64
                             " stalled at a backward error of %.1e, where %.1e was needed",
                             first + j + 1, c->errors[j], acceptable(c));
    }
    return status;
}

static void size_batch(refinement *c, int64_t columns)
{
    tile *const tiles[] = {&c->B, &c->X, &c->R, &c->D};
    for (int k = 0; k < 4; k++)
        *tiles[k] =
            tile_of_doubles(c->memory + SIZES * MOST_COLUMNS + k * c->t.n * columns, c->t.n, columns, c->t.n);
}

/* Without an equilibration to tell, a lower bound from two products, which only makes the test stricter. */
static mopla_status estimate_norm(refinement *c)
{
    const int64_t n = c->t.n;
    size_batch(c, 2);
    c->ctx->backend->vector->fill(c->ctx, n, 1, column_of(&c->X, 0));
    c->ctx->backend->vector->randomise(c->ctx, n, 0, 0, NULL, column_of(&c->X, 1));
    vector_axpby(c->ctx, 2 * n, ROW_SUM_SCALE, c->X.data, 0, c->X.data);
    PASS(mopla_apply_columns(c->A, 2, 1, c->X.data, n, 0, c->R.data, n));
    PASS(fetch_sizes(c, 1));
    c->norm = fmaxl(fmaxl(size_of(c, SIZE_R, 0), size_of(c, SIZE_R, 1)) / ROW_SUM_SCALE, DBL_TRUE_MIN);
    return isinf(c->norm) ? INVALID(c->ctx, "the matrix has a NaN or an infinity") : MOPLA_OK;
}

static mopla_status refine(refinement *c, const tile *B, const tile *X)
{
    mopla_context *ctx = c->ctx;
    const int64_t n = B->rows, most = min64(B->cols, MOST_COLUMNS);
    mopla_status status = tiling_create(ctx, n, 1, &c->t);
    PASS(context_agree(ctx, status == MOPLA_OK
                                ? DEVICE_NEW(ctx, SIZES * MOST_COLUMNS + 4 * n * max64(most, 2), &c->memory)
                                : status));
    c->sizes = c->memory;
    c->goal = fmin(4, sqrt((double)n)) * roundoff;
    c->enough = fmax(4, sqrt((double)n)) * roundoff;
    c->norm = c->F->scaling ? c->F->scaling->norm : 0;
    if (!c->F->scaling)
        PASS(estimate_norm(c));
    for (int64_t first = 0; first < B->cols; first += most) {
        const int64_t columns = min64(most, B->cols - first);
        const tile given = tile_part(*B, 0, first, n, columns), wanted = tile_part(*X, 0, first, n, columns);
        size_batch(c, columns);
        c->steps = 0;
        PASS(context_agree(ctx, take_batch(c, &given, first)));
        PASS(CHECK_SAME(ctx, "right-hand sides", sum_of(columns, c->b_sizes)));
        PASS(refine_batch(c));
        const mopla_status delivered = deliver_batch(c, &wanted, first);
        status = delivered == MOPLA_OK ? status : delivered;
    }
    return status;
}

void mopla_refine_options_init(mopla_refine_options *options, size_t size)
{
    const mopla_refine_options defaults = MOPLA_REFINE_OPTIONS_INIT;
    sized_init(&defaults, options, size);
}

static mopla_status check_sides(const mopla_operator *A, int64_t columns, const double *B, int64_t ldb,
                                const double *X, int64_t ldx, tile *given, tile *wanted)
{
    PASS(check_columns(A->ctx, "B", A->info.rows, columns, B, ldb, given));
    PASS(check_columns(A->ctx, "X", A->info.rows, columns, X, ldx, wanted));
    PASS(check_apart(A->ctx, given, wanted));
    return A->resident.data ? check_apart(A->ctx, &A->resident, wanted) : MOPLA_OK;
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
    PASS(context_agree(ctx, sized_read(ctx, "mopla_refine_options", options, &c.options)));
    PASS(context_agree(
        ctx,
        F && F->kind->widen && F->ctx == ctx && F->info.rows == n && A->info.cols == n
            ? MOPLA_OK
            : INVALID(ctx, "refinement needs LU or Cholesky factors of the matrix's order and context")));
    PASS(context_agree(ctx, check_sides(A, columns, B, ldb, X, ldx, &given, &wanted)));
    PASS(CHECK_SAME(ctx, "number of columns and options", (double)columns, (double)c.options.max_steps,
                    (double)c.options.max_gmres_iterations, c.options.fall_back));
    if (c.options.max_gmres_iterations < 0)
        c.options.max_gmres_iterations = 60 + n / 100;
    c.options.max_gmres_iterations = min64(c.options.max_gmres_iterations, INT32_MAX);
    const mopla_status status =
        settle_together(ctx, n > 0 && columns > 0 ? refine(&c, &given, &wanted) : MOPLA_OK);
    device_release(ctx, c.memory);
    tiling_release(&c.t);
    if (status != MOPLA_OK && status != MOPLA_NOT_CONVERGED)
        c.report.backward_error = c.report.relative_residual = INFINITY;
    c.report.fallback = F->fallback;
    c.report.refinement = F->fallback                     ? MOPLA_REFINEMENT_FP64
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
    mopla_operator *A = NULL, *F = NULL;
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
    TRY(mopla_lu_create(A, options, &F));
    refining.monitor = factoring.monitor;
    refining.monitor_user = factoring.monitor_user;
    TRY(mopla_refine(A, F, &refining, columns, B, ldb, X, ldx, report));
done:
    mopla_operator_destroy(F);
    mopla_operator_destroy(A);
    return status;
}
