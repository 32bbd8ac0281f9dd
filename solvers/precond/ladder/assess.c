/* Whether multigrid is likely to suit a matrix, by a sample of its rows. */
#include "core/random.h"
#include "solvers/precond/ladder/preconditioner.h"

enum { SAMPLES = 1024, LEAST_BLIND_ROWS = 30000 };

enum { SUITED, ANNULLED, ROW_KINDS };

/* A row suits the near-null vector v if it nearly annuls it. In a scalar problem with no vector of the
 * caller's it must also be like diffusion, with little that is positive off the diagonal. A row with no
 * boundary and no mass term annuls it closely. */
static void count_row(const preconditioner *M, const double *v, int64_t row, int32_t count,
                      const int32_t *columns, double *values, int64_t counts[ROW_KINDS])
{
    const node_layout *nodes = &M->design.nodes;
    double excess = 0;
    for (int32_t k = 0; k < count; k++) {
        excess += columns[k] == row                         ? -M->form.sign * values[k] / 2
                  : nodes->is_partial && v[columns[k]] == 0 ? 0
                                                            : fmax(M->form.sign * values[k], 0);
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

static mopla_status sample_rows(const preconditioner *M, int64_t counts[ROW_KINDS])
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
    memset(v, 0, (size_t)reader.rows * sizeof *v);
    combine_modes(&M->design.nodes, v);
    TRY(reader_fill_ghosts(&reader, v));
    for (uint64_t k = 0; k < SAMPLES; k++) {
        const int64_t row =
            distribution_place(A->distribution.rows, (int64_t)(random_mix(k) % (uint64_t)A->info.total_rows));
        if (row >= 0)
            count_row(M, v, row, reader_row(&reader, row, columns, values), columns, values, counts);
    }
    ctx->communicator->allreduce(ctx, REDUCE_SUM, counts, ROW_KINDS);
done:
    reader_close(&reader);
    host_release(ctx, columns);
    host_release(ctx, v);
    return status;
}

/* A system without its rotations converges several times more slowly, which only a large one repays. */
mopla_status preconditioner_assess(preconditioner *M)
{
    const node_layout *nodes = &M->design.nodes;
    int64_t counts[ROW_KINDS] = {0};
    if (M->experience.is_assessed)
        return MOPLA_OK;
    if (nodes->near_null || nodes->size == 1 || M->A->info.total_rows >= LEAST_BLIND_ROWS)
        PASS(sample_rows(M, counts));
    M->experience.is_promising = 4 * counts[SUITED] >= 3 * (int64_t)SAMPLES;
    M->experience.held_share = (double)(SAMPLES + 1 - counts[ANNULLED]) / SAMPLES;
    M->experience.is_assessed = true;
    return MOPLA_OK;
}
