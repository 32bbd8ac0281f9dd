/** Graphs, and PageRank on them. */
#ifndef MOPLA_GRAPH_H
#define MOPLA_GRAPH_H

#include <mopla/csr.h>
#include <mopla/solver.h>

typedef struct mopla_graph mopla_graph;

/** Edge k goes from node from[k] to node to[k]. Parallel edges add, and loops count. A call neither changes
 *  nor keeps the arrays. With a CUDA context each may be in host or in GPU memory. On several ranks each
 *  gives any of the edges, and the same number of nodes. */
typedef struct mopla_edges {
    size_t size;
    int64_t nodes, count; /**< 1 to 2^31 - 1 nodes a rank, which need not all have edges */
    bool undirected;      /**< each edge but a loop also goes back */
    const void *from, *to;
    const double *weight; /**< finite and not negative; NULL for an unweighted graph */
    int index_bits;       /**< 32 or 64 */
    int base;             /**< 0, or 1 as in Fortran */
} mopla_edges;

/** Describe zero-based arrays of directed edges. */
static inline mopla_edges mopla_edges_from_int32(int64_t nodes, int64_t count, const int32_t *from,
                                                 const int32_t *to, const double *weight)
{
    const mopla_edges edges = {sizeof edges, nodes, count, false, from, to, weight, 32, 0};
    return edges;
}

static inline mopla_edges mopla_edges_from_int64(int64_t nodes, int64_t count, const int64_t *from,
                                                 const int64_t *to, const double *weight)
{
    const mopla_edges edges = {sizeof edges, nodes, count, false, from, to, weight, 64, 0};
    return edges;
}

typedef struct mopla_graph_options {
    size_t size;
    /** What PageRank's sweeps read. Its last sweep reads all bits, whatever this is.
     *
     *  MOPLA_BF16, MOPLA_FP16, MOPLA_FP32: corrections to the scores in that format, and 32 bits of the
     *  weights. MOPLA_SEG32: two segments of the scores and weights, the second only once the first is
     *  exhausted. MOPLA_SEG16, MOPLA_SEG48: four segments likewise, starting with one or three. MOPLA_FP64:
     *  all bits throughout.
     *
     *  MOPLA_AUTO: MOPLA_FP64 for a small graph, MOPLA_FP32 if most edges join nodes with near numbers,
     *  and otherwise MOPLA_BF16. A slow run widens to MOPLA_FP32 or MOPLA_FP64, to extrapolate. */
    mopla_format storage;
    int64_t cache_bytes; /**< a graph is small if its scores take less than this in FP64 */
    /** On several ranks: how many nodes this one owns. -1 is its rows of a CSR, or an equal share. */
    int64_t own_nodes;
} mopla_graph_options;

#define MOPLA_GRAPH_OPTIONS_INIT                             \
    {                                                        \
        sizeof(mopla_graph_options), MOPLA_AUTO, 1048576, -1 \
    }
MOPLA_API void mopla_graph_options_init(mopla_graph_options *options, size_t size);

/** Lay a graph out for PageRank. The edges are not kept. */
MOPLA_API mopla_status mopla_graph_create(mopla_context *ctx, const mopla_edges *edges,
                                          const mopla_graph_options *options, mopla_graph **graph);

/** Entry (i, j) is an edge from i to j. The graph is unweighted if the values are NULL, and undirected for
 *  MOPLA_TRIANGLES_ONE. */
MOPLA_API mopla_status mopla_graph_create_from_csr(mopla_context *ctx, const mopla_csr *csr,
                                                   const mopla_graph_options *options, mopla_graph **graph);
MOPLA_API void mopla_graph_destroy(mopla_graph *graph);

typedef struct mopla_graph_info {
    size_t size;
    int64_t nodes;
    int64_t arcs;                    /**< an undirected edge is two, unless it is a loop */
    int64_t sinks;                   /**< nodes with no outgoing weight */
    int64_t hubs;                    /**< nodes with so many incoming arcs that they are stored row by row */
    int64_t bytes;                   /**< all that it holds */
    int64_t fp64_bytes;              /**< of its transition matrix as FP64 CSR with 32-bit indices */
    mopla_format_set weight_formats; /**< 0 if it is unweighted */
    int64_t first_node, own_nodes;   /**< those for which this rank has scores */
} mopla_graph_info;

#define MOPLA_GRAPH_INFO_INIT                               \
    {                                                       \
        sizeof(mopla_graph_info), 0, 0, 0, 0, 0, 0, 0, 0, 0 \
    }

MOPLA_API mopla_status mopla_graph_describe(const mopla_graph *graph, mopla_graph_info *info);

/** The two vectors have an entry for each of the rank's nodes, in the context's memory. Entries are finite,
 *  not negative and not all zero, and only their proportions matter. */
typedef struct mopla_pagerank_options {
    size_t size;
    double damping;         /**< from 0, and below 1 */
    double tolerance;       /**< on the L1 error of the scores */
    int64_t max_iterations; /**< negative: 20 times the nodes, and at least 200,000 */
    /** If not negative, make exactly this many synchronous sweeps in FP64, whatever error they leave. */
    int64_t fixed_iterations;
    const double *personalization; /**< where jumps land, also those from sinks. NULL: anywhere alike */
    const double *start;           /**< NULL: the personalization. It may be the scores' own array */
    mopla_monitor monitor;         /**< is given the error bound as the relative residual */
    void *monitor_user;
} mopla_pagerank_options;

#define MOPLA_PAGERANK_OPTIONS_INIT                                                 \
    {                                                                               \
        sizeof(mopla_pagerank_options), 0.85, 1e-10, -1, -1, NULL, NULL, NULL, NULL \
    }
MOPLA_API void mopla_pagerank_options_init(mopla_pagerank_options *options, size_t size);

typedef struct mopla_pagerank_report {
    size_t size;
    mopla_stop stop; /**< after fixed iterations, MOPLA_STOP_LIMIT unless they met the tolerance */
    int64_t iterations;
    int64_t checks;           /**< how many of them read all bits */
    double error_bound;       /**< on the L1 error of the scores returned */
    mopla_format_set formats; /**< in which the sweeps read the scores or their corrections */
    int64_t workspace_bytes;
} mopla_pagerank_report;

#define MOPLA_PAGERANK_REPORT_INIT                                     \
    {                                                                  \
        sizeof(mopla_pagerank_report), MOPLA_STOP_ERROR, 0, 0, 0, 0, 0 \
    }

/** Find the p that sums to 1 and has p = d (P p + s v) + (1 - d) v, where d is the damping, P spreads a
 *  node's score over its arcs by their weights, s is the score of the sinks and v the personalization.
 *
 *  Unless the iterations are fixed, returns MOPLA_OK only if a last sweep in FP64 shows that the residual r
 *  of that equation has ||r||_1 / (1 - d) <= tolerance, which bounds the L1 error. On MOPLA_NOT_CONVERGED and
 *  MOPLA_CANCELLED the scores and their bound are as far as it got. `scores` is in the context's memory, and
 *  serves as workspace until the end. options and report may be NULL. */
MOPLA_API mopla_status mopla_pagerank(mopla_graph *graph, const mopla_pagerank_options *options,
                                      double *scores, mopla_pagerank_report *report);

/** mopla_pagerank for several personalizations, with one report each (or NULL), all of the first one's size.
 *  They, any starts and the scores are each `columns` vectors, one after another. A column that does not
 * converge does not stop the others.
 *
 *  On a CPU and one rank, from no given start, five to eight share each sweep. That takes 330 bytes a node,
 * and 64 more where a jump can land. The monitor then hears of the column with the largest error bound. */
MOPLA_API mopla_status mopla_pagerank_columns(mopla_graph *graph, const mopla_pagerank_options *options,
                                              int64_t columns, double *scores,
                                              mopla_pagerank_report *reports);

#endif
