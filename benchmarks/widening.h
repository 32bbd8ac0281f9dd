/* PageRank, relaxation and GMRES against their own FP64 storage, on the benchmarked device. */
#ifndef MOPLA_BENCHMARKS_WIDENING_H
#define MOPLA_BENCHMARKS_WIDENING_H

#include <functional>

#include "benchmarks/common.h"

/* Given the edges, and Mopla's scores: check the peer's own scores, and return its seconds. */
using pagerank_peer = std::function<double(const mopla_edges &, const std::vector<double> &)>;

/* The peer may be empty. */
void add_pagerank_benchmark(const std::string &graph, const std::string &peer_name,
                            const pagerank_peer &peer);
void add_transport_benchmarks(const std::string &name);

double l1_distance(const std::vector<double> &x, const double *y);

#endif
