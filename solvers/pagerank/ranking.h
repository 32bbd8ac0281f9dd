/* PageRank by Gauss-Seidel sweeps on p = G p, where
 *
 *     G p = d P p + (d (the sinks' score) + (1 - d) (the whole score)) v.
 *
 * Any multiple of the answer satisfies that, so neither rounding nor the order of the nodes can excite the
 * slow mode that a wrong sum would be. A sweep gathers a narrow "share" of each node, in one of two schemes:
 *
 * - Segments (Gruetzmacher et al. 2020): the share is of p, and widens when the change nears its resolution.
 * - Corrections: the share is of p's last change, whose relative resolution never runs out. What rounding
 * leaves stays in r.
 *
 * Only a sweep that reads all bits ends the run. The functions are collective. */
#ifndef MOPLA_SOLVERS_PAGERANK_RANKING_H
#define MOPLA_SOLVERS_PAGERANK_RANKING_H

#include "solvers/cancel.h"
#include "solvers/pagerank/nodes.h"
#include "sparse/graph/graph.h"

typedef enum sweep_kind {
    SWEEP_SCORES,
    SWEEP_RESIDUAL, /* reads the scores and moves none, to find the r that corrections start from */
    SWEEP_CORRECTIONS
} sweep_kind;

/* What a sweep leaves besides the vectors. */
typedef struct sweep_state {
    double total;    /* of p */
    double jump;     /* the multiple of the teleport vector that the next sweep adds */
    double jump_gap; /* how much the jump that p calls for exceeds the one that it has had */
    double change;   /* the norm of what it added to p, without the sinks */
} sweep_state;

typedef struct ranking {
    const mopla_graph *graph;
    mopla_context *ctx;
    mopla_pagerank_options options;
    mopla_pagerank_report report;
    int64_t column; /* among several personalisations */
    double *p, *r, *teleport, *share_room, *piece_sums;
    double *sums;      /* in slots of NODE_SUMS, with room for the products of all pairs of changes */
    uint32_t *changes; /* of p, in the latest sweeps; taken when first needed */
    int recorded;      /* how many of them there are */
    bool has_leapt;    /* since the last sweep */
    sweep_state now, after[CHANGES];  /* and after each of those sweeps */
    double cycle_residual;            /* the least at which a cycle of those sweeps has ended */
    int64_t pause, cycles_since_leap; /* a leap waits for more cycles than the pause */
    double teleport_total;
    mopla_format narrow;          /* which the scheme has reached */
    sweep_kind kind;              /* of the next sweep */
    mopla_view shares;            /* as that will read them */
    double sunk_share;            /* of the teleport vector */
    double residual, rate;        /* a bound on ||G p - p|| over the total, and its ratio to the one before */
    double promise;               /* the residual should be below this by now */
    double drift;                 /* of r, from reading the weights narrow and from leaps */
    bool has_teleport, has_start; /* a process with no nodes need not give the vectors */
    bool has_stalled, has_left_noise; /* in FP64, for which it has turned to corrections */
    cancel_request cancellation;
} ranking;

static inline bool is_fixed(const ranking *c)
{
    return c->options.fixed_iterations >= 0;
}

/* sweep.c */

/* A pass over `nodes` from pass.first adds to one slot of c->sums. Only fetching the first slots is
 * collective. */
void clear_sums(const ranking *c);
void issue_pass(const ranking *c, node_pass pass, int64_t nodes, int slot);
mopla_status fetch_sums(const ranking *c, int slots, double *sums);

/* All three, for all nodes. */
mopla_status pass_nodes(const ranking *c, node_pass pass, double sums[NODE_SUMS]);

/* Share out all of the scores, in place of what the next sweep was to read. */
mopla_status renew(ranking *c, mopla_format format);

/* Set the state from the sums of a pass that has shared out all the scores; and from those of a sweep. */
void begin_sweeps(ranking *c, const double sums[NODE_SUMS]);
void end_sweep(ranking *c, const double sums[NODE_SUMS]);

/* Make a sweep of c->kind. `change`, unless it is NULL, gets what that adds to the scores. */
mopla_status sweep(ranking *c, uint32_t *change);

/* extrapolate.c */

/* Where the next sweep's change is to be recorded. */
mopla_status place_change(ranking *c, uint32_t **change);

/* Once there are enough changes, leap to where they lead. */
mopla_status extrapolate(ranking *c);

/* Its steps. The first follows each recorded sweep. The second gives the changes' weights in their best mix
 * and in the leap there. The last takes the sums of that leap. */
bool is_leap_due(ranking *c);
void plan_leap(const double gram[PAIRS], double mix[CHANGES], double leap[CHANGES]);
void end_leap(ranking *c, const double mix[CHANGES], const double sums[NODE_SUMS]);

/* Sweeps contract in the 1-norm. The least 2-norm may lie back where they began. */
static inline bool leap_gains(const ranking *c, double norm_of_mix)
{
    return norm_of_mix < c->now.change;
}

/* convergence.c */

/* Sweep from c->p until the report has a stop. */
mopla_status converge(ranking *c);

/* Report on a sweep in FP64 that was made elsewhere. True if rounding now slows such sweeps. */
bool judge_sweep(ranking *c);

/* pagerank.c */

/* A ranking with these options, checked, and with no workspace yet. */
mopla_status ranking_begin(mopla_graph *graph, const mopla_pagerank_options *options, double *scores,
                           ranking *c);

/* Check a caller's vector of weights for the nodes, and find its largest. */
mopla_status check_given(const ranking *c, const char *name, const double *given, double *largest);

/* Take the workspace and converge. c->report has the outcome. */
mopla_status ranking_run(ranking *c);
mopla_status ranking_explain(const ranking *c);

/* group.c. Rank up to LANES adjacent columns together. Those that are left with no stop are better off alone.
 */
mopla_status rank_together(ranking *columns, int count);

#endif
