/* When to turn from block-Jacobi to multigrid, to strengthen it, and to turn back. The rules count iterations
 * and never time, so runs repeat. */
#include "core/random.h"
#include "solvers/precond/amg/multigrid.h"
#include "sparse/reader/reader.h"

enum {
    FIRST_JUDGEMENT = 12, /* iterations */
    /* What multigrid's set-up and solve cost, in iterations with block-Jacobi. Those are cheap where indices
       are shared. */
    COST = 220,
    SYSTEM_COST = 350,
    GRID_COST = 380,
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
    SAMPLES = 1024
};

static double iterations_left(const convergence_record *r)
{
    return r->rate > 0 ? r->remaining / r->rate : INFINITY;
}

/* Early on the residual may stand still or rise, and says little. For eight digits, a compact mesh then needs
 * about this many iterations in all. Fewer will do if many rows are held, by a boundary or a mass term, so
 * that none is far from one that is. */
static double usual_iterations(const multigrid *M)
{
    const int size = M->design.nodes.size;
    const double across = cbrt((double)M->A->info.total_rows / size);
    return (size > 1 ? 20 : 8) * (M->is_assessed ? fmin(across, 2.5 / M->held_share) : across);
}

static double multigrid_cost(const multigrid *M)
{
    const mopla_operator_info *A = &M->A->info;
    const double value_bytes = mopla_codec_bytes(operator_format(M->A, READ_NARROW));
    return M->design.nodes.size > 1                                                ? SYSTEM_COST
           : (double)A->iteration_bytes < (value_bytes + 1.4) * (double)A->entries ? GRID_COST
                                                                                   : COST;
}

enum { SUITED, ANNULLED, ROW_KINDS };

/* A row suits the near-null vector v if it nearly annuls it. In a scalar problem with no vector of the
 * caller's it must also be like diffusion, with little that is positive off the diagonal. A row with no
 * boundary and no mass term annuls it closely. */
static void count_row(const node_layout *nodes, const double *v, int64_t row, int32_t count,
                      const int32_t *columns, double *values, int64_t counts[ROW_KINDS])
{
    double excess = 0;
    for (int32_t k = 0; k < count; k++) {
        excess += columns[k] == row ? -values[k] / 2 : fmax(values[k], 0);
        values[k] *= v[columns[k]];
    }
    counts[SUITED] +=
        sums_to_zero(count, values, 0.02) && (nodes->size > 1 || nodes->near_null || excess <= 0);
    counts[ANNULLED] += sums_to_zero(count, values, 1e-5);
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

static mopla_status sample_rows(const multigrid *M, int64_t counts[ROW_KINDS])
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
        if (row >= 0)
            count_row(&M->design.nodes, v, row, reader_row(&reader, row, columns, values), columns, values,
                      counts);
    }
    ctx->communicator->allreduce(ctx, REDUCE_SUM, counts, ROW_KINDS);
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
    int64_t counts[ROW_KINDS] = {0};
    if (nodes->near_null || nodes->size == 1 || M->A->info.total_rows >= LARGE_ROWS)
        PASS(sample_rows(M, counts));
    M->is_promising = 4 * counts[SUITED] >= 3 * (int64_t)SAMPLES;
    M->held_share = (double)(SAMPLES + 1 - counts[ANNULLED]) / SAMPLES;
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

/* The first few iterations show no rate, so then the mesh alone must leave no doubt. */
static bool is_jacobi_slower(const multigrid *M, const convergence_record *r)
{
    const double digits = r->remaining / log(1e8), usual = usual_iterations(M),
                 usually_left = usual * fmax(1, digits) - (double)r->iterations;
    return (r->iterations < FIRST_JUDGEMENT ? digits * usual / 1.5
            : usually_left > 0              ? fmin(usually_left, iterations_left(r))
                                            : iterations_left(r)) > multigrid_cost(M);
}

static mopla_status judge_jacobi(multigrid *M, const convergence_record *r, const char **reason)
{
    if (!r->broke_down && !M->is_assessed && is_jacobi_slower(M, r))
        PASS(assess(M));
    if (r->broke_down || !is_jacobi_slower(M, r) ||
        (!M->is_promising &&
         r->iterations < (M->A->info.total_rows >= LARGE_ROWS ? LONG_LARGE_SOLVE : LONG_SOLVE)))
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
