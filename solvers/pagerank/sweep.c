/* One sweep. Each phase pulls its arcs and then shares out its nodes, so the later phases read the new
 * shares. The jump and other processes' shares are those of the sweep before. */
#include "solvers/pagerank/kernels.h"
#include "solvers/pagerank/ranking.h"
#include "solvers/system.h"
#include "sparse/graph/kernels.h"

void clear_sums(const ranking *c)
{
    c->ctx->backend->memory->zero(c->ctx, c->sums, PAIRS * sizeof *c->sums);
}

void issue_pass(const ranking *c, node_pass pass, int64_t nodes, int slot)
{
    pass.number = c->graph->number;
    pass.degree = c->graph->degree;
    pass.teleport = c->teleport;
    pass.jump = c->now.jump;
    pass.shares = c->shares;
    pass.p = pass.p ? pass.p : c->p;
    pass.r = c->r;
    c->ctx->backend->pagerank->pass_nodes(c->ctx, nodes, &pass, c->sums + (int64_t)slot * NODE_SUMS);
}

mopla_status fetch_sums(const ranking *c, int slots, double *sums)
{
    c->ctx->communicator->sum(c->ctx, c->sums, slots * NODE_SUMS);
    return context_fetch(c->ctx, c->sums, sums, (size_t)slots * NODE_SUMS * sizeof *sums);
}

mopla_status pass_nodes(const ranking *c, node_pass pass, double sums[NODE_SUMS])
{
    clear_sums(c);
    issue_pass(c, pass, c->graph->arcs.nodes, 0);
    return fetch_sums(c, 1, sums);
}

/* For fp16, of shares whose norm is at most `norm`. No node's next change is larger than that. */
static double share_scale(mopla_format format, double norm)
{
    return format == MOPLA_FP16 ? unit_near(fmax(norm, 0x1p-44)) * 0x1p-12 : 1;
}

/* The shares from node `first` on become zeros, as the padding's must be. */
static void begin_shares(ranking *c, mopla_format format, double norm, int64_t first)
{
    const int64_t n = c->graph->arcs.nodes, bytes = mopla_codec_bytes(format);
    c->shares = view_packed(format, n, share_scale(format, norm));
    c->shares.data = c->share_room;
    c->ctx->backend->memory->zero(c->ctx, (char *)c->share_room + first * bytes,
                                  (size_t)((n + 1 - first) * bytes));
}

static double jump_for(const ranking *c, const double sums[NODE_SUMS])
{
    const double d = c->options.damping;
    return (d * sums[SUM_SUNK] + (1 - d) * sums[SUM_MOVED]) / c->teleport_total;
}

void begin_sweeps(ranking *c, const double sums[NODE_SUMS])
{
    c->now.total = sums[SUM_MOVED];
    c->recorded = 0;
    c->now.jump = jump_for(c, sums);
    c->now.jump_gap = 0;
}

mopla_status renew(ranking *c, mopla_format format)
{
    double sums[NODE_SUMS];
    begin_shares(c, format, 1, c->graph->arcs.nodes);
    PASS(pass_nodes(c, (node_pass){NODES_RENEW, .unit = c->now.total}, sums));
    begin_sweeps(c, sums);
    return MOPLA_OK;
}

static mopla_view weights_as_read(const ranking *c)
{
    mopla_view weights = c->graph->weights;
    view_narrow_to(&weights, mopla_codec_is_scaled(c->shares.format) ? MOPLA_SEG32 : c->shares.format);
    return weights;
}

static double weights_roundoff(const ranking *c)
{
    const mopla_view weights = weights_as_read(c);
    return weights.data ? mopla_format_roundoff(view_reading(&weights)) : 0;
}

/* Pull each phase that waits for the halo, or each that does not; and make the pass over it, if there is one.
 */
static void run_phases(const ranking *c, bool waits, const node_pass *pass)
{
    for (int k = 0; k < c->graph->phase_count; k++) {
        const graph_phase *phase = &c->graph->phases[k];
        if (phase->waits != waits)
            continue;
        const arc_blocks arcs = graph_phase_arcs(c->graph, phase);
        c->ctx->backend->graph->pull(c->ctx, &arcs,
                                     &(pull){c->shares, weights_as_read(c), c->options.damping,
                                             c->r + phase->first_node, c->piece_sums,
                                             !c->graph->is_local && !c->graph->is_small});
        if (pass)
            issue_pass(c, (node_pass){pass->stage, phase->first_node, .changes = {pass->changes[0]}},
                       phase->nodes, 0);
    }
}

static void pull_arcs(const ranking *c, const node_pass *pass)
{
    const halo *h = &c->graph->halo;
    const mopla_format format = c->shares.format;
    if (h->places)
        halo_start(c->ctx, h, format, c->share_room,
                   (char *)c->share_room + (c->graph->arcs.nodes + 1) * mopla_codec_bytes(format));
    run_phases(c, false, pass);
    if (h->places)
        halo_finish(c->ctx, h);
    run_phases(c, true, pass);
}

/* Fixed iterations are synchronous. */
static mopla_status move_nodes(const ranking *c, node_pass pass, double sums[NODE_SUMS])
{
    clear_sums(c);
    pull_arcs(c, is_fixed(c) ? NULL : &pass);
    if (is_fixed(c))
        issue_pass(c, pass, c->graph->arcs.nodes, 0);
    return fetch_sums(c, 1, sums);
}

static void find_residual(ranking *c)
{
    const double roundoff = weights_roundoff(c);
    pull_arcs(c, NULL);
    begin_shares(c, c->narrow, c->residual + c->drift, 0);
    c->drift = roundoff;
}

/* A sweep reads old and new shares together, so one scale must hold both. */
static void rescale_corrections(ranking *c)
{
    const double scale =
        share_scale(c->shares.format, fmax(c->now.change, (c->residual + c->drift) * c->now.total));
    if (scale != c->shares.scale)
        issue_pass(c, (node_pass){NODES_RESCALE, .unit = c->shares.scale / scale}, c->graph->arcs.nodes, 0);
    c->shares.scale = scale;
}

/* The share of a jump that lands on sinks comes straight back, and would be a slow mode. So the whole series
 * is taken at once. */
static void aim_jump(ranking *c, const double sums[NODE_SUMS])
{
    const double back = is_fixed(c) ? 0 : c->options.damping * c->sunk_share, gain = 1 / (1 - back);
    if (c->kind == SWEEP_CORRECTIONS) {
        c->now.jump_gap = jump_for(c, sums) - back * gain * c->now.jump_gap;
        c->now.jump = gain * c->now.jump_gap;
    } else {
        c->now.jump_gap = jump_for(c, sums) - c->now.jump;
        c->now.jump = fmax(0, c->now.jump + gain * c->now.jump_gap);
    }
}

/* What the sweep has not read of its own changes is at most d times their norm. With the gap in the jump,
 * that makes G p - p. */
void end_sweep(ranking *c, const double sums[NODE_SUMS])
{
    const bool corrects = c->kind == SWEEP_CORRECTIONS;
    const double previous = c->residual;
    aim_jump(c, sums);
    c->now.total = sums[SUM_MOVED] + (corrects ? c->now.total : 0);
    c->now.change = sums[SUM_RESIDUAL];
    c->residual =
        (c->options.damping * c->now.change + fabs(c->now.jump_gap) * c->teleport_total) / c->now.total;
    c->rate = c->has_leapt ? c->rate : fmin(c->options.damping, c->residual / previous);
    c->has_leapt = false;
    c->drift = corrects ? c->drift + weights_roundoff(c) * previous : 0;
}

mopla_status sweep(ranking *c, uint32_t *change)
{
    if (c->kind == SWEEP_RESIDUAL) {
        find_residual(c);
        return MOPLA_OK;
    }
    const bool corrects = c->kind == SWEEP_CORRECTIONS;
    double sums[NODE_SUMS];
    PASS(move_nodes(c, (node_pass){corrects ? NODES_CORRECT : NODES_ADVANCE, .changes = {change}}, sums));
    end_sweep(c, sums);
    if (corrects)
        rescale_corrections(c);
    return MOPLA_OK;
}
