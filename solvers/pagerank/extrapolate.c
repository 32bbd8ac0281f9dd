/* Reduced-rank extrapolation (Eddy 1979; Sidi 2008 for PageRank), which is restarted GMRES on the sweeps.
 *
 * Sweep k changed the scores by u_k. Sweeps are linear, so a mix of their starts, with weights g_k that sum
 * to 1, would change by sum g_k u_k. Take the g that makes this least, and leap to that mix of their results.
 */
#include "core/memory.h"
#include "solvers/pagerank/ranking.h"

_Static_assert(CHANGES == 2 * NODE_SUMS && PAIRS % NODE_SUMS == 0, "the pairs fill whole passes");

/* Added to the Gram matrix's diagonal, relatively. It is the square of the changes' rounding. */
static const double ridge = 1e-14;

static uint32_t *change_of(const ranking *c, int k)
{
    return c->changes + k * c->graph->arcs.nodes;
}

mopla_status place_change(ranking *c, uint32_t **change)
{
    if (!c->changes) {
        PASS(context_agree(c->ctx, DEVICE_NEW(c->ctx, CHANGES * c->graph->arcs.nodes, &c->changes)));
        c->report.workspace_bytes += CHANGES * c->graph->info.nodes * (int64_t)sizeof *c->changes;
    }
    *change = change_of(c, c->recorded++);
    return MOPLA_OK;
}

/* The lower triangle of the changes' Gram matrix, by rows. */
static mopla_status find_gram(const ranking *c, double gram[PAIRS])
{
    node_pass pass = {.stage = NODES_DOTS};
    clear_sums(c);
    for (int i = 0, pair = 0; i < CHANGES; i++)
        for (int j = 0; j <= i; j++, pair++) {
            pass.changes[pair % NODE_SUMS] = change_of(c, i);
            pass.changes[NODE_SUMS + pair % NODE_SUMS] = change_of(c, j);
            if (pair % NODE_SUMS == NODE_SUMS - 1)
                issue_pass(c, pass, c->graph->arcs.nodes, pair / NODE_SUMS);
        }
    return fetch_sums(c, PAIRS / NODE_SUMS, gram);
}

/* The mix g is gram^-1 1, over its sum; or NaN if that is singular. Not by LAPACK, whose bits could differ
 * between the ranks. */
void plan_leap(const double gram[PAIRS], double g[CHANGES], double leap[CHANGES])
{
    double L[CHANGES][CHANGES], sum = 0;
    for (int i = 0; i < CHANGES; i++) {
        g[i] = 1;
        for (int j = 0; j <= i; j++) {
            double entry = *gram++ * (i == j ? 1 + ridge : 1);
            for (int k = 0; k < j; k++)
                entry -= L[i][k] * L[j][k];
            L[i][j] = i == j ? sqrt(entry) : entry / L[j][j];
            g[i] = i == j ? g[i] / L[i][i] : g[i] - L[i][j] * g[j];
        }
    }
    for (int i = CHANGES; i-- > 0;) {
        for (int k = i + 1; k < CHANGES; k++)
            g[i] -= L[k][i] * g[k];
        sum += g[i] /= L[i][i];
    }
    for (int i = 0; i < CHANGES; i++) {
        g[i] /= sum;
        leap[i] = i == 0 ? 0 : leap[i - 1] - g[i - 1];
    }
}

/* Corrections are mixed too. What rounding had left of them is lost, and so is drift. */
void end_leap(ranking *c, const double mix[CHANGES], const double sums[NODE_SUMS])
{
    sweep_state mixed = {0};
    for (int k = 0; k < CHANGES; k++) {
        mixed.total += mix[k] * c->after[k].total;
        mixed.jump += mix[k] * c->after[k].jump;
        mixed.jump_gap += mix[k] * c->after[k].jump_gap;
        mixed.change += fabs(mix[k]) * c->after[k].change;
    }
    c->now = mixed;
    c->has_leapt = true;
    c->cycles_since_leap = 0;
    if (c->kind == SWEEP_CORRECTIONS) {
        c->drift += mopla_format_roundoff(MOPLA_FP32) * mixed.change / mixed.total;
    } else { /* no score is left negative, nor the jump */
        c->now.total = sums[SUM_MOVED];
        c->now.jump = fmax(0, mixed.jump);
    }
}

/* Like restarted GMRES, leaps can undo the sweeps between them for ever. So each that gains less than plain
 * sweeps must doubles the pause before the next. */
bool is_leap_due(ranking *c)
{
    if (c->recorded > 0)
        c->after[c->recorded - 1] = c->now;
    if (c->recorded < CHANGES)
        return false;
    c->recorded = 0;
    const bool has_gained = c->residual < c->cycle_residual * pow(c->options.damping, CHANGES);
    if (c->cycles_since_leap++ == 0)
        c->pause = has_gained ? c->pause / 2 : 2 * c->pause + 1;
    c->cycle_residual = fmin(c->cycle_residual, c->residual);
    return c->cycles_since_leap > c->pause;
}

mopla_status extrapolate(ranking *c)
{
    if (!is_leap_due(c))
        return MOPLA_OK;
    node_pass pass = {.stage = NODES_MIX};
    double gram[PAIRS], sums[NODE_SUMS];
    PASS(find_gram(c, gram));
    plan_leap(gram, pass.mix, pass.leap);
    for (int k = 0; k < CHANGES; k++)
        pass.changes[k] = change_of(c, k);
    PASS(pass_nodes(c, pass, sums));
    if (!leap_gains(c, sums[SUM_RESIDUAL]))
        return MOPLA_OK;
    pass.stage = NODES_LEAP;
    PASS(pass_nodes(c, pass, sums));
    end_leap(c, pass.mix, sums);
    return MOPLA_OK;
}
