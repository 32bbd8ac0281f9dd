/* Solving a singular system whose null space is known. The method runs on the part of b that an x can meet,
 * and the null vectors are taken out of its correction at the end. */
#include <float.h>

#include "core/memory.h"
#include "dense/vector.h"
#include "solvers/krylov/solver.h"
#include "sparse/reader/reader.h"

/* Find the null space for A's present values; or, if it is given, check it. */
static mopla_status renew(mopla_solver *solver, int64_t columns, const double *vectors)
{
    null_space *space = &solver->null_space;
    const bool is_found = space->kind == MOPLA_NULL_AUTO;
    if (space->kind == MOPLA_NULL_GIVEN && space->count > 0)
        return null_space_check(solver->A, space, solver->vectors);
    null_space_release(solver->ctx, space);
    if (space->kind == MOPLA_NULL_NONE || (is_found && !can_read_rows(solver->A)))
        return MOPLA_OK;
    PASS(method_find_form(solver));
    if (!is_found && !solver->form.is_symmetric)
        return form_refuse(solver->ctx, &solver->form);
    const mopla_status status =
        solver->form.is_symmetric
            ? null_space_create(solver->A, &solver->form, columns, vectors, solver->vectors, space)
            : MOPLA_OK;
    if (status != MOPLA_OK)
        null_space_release(solver->ctx, space);
    return status;
}

static mopla_status check_arguments(const mopla_solver *solver, mopla_null_space kind, int64_t columns,
                                    const double *vectors)
{
    mopla_context *ctx = solver->ctx;
    if (solver->running)
        return INVALID(ctx, "the null space cannot be changed from a solve's own monitor");
    if ((unsigned)kind > MOPLA_NULL_GIVEN)
        return INVALID(ctx, "%d is not a mopla_null_space", (int)kind);
    return kind != MOPLA_NULL_GIVEN ||
                   (columns > 0 && columns <= solver->order && (vectors || solver->n == 0))
               ? MOPLA_OK
               : INVALID(ctx, "a given null space needs an array of one or more vectors, and no more than "
                              "there are unknowns");
}

mopla_status mopla_solver_set_null_space(mopla_solver *solver, mopla_null_space kind, int64_t columns,
                                         const double *vectors)
{
    if (!solver)
        return MOPLA_INVALID_INPUT;
    mopla_context *ctx = solver->ctx;
    null_space *space = &solver->null_space;
    PASS(context_agree(ctx, check_arguments(solver, kind, columns, vectors)));
    PASS(CHECK_SAME(ctx, "null space", kind, kind == MOPLA_NULL_GIVEN ? (double)columns : 0));
    null_space_release(ctx, space);
    space->kind = kind;
    const mopla_status status = renew(solver, columns, vectors);
    space->kind = status == MOPLA_OK ? kind : MOPLA_NULL_NONE;
    space->revision = solver->A->revision;
    return synchronize_all(ctx, status);
}

mopla_status singular_begin(solve *s)
{
    mopla_solver *solver = s->solver;
    mopla_context *ctx = solver->ctx;
    null_space *space = &s->leader->null_space;
    if (space->kind != MOPLA_NULL_NONE && space->revision != solver->A->revision)
        PASS(renew(s->leader, 0, NULL));
    space->revision = solver->A->revision;
    s->report.null_vectors = space->count;
    if (space->count == 0 || s->b_norm == 0)
        return MOPLA_OK;
    PASS(context_agree(ctx, solver->consistent_b ? MOPLA_OK
                                                 : DEVICE_NEW(ctx, 2 * solver->n, &solver->consistent_b)));
    s->start = solver->consistent_b + solver->n;
    vector_copy(ctx, solver->n, s->x, s->start);
    double *b = solver->consistent_b, *rest = solver->vectors[1], rest_norm;
    vector_copy(ctx, solver->n, s->b, b);
    for (int pass = 0; pass < 2; pass++) /* the second removes the rounding of the first */
        null_space_remove(ctx, space, b);
    vector_copy(ctx, solver->n, s->b, rest);
    vector_axpby(ctx, solver->n, -1, b, 1, rest);
    PASS(vector_norm(ctx, solver->n, rest, &rest_norm));
    s->report.inconsistency = rest_norm / s->b_norm;
    /* Removing so little could only disturb equations in small units. */
    if (rest_norm <= (space->kind == MOPLA_NULL_AUTO ? 1e-3 * s->tolerance : DBL_EPSILON * s->b_norm))
        return MOPLA_OK;
    s->whole = (whole_system){s->b, s->b_norm, s->tolerance};
    s->b = b;
    PASS(vector_norm(ctx, solver->n, b, &s->b_norm));
    s->tolerance = fmax(solver->options.rtol * s->b_norm, solver->options.atol);
    if (rest_norm < s->whole.tolerance) /* leave room for the rest */
        s->tolerance *= sqrt(fmax(1 - pow(rest_norm / s->whole.tolerance, 2), 1e-4));
    return MOPLA_OK;
}

/* Moving x along the null space raises the rounding of A x where A is large and x was small. So x stays where
 * it is if the move would spoil its residual. */
static mopla_status remove_drift(solve *s)
{
    mopla_solver *solver = s->solver;
    mopla_context *ctx = solver->ctx;
    const solve before = *s;
    double *travel = s->start;
    vector_axpby(ctx, solver->n, 1, s->x, -1, travel);
    vector_copy(ctx, solver->n, travel, s->correction);
    null_space_remove(ctx, &s->leader->null_space, s->correction);
    vector_axpby(ctx, solver->n, -1, travel, 1, s->correction);
    double *x = travel;
    vector_copy(ctx, solver->n, s->x, x);
    s->unit = 1;
    PASS(solve_check(s, true, solver->vectors[2]));
    if (solve_is_acceptable(&before) ? solve_is_acceptable(s) : s->best <= 2 * before.best)
        return MOPLA_OK;
    vector_copy(ctx, solver->n, x, s->x);
    *s = before;
    return MOPLA_OK;
}

mopla_status singular_end(solve *s)
{
    mopla_report *report = &s->report;
    if (s->start && s->report.iterations > 0)
        PASS(remove_drift(s));
    if (s->whole.b_norm == 0)
        return MOPLA_OK;
    s->b = s->whole.b;
    s->b_norm = s->whole.b_norm;
    s->tolerance = s->whole.tolerance;
    if (s->leader->null_space.kind != MOPLA_NULL_AUTO) {
        report->residual_norm = hypot(report->residual_norm, report->inconsistency * s->b_norm);
        return MOPLA_OK;
    }
    s->weights = NULL;
    vector_zero(s->solver->ctx, s->solver->n, s->correction);
    PASS(solve_check(s, true, s->solver->vectors[2]));
    if (report->stop == MOPLA_STOP_CONVERGED && !solve_is_acceptable(s))
        report->stop = MOPLA_STOP_STAGNATED;
    return MOPLA_OK;
}
