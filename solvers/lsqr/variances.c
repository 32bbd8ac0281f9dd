/* Variances and the rank by further solves:
 *
 *     B' B z = e_j               z_j is unknown j's variance
 *     B z = 0, from z = v        z is v's part in the null space */
#include "solvers/lsqr/variances.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/memory.h"
#include "dense/vector.h"

/* A variance errs by the square of the first times the condition number, and a part in the null space by the
 * second times that number. */
static const double variance_atol = 1e-9, null_btol = 1e-13;

static const double exact_error = 1e-4; /* the most for ||B (z - z*)|| / ||B z||, when no error is allowed */

enum { NULL_STREAM = 1 << 20, FIRST_NULL_PROBES = 4, FEW_UNDETERMINED = 128 };

mopla_status check_unknowns(const mopla_lsqr *lsqr, int64_t count, const int64_t *unknowns,
                            const double *results)
{
    PASS(check_solved(lsqr, count == 0 || (count > 0 && unknowns && results)));
    mopla_context *ctx = lsqr->ctx;
    PASS(CHECK_SAME(ctx, "number of unknowns", (double)count));
    for (int64_t k = 0; k < count; k++) {
        PASS(CHECK_SAME(ctx, "unknowns", (double)unknowns[k]));
        if (unknowns[k] < 0 || unknowns[k] >= lsqr->cols.total)
            return INVALID(ctx, "there is no unknown %" PRId64 ": they are 0 to %" PRId64, unknowns[k],
                           lsqr->cols.total - 1);
    }
    return MOPLA_OK;
}

mopla_status analysis_begin(const mopla_lsqr *solved, analysis *a)
{
    mopla_context *ctx = solved->ctx;
    mopla_lsqr_options options = solved->options;
    options.damp = solved->state.damp;
    options.conlim = options.conlim > 0 ? fmax(options.conlim, USUAL_CONLIM) : 0;
    options.max_iterations = max64(options.max_iterations, iteration_limit(-1, solved->cols.total));
    options.scale = MOPLA_SCALING_COLUMNS;
    *a = (analysis){.nullity = NAN};
    options.preconditioner = solved->state.preconditioned ? solved->pre.M : NULL;
    PASS(lsqr_create(solved->A, &options, &a->lsqr));
    a->lsqr->roots = solved->roots;
    a->lsqr->observed = solved->observed;
    a->lsqr->measured = solved->measured;
    vector_copy(ctx, solved->n, solved->v.sizes, a->lsqr->v.sizes);
    PASS(context_agree(ctx, DEVICE_NEW(ctx, solved->n, &a->z)));
    PASS(context_agree(ctx, DEVICE_NEW(ctx, solved->n, &a->pull)));
    PASS(context_agree(ctx, DEVICE_NEW(ctx, solved->n, &a->null_squares)));
    vector_zero(ctx, solved->n, a->null_squares);
    lsqr_reset(a->lsqr);
    PASS(lsqr_measure_columns(a->lsqr));
    lsqr_scale(a->lsqr, true);
    PASS(lsqr_prepare_preconditioner(a->lsqr, false));
    a->start = a->lsqr->state;
    a->start.preconditioned = a->lsqr->pre.M != NULL;
    a->start.narrow = false; /* rounding would hide that an unknown is undetermined */
    return MOPLA_OK;
}

void analysis_end(analysis *a)
{
    if (!a->lsqr)
        return;
    device_release(a->lsqr->ctx, a->z);
    device_release(a->lsqr->ctx, a->pull);
    device_release(a->lsqr->ctx, a->null_squares);
    device_release(a->lsqr->ctx, a->batch.memory);
    a->lsqr->roots = NULL; /* they were borrowed */
    mopla_lsqr_destroy(a->lsqr);
}

void set_unit_vector(const mopla_lsqr *lsqr, int64_t unknown, double value, double *x)
{
    const int64_t place = distribution_place(lsqr->cols, unknown);
    vector_zero(lsqr->ctx, lsqr->n, x);
    if (place >= 0)
        lsqr->ctx->backend->vector->fill(lsqr->ctx, 1, value, x + place);
}

static lsqr_run begin_run(analysis *a, const double *pull, double atol)
{
    lsqr_reset(a->lsqr);
    a->lsqr->state = a->start;
    a->lsqr->options.atol = atol;
    a->lsqr->options.btol = null_btol;
    return (lsqr_run){.lsqr = a->lsqr, .pull = pull, .x = a->z, .inner = true};
}

static mopla_status solve_to(analysis *a, const double *pull, double atol, lsqr_run *run)
{
    *run = begin_run(a, pull, atol);
    return lsqr_converge(run);
}

/* Beside a null space a tight solve may run off along it. The usual tolerance then tells whether the pull has
 * a part there. */
mopla_status analysis_solve(analysis *a, const double *pull, double error, lsqr_run *run)
{
    const bool full_rank = analysis_has_full_rank(a);
    const double needed = (error > 0 ? error : exact_error) / (a->condition * a->start.matrix_norm);
    const double atol = error > 0 && full_rank ? needed : fmin(needed, variance_atol);
    PASS(solve_to(a, pull, atol, run));
    const bool meets_usual =
        run->checked.normal <= variance_atol * a->start.matrix_norm * run->checked.residual;
    if (lsqr_has_reached_rounding(run) && (full_rank || meets_usual))
        run->stop = MOPLA_STOP_CONVERGED;
    const bool has_run_off = run->stop == MOPLA_STOP_STAGNATED || run->stop == MOPLA_STOP_ILL_CONDITIONED;
    return !full_rank && has_run_off && atol < variance_atol ? solve_to(a, pull, variance_atol, run)
                                                             : MOPLA_OK;
}

mopla_status analysis_failure(const analysis *a, mopla_stop stop, const char *purpose)
{
    return FAILURE(a->lsqr->ctx, stop == MOPLA_STOP_CANCELLED ? MOPLA_CANCELLED : MOPLA_NOT_CONVERGED,
                   "a solve for %s did not converge: %s after %" PRId64 " iterations", purpose,
                   mopla_stop_name(stop), a->lsqr->state.iteration);
}

/* For an inexact z, 2 z_j - ||B z||^2 errs only in the second order. */
mopla_status analysis_find_variance(analysis *a, int64_t unknown, double *variance)
{
    mopla_lsqr *lsqr = a->lsqr;
    lsqr_run run;
    double norm, z_j;
    set_unit_vector(lsqr, unknown, 1, a->pull);
    PASS(analysis_solve(a, a->pull, 0, &run));
    *variance = INFINITY;
    if (run.stop == MOPLA_STOP_ILL_CONDITIONED)
        return MOPLA_OK;
    *variance = NAN;
    if (run.stop != MOPLA_STOP_CONVERGED) {
        char purpose[64];
        snprintf(purpose, sizeof purpose, "the standard error of unknown %" PRId64, unknown + 1);
        return analysis_failure(a, run.stop, purpose);
    }
    PASS(vector_entry(lsqr->ctx, lsqr->cols, lsqr->v.norms, unknown, &norm));
    PASS(vector_entry(lsqr->ctx, lsqr->cols, a->z, unknown, &z_j));
    *variance = 2 * norm * z_j - run.checked.residual * run.checked.residual;
    return MOPLA_OK;
}

/* to += scale (N z)^2, and *sum = the sum of those terms. */
static mopla_status gather_squares(const analysis *a, double scale, double *to, double *sum)
{
    lsqr_sums sums;
    PASS(lsqr_pass(a->lsqr, (column_pass){STAGE_GATHER, a->lsqr->v, .scale = scale, .from = a->z, .to = to},
                   &sums));
    *sum = sums.after[0];
    return MOPLA_OK;
}

/* z = the part of the scaled vector in a->pull that lies in the null space. A preconditioner makes that
 * projection oblique, which shows the same undetermined unknowns but not their number. */
static mopla_status project(analysis *a, double norm)
{
    mopla_lsqr *lsqr = a->lsqr;
    lsqr_run run = begin_run(a, NULL, DBL_EPSILON);
    lsqr->state.b_norm = norm;
    vector_divide(lsqr->ctx, lsqr->n, a->pull, lsqr->v.norms, lsqr->v.x);
    PASS(lsqr_converge(&run));
    /* What is left undone at the condition limit lies in the null space, as far as FP64 can tell. */
    return run.stop == MOPLA_STOP_CONVERGED || run.stop == MOPLA_STOP_ILL_CONDITIONED ||
                   run.stop == MOPLA_STOP_STAGNATED
               ? MOPLA_OK
               : analysis_failure(a, run.stop, "the rank");
}

/* Add random probes `first` to `end` to the squares, each with this share, and to their sum. */
static mopla_status probe(analysis *a, int64_t first, int64_t end, double share, double *squares,
                          double *total)
{
    for (int64_t k = first; k < end; k++) {
        double sum;
        vector_randomise(a->lsqr->ctx, a->lsqr->cols, NULL_STREAM + (uint64_t)k, a->pull);
        PASS(project(a, sqrt((double)a->lsqr->cols.total)));
        PASS(gather_squares(a, share / PROBE_SQUARE, squares, &sum));
        *total += sum;
    }
    return MOPLA_OK;
}

/* One probe shows whether there is a null space. It takes a few for none of its unknowns to be small by
 * chance. */
mopla_status analysis_probe_null_space(analysis *a)
{
    if (!isnan(a->nullity))
        return MOPLA_OK;
    double nullity = 0;
    PASS(probe(a, 0, 1, 1.0 / FIRST_NULL_PROBES, a->null_squares, &nullity));
    a->probe_iterations = a->lsqr->state.iteration;
    a->condition = fmax(a->lsqr->state.condition, 1);
    if (nullity < UNDETERMINED_SQUARE)
        a->lsqr->options.conlim = 0;
    else
        PASS(probe(a, 1, FIRST_NULL_PROBES, 1.0 / FIRST_NULL_PROBES, a->null_squares, &nullity));
    a->nullity = nullity;
    return MOPLA_OK;
}

/* The undetermined unknowns of all processes, as a flag for each on the host. */
static mopla_status list_undetermined(const analysis *a, int64_t **flags, int64_t *count)
{
    const mopla_lsqr *lsqr = a->lsqr;
    mopla_context *ctx = lsqr->ctx;
    const int64_t total = lsqr->cols.total;
    mopla_status status;
    double *squares = NULL;
    TRY(context_agree(ctx, HOST_NEW(ctx, total, flags)));
    TRY(context_agree(ctx, HOST_NEW(ctx, lsqr->n, &squares)));
    TRY(context_fetch(ctx, a->null_squares, squares, (size_t)lsqr->n * sizeof *squares));
    memset(*flags, 0, (size_t)total * sizeof **flags);
    for (int64_t place = 0; place < lsqr->n; place++)
        (*flags)[distribution_entry(lsqr->cols, place)] = squares[place] >= UNDETERMINED_SQUARE;
    for (int64_t first = 0; first < total; first += INT32_MAX / 8)
        ctx->communicator->allreduce(ctx, REDUCE_MAX, *flags + first,
                                     (int)min64(total - first, INT32_MAX / 8));
    *count = 0;
    for (int64_t j = 0; j < total; j++)
        *count += (*flags)[j];
done:
    host_release(ctx, squares);
    return status;
}

/* The nullity is the trace of the projector. That takes a solve for each undetermined unknown; or else k
 * random probes find it to sqrt(2 nullity / k), which need only be a hundredth of the degrees of freedom. */
static mopla_status count_rank(analysis *a, int64_t *rank)
{
    mopla_lsqr *lsqr = a->lsqr;
    const int64_t m = lsqr->observed, n = lsqr->cols.total;
    const double freedom =
        fmax(1, (double)(m - n) + a->nullity - 3 * sqrt(2 * a->nullity / FIRST_NULL_PROBES));
    const double probes = ceil(2 * fmax(a->nullity, 1) * 1e4 / (freedom * freedom));
    mopla_status status;
    int64_t *flags = NULL, count = 0;
    double nullity = 0, sum;
    TRY(list_undetermined(a, &flags, &count));
    const bool exact = (double)count <= fmax(probes, FEW_UNDETERMINED);
    for (int64_t j = 0; j < n && exact; j++)
        if (flags[j]) {
            set_unit_vector(lsqr, j, 1, a->pull);
            TRY(project(a, 1));
            TRY(gather_squares(a, 1, a->pull, &sum));
            nullity += sum;
        }
    if (!exact)
        TRY(probe(a, 0, (int64_t)probes, 1 / probes, a->pull, &nullity));
    *rank = min64(m, max64(0, n - llround(nullity)));
done:
    host_release(lsqr->ctx, flags);
    return status;
}

void take_rank(mopla_lsqr *solved, int64_t rank)
{
    const int64_t freedom = solved->observed - (solved->state.damp > 0 ? 0 : rank);
    solved->errors.rank = rank;
    solved->errors.deviation = solved->misfit / sqrt((double)max64(freedom, 1));
}

mopla_status analysis_find_deviation(analysis *a, mopla_lsqr *solved)
{
    int64_t rank = solved->cols.total;
    if (solved->errors.rank >= 0)
        return MOPLA_OK;
    if (solved->state.damp == 0) {
        PASS(analysis_probe_null_space(a));
        const bool preconditioned = a->start.preconditioned;
        a->start.preconditioned = false;
        const mopla_status status = analysis_has_full_rank(a) ? MOPLA_OK : count_rank(a, &rank);
        a->start.preconditioned = preconditioned;
        PASS(status);
    }
    take_rank(solved, rank);
    return MOPLA_OK;
}
