/* The columns of b and x in `mopla solve`: their files, their shares on the ranks, and their reports. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "cli/common/messages.h"
#include "cli/solve/solve.h"

mopla_status agree_on_room(mopla_context *ctx, bool has_room, solve_outcome *outcome)
{
    const mopla_status status = mopla_context_agree(ctx, has_room ? MOPLA_OK : MOPLA_OUT_OF_MEMORY);
    if (status != MOPLA_OK)
        snprintf(outcome->message, sizeof outcome->message, "out of memory");
    return has_room ? status : MOPLA_OUT_OF_MEMORY;
}

mopla_status upload_columns(mopla_context *ctx, const linear_system *s, const double *whole, double *columns)
{
    const vector_share share = s->share;
    mopla_status status = MOPLA_OK;
    for (int64_t j = 0; j < s->columns && status == MOPLA_OK; j++) {
        const double *column = whole + j * share.total;
        for (int64_t row = share.first; s->order && row < share.first + share.own; row++)
            s->ordered[row] = column[s->order[row]];
        status = upload_share(ctx, share, s->order ? s->ordered : column, columns + j * share.own);
    }
    return status;
}

mopla_status fetch_columns(mopla_context *ctx, const linear_system *s, const double *columns)
{
    const vector_share share = s->share;
    mopla_status status = MOPLA_OK;
    for (int64_t j = 0; j < s->columns && status == MOPLA_OK; j++) {
        double *column = s->host + j * share.total;
        status = fetch_vector(ctx, share, columns + j * share.own, s->order ? s->ordered : column);
        for (int64_t row = 0; s->order && ranks_is_first() && row < share.total; row++)
            column[s->order[row]] = s->ordered[row];
    }
    return status;
}

static mopla_status take_room(mopla_context *ctx, linear_system *s, solve_outcome *outcome)
{
    mopla_status status;
    s->host = calloc((size_t)(s->share.total * s->columns) + 1, sizeof *s->host);
    outcome->reports = calloc((size_t)s->columns, sizeof *outcome->reports);
    s->ordered = calloc(s->order ? (size_t)s->share.total + 1 : 1, sizeof *s->ordered);
    TRY(agree_on_room(ctx, s->host && outcome->reports && s->ordered, outcome));
    for (; outcome->reports && outcome->columns < s->columns; outcome->columns++)
        outcome->reports[outcome->columns] = (mopla_report)MOPLA_REPORT_INIT;
    TRY(create_vector(ctx, s->share.own * s->columns, &s->b));
    TRY(create_vector(ctx, s->share.own * s->columns, &s->x));
done:
    return status;
}

mopla_status load_columns(mopla_context *ctx, const solve_request *request, linear_system *s,
                          solve_outcome *outcome)
{
    const int64_t n = s->share.total;
    mopla_status status;
    double *b = s->stored_b, *x = NULL;
    int64_t starts;
    s->columns = 1;
    s->stored_b = NULL;
    if (request->rhs && !b)
        TRY(mopla_context_agree(ctx, mopla_columns_read(ctx, request->rhs, n, &s->columns, &b)));
    TRY(take_room(ctx, s, outcome));
    TRY(b ? upload_columns(ctx, s, b, s->b) : multiply_ones(ctx, s->A, s->share.own, s->host, s->b));
    if (!request->x0)
        goto done;
    TRY(mopla_context_agree(ctx, mopla_columns_read(ctx, request->x0, n, &starts, &x)));
    if (starts != s->columns)
        snprintf(outcome->message, sizeof outcome->message,
                 "--x0 has %" PRId64 " column%s, but b has %" PRId64, starts, starts == 1 ? "" : "s",
                 s->columns);
    TRY(starts == s->columns ? upload_columns(ctx, s, x, s->x) : MOPLA_INVALID_INPUT);
done:
    mopla_columns_destroy(ctx, b);
    mopla_columns_destroy(ctx, x);
    return status;
}

/* Worst of all is a run that did not finish. */
static int badness(mopla_stop stop)
{
    return stop == MOPLA_STOP_CANCELLED                                  ? 4
           : stop == MOPLA_STOP_ERROR                                    ? 3
           : stop == MOPLA_STOP_BREAKDOWN || stop == MOPLA_STOP_DIVERGED ? 2
                                                                         : stop != MOPLA_STOP_CONVERGED;
}

static void take_worst(mopla_report *worst, const mopla_report *other)
{
    worst->stop = badness(other->stop) > badness(worst->stop) ? other->stop : worst->stop;
    worst->iterations = other->iterations > worst->iterations ? other->iterations : worst->iterations;
    worst->checks = other->checks > worst->checks ? other->checks : worst->checks;
    worst->residual_norm = fmax(worst->residual_norm, other->residual_norm);
    worst->relative_residual = fmax(worst->relative_residual, other->relative_residual);
    worst->equilibrated_residual = fmax(worst->equilibrated_residual, other->equilibrated_residual);
    worst->condition_estimate = fmax(worst->condition_estimate, other->condition_estimate);
    worst->inconsistency = fmax(worst->inconsistency, other->inconsistency);
    worst->attempts = other->attempts > worst->attempts ? other->attempts : worst->attempts;
    worst->setup_seconds += other->setup_seconds;
    worst->matrix_formats |= other->matrix_formats;
    if (other->widened_at >= 0 && (worst->widened_at < 0 || other->widened_at < worst->widened_at))
        worst->widened_at = other->widened_at;
    if (other->restart > worst->restart || other->method == MOPLA_METHOD_DIRECT) {
        worst->method = other->method;
        worst->restart = other->restart;
        worst->basis_bytes = other->basis_bytes;
        worst->basis_formats = other->basis_formats;
    }
}

mopla_status solve_columns(const linear_system *s, solve_outcome *outcome)
{
    const int64_t n = s->share.own;
    const mopla_status status =
        s->columns == 1 ? mopla_solve(s->solver, s->b, s->x, outcome->reports)
                        : mopla_solve_columns(s->solver, s->columns, s->b, n, s->x, n, outcome->reports);
    outcome->report = outcome->reports[0];
    for (int64_t j = 1; j < s->columns; j++)
        take_worst(&outcome->report, &outcome->reports[j]);
    return status;
}
