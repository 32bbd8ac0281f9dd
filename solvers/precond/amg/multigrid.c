#include "solvers/precond/amg/multigrid.h"

#include <mopla/jacobi.h>

#include "core/memory.h"

static void forget_aggregates(multigrid *M)
{
    for (aggregation *a = M->design.aggregations; a < M->design.aggregations + MAX_LEVELS; a++) {
        host_release(M->base.ctx, a->of);
        *a = (aggregation){0};
    }
}

static void describe_hierarchy(const multigrid *M, mopla_operator_info *info)
{
    const hierarchy *h = &M->hierarchy;
    int64_t kept = nodes_bytes(&M->design.nodes), values = 0, saved = 0;
    for (const level *lv = h->levels; lv < h->levels + h->count; lv++) {
        kept += M->design.aggregations[lv - h->levels].of
                    ? 4 * lv->own / (lv == h->levels ? M->design.nodes.size : M->design.nodes.modes)
                    : 0;
        const int64_t own = lv->A.entries + lv->P.entries + lv->R.entries;
        values += own;
        saved += own * (8 - mopla_codec_bytes((mopla_format)lv->info.format));
        info->iteration_bytes += lv->info.bytes;
        info->iteration_formats = info->formats |= format_set_of((mopla_format)lv->info.format);
    }
    info->levels = h->count;
    info->entries = context_allreduce(M->base.ctx, REDUCE_SUM, values);
    info->bytes = info->iteration_bytes + context_allreduce(M->base.ctx, REDUCE_SUM, kept);
    info->fp64_bytes = info->bytes + context_allreduce(M->base.ctx, REDUCE_SUM, saved);
}

void multigrid_describe(multigrid *M)
{
    const mopla_operator_info *A = &M->A->info;
    mopla_operator_info info = {sizeof info,
                                A->rows,
                                A->cols,
                                .total_rows = A->total_rows,
                                .total_cols = A->total_cols,
                                .first_row = A->first_row,
                                .first_col = A->first_col};
    if (M->hierarchy.count > 0)
        describe_hierarchy(M, &info);
    else
        info = M->jacobi->info;
    info.bytes += M->hierarchy.count > 0 && M->jacobi ? M->jacobi->info.bytes : 0;
    M->base.info = info;
    M->base.revision++;
    if (M->outer) {
        M->outer->info = info;
        M->outer->revision++;
    }
}

mopla_status multigrid_build(multigrid *M, bool is_strong)
{
    hierarchy fresh = {M->A, .is_strong = is_strong};
    const mopla_status status = synchronize_all(M->base.ctx, hierarchy_build(&M->design, &fresh));
    if (status != MOPLA_OK) {
        hierarchy_release(&fresh);
        return status;
    }
    hierarchy_release(&M->hierarchy);
    M->hierarchy = fresh;
    M->built_revision = M->A->revision;
    multigrid_describe(M);
    return MOPLA_OK;
}

mopla_status multigrid_give_up(multigrid *M)
{
    PASS(mopla_block_jacobi_refresh(M->jacobi));
    hierarchy_release(&M->hierarchy);
    forget_aggregates(M);
    M->built_revision = M->A->revision;
    M->has_failed = true;
    multigrid_describe(M);
    return MOPLA_OK;
}

void multigrid_release(mopla_operator *base)
{
    multigrid *M = (multigrid *)base;
    hierarchy_release(&M->hierarchy);
    forget_aggregates(M);
    nodes_release(base->ctx, &M->design.nodes);
    mopla_operator_destroy(M->jacobi);
    mopla_operator_destroy(M->given_A);
}
