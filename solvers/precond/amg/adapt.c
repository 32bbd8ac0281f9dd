/* When to turn from block-Jacobi to multigrid, to strengthen it, and to turn back. The rules count iterations
 * and never time, so runs repeat. */
#include "core/random.h"
#include "solvers/precond/amg/multigrid.h"
#include "sparse/reader/reader.h"

enum {
    FIRST_JUDGEMENT = 12, /* iterations */
    /* What multigrid's set-up and solve cost, in iterations with block-Jacobi. Those are cheaper while the
       matrix is in the cache. */
    COST = 300,
    CACHED_COST = 500,
    CACHED_ENTRIES = 1 << 21,
    CYCLE_COST = 8,
    MOST_GROWTH = 20, /* block-Jacobi, even if it has stalled, is expected to need at most this many times its
                         iterations so far */
    /* Multigrid often loses on a matrix that does not suit its near-null vectors. There it is tried only in a
       long solve. */
    LARGE_ROWS = 30000,
    LONG_LARGE_SOLVE = 1000,
    LONG_SOLVE = 100000,
    /* A hierarchy is weak if it has had this many iterations, and needs five times as many more. */
    TRIAL = 40,
    SAMPLES = 256
};

static double iterations_left(const convergence_record *r)
{
    return r->rate > 0 ? r->remaining / r->rate : INFINITY;
}

/* Early on the residual may stand still or rise, and says little. A compact mesh then needs about this many
 * iterations in all, for eight digits. */
static double usual_iterations(const multigrid *M)
{
    const int size = M->design.nodes.size;
    return (size > 1 ? 30 : 10) * cbrt((double)M->A->info.total_rows / size);
}

/* Whether a row nearly annuls the near-null vector v. In a scalar problem with no vector of the caller's it
 * must also be like diffusion, with little that is positive off the diagonal. */
static bool suits(const node_layout *nodes, const double *v, int64_t row, int32_t count,
                  const int32_t *columns, double *values)
{
    double excess = 0;
    for (int32_t k = 0; k < count; k++) {
        excess += columns[k] == row ? -values[k] / 2 : fmax(values[k], 0);
        values[k] *= v[columns[k]];
    }
    return sums_to_zero(count, values, 0.02) && (nodes->size > 1 || nodes->near_null || excess <= 0);
}

/* The sum of the near-null vectors, with unequal weights so that they do not cancel. */
static void combine_modes(const node_layout *nodes, double *v)
{
    for (int64_t slot = 0; slot < nodes->count * nodes->size; slot++) {
        double sum = nodes->near_null ? 0 : 1;
        for (int mode = 0; nodes->near_null && mode < nodes->modes; mode++)
            sum += nodes->near_null[slot * nodes->modes + mode] / (mode + 1);
        if (slot_row(nodes, slot) >= 0)
            v[slot_row(nodes, slot)] = sum;
    }
}

static mopla_status count_suited_rows(const multigrid *M, int64_t *suited)
{
    mopla_operator *A = M->A;
    mopla_context *ctx = A->ctx;
    mopla_status status;
    row_reader reader;
    int32_t *columns = NULL;
    double *v = NULL;
    TRY(context_agree(ctx, reader_open(A, &reader)));
    TRY(context_agree(ctx, HOST_NEW(ctx, reader.longest + 1, &columns)));
    TRY(context_agree(ctx, HOST_NEW(ctx, reader.rows + reader.ghosts + reader.longest + 1, &v)));
    double *values = v + reader.rows + reader.ghosts;
    combine_modes(&M->design.nodes, v);
    TRY(reader_fill_ghosts(&reader, v));
    for (uint64_t k = 0; k < SAMPLES; k++) {
        const int64_t row =
            distribution_place(A->distribution.rows, (int64_t)(random_mix(k) % (uint64_t)A->info.total_rows));
        *suited += row >= 0 && suits(&M->design.nodes, v, row, reader_row(&reader, row, columns, values),
                                     columns, values);
    }
    *suited = context_allreduce(ctx, REDUCE_SUM, *suited);
done:
    reader_close(&reader);
    host_release(ctx, columns);
    host_release(ctx, v);
    return status;
}

/* A system without its rotations converges several times more slowly, which only a large one repays. */
static mopla_status assess(multigrid *M)
{
    const node_layout *nodes = &M->design.nodes;
    int64_t suited = 0;
    if (nodes->near_null || nodes->size == 1 || M->A->info.total_rows >= LARGE_ROWS)
        PASS(count_suited_rows(M, &suited));
    M->is_promising = 4 * suited >= 3 * (int64_t)SAMPLES;
    M->is_assessed = true;
    return MOPLA_OK;
}

/* A solve goes on as it was if a hierarchy cannot be built. */
static mopla_status try_building(multigrid *M, bool is_strong, const char *why, const char **reason)
{
    const mopla_status status = multigrid_build(M, is_strong);
    *reason = status == MOPLA_OK ? why : NULL;
    M->has_failed = status != MOPLA_OK;
    return status == MOPLA_OUT_OF_MEMORY || status == MOPLA_NOT_DEFINITE || status == MOPLA_OVERFLOW
               ? MOPLA_OK
               : status;
}

static mopla_status judge_jacobi(multigrid *M, const convergence_record *r, const char **reason)
{
    const mopla_operator_info *A = &M->A->info;
    const double usual = usual_iterations(M) * fmax(1, r->remaining / log(1e8)) - (double)r->iterations,
                 left = usual > 0 ? fmin(usual, iterations_left(r)) : iterations_left(r);
    if (r->broke_down || r->iterations < FIRST_JUDGEMENT ||
        left <= (A->entries < CACHED_ENTRIES ? CACHED_COST : COST))
        return MOPLA_OK;
    if (!M->is_assessed)
        PASS(assess(M));
    if (!M->is_promising && r->iterations < (A->total_rows >= LARGE_ROWS ? LONG_LARGE_SOLVE : LONG_SOLVE))
        return MOPLA_OK;
    M->jacobi_rate = fmax(r->rate, r->remaining / (double)(MOST_GROWTH * r->iterations));
    return try_building(M, false, "too slow", reason);
}

mopla_status multigrid_adapt(mopla_operator *base, const convergence_record *r, const char **reason)
{
    multigrid *M = (multigrid *)base;
    const bool can_strengthen = !M->hierarchy.is_strong && !M->has_failed,
               is_judged = !r->broke_down && r->iterations >= TRIAL;
    *reason = NULL;
    if (M->hierarchy.count == 0)
        return M->has_failed ? MOPLA_OK : judge_jacobi(M, r, reason);
    if (M->jacobi && ((r->broke_down && (r->by_matrix || !can_strengthen)) ||
                      (is_judged && !M->is_promising && r->rate < CYCLE_COST * M->jacobi_rate))) {
        *reason = r->broke_down ? "breakdown" : "too slow";
        return multigrid_give_up(M);
    }
    if (can_strengthen && (r->broke_down ? !r->by_matrix : is_judged && iterations_left(r) > 5 * TRIAL))
        return try_building(M, true, r->broke_down ? "breakdown" : "too slow", reason);
    return MOPLA_OK;
}
