/* PageRank against igraph's PRPACK. Mopla's time counts building its graph from the edges; igraph's does not.
 */
#include "benchmarks/widening.h"

#ifdef WITH_IGRAPH
#include <igraph.h>

static double time_prpack(const mopla_edges &edges, const std::vector<double> &ours)
{
    igraph_vector_int_t ends;
    igraph_vector_t scores;
    igraph_t graph;
    igraph_vector_int_init(&ends, 2 * edges.count); /* igraph ends the program if it fails */
    for (int64_t k = 0; k < edges.count; k++) {
        VECTOR(ends)[2 * k] = static_cast<const int32_t *>(edges.from)[k];
        VECTOR(ends)[2 * k + 1] = static_cast<const int32_t *>(edges.to)[k];
    }
    igraph_create(&graph, &ends, edges.nodes, true);
    igraph_vector_int_destroy(&ends);
    igraph_vector_init(&scores, 0);
    const double time = seconds([&] {
        igraph_pagerank(&graph, IGRAPH_PAGERANK_ALGO_PRPACK, &scores, nullptr, igraph_vss_all(), true, 0.85,
                        nullptr, nullptr);
    });
    const double distance = l1_distance(ours, VECTOR(scores));
    igraph_vector_destroy(&scores);
    igraph_destroy(&graph);
    if (!(distance < 1e-8))
        throw std::runtime_error("PRPACK's scores differ");
    return time;
}
#else
static const pagerank_peer time_prpack;
#endif

void add_widening_benchmarks()
{
    add_pagerank_benchmark(quick ? "rmat:19" : "rmat:22", "prpack", time_prpack);
    add_pagerank_benchmark(quick ? "web:400000" : "web:4200000", "prpack", time_prpack);
    add_transport_benchmarks(quick ? "transport:80" : "transport:144");
}
