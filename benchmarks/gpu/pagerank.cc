/* PageRank against a power iteration on cuSPARSE and cuBLAS. That is given its transition matrix, and told
 * how many sweeps to make, so it tests nothing. */
#include <algorithm>
#include <numeric>

#include "benchmarks/gpu/vendor.h"
#include "benchmarks/widening.h"

/* d P, by rows, with parallel edges added. */
struct transition_matrix {
    std::vector<int64_t> start;
    std::vector<int32_t> columns;
    std::vector<double> values;
    mopla_csr csr;

    explicit transition_matrix(const mopla_edges &edges) : start(edges.nodes + 1)
    {
        const auto *from = static_cast<const int32_t *>(edges.from),
                   *to = static_cast<const int32_t *>(edges.to);
        std::vector<int64_t> degree(edges.nodes), next(edges.nodes + 2);
        for (int64_t k = 0; k < edges.count; k++) {
            degree[from[k]]++;
            next[to[k] + 2]++;
        }
        std::partial_sum(next.begin(), next.end(), next.begin());
        std::vector<int32_t> sources(edges.count);
        for (int64_t k = 0; k < edges.count; k++)
            sources[next[to[k] + 1]++] = from[k];
#pragma omp parallel for schedule(dynamic, 1024)
        for (int64_t row = 0; row < edges.nodes; row++)
            std::sort(sources.begin() + next[row], sources.begin() + next[row + 1]);
        for (int64_t row = 0; row < edges.nodes; row++) {
            for (int64_t e = next[row]; e < next[row + 1]; e++) {
                if (e == next[row] || sources[e] != sources[e - 1]) {
                    columns.push_back(sources[e]);
                    values.push_back(0);
                }
                values.back() += 0.85 / static_cast<double>(degree[sources[e]]);
            }
            start[row + 1] = static_cast<int64_t>(columns.size());
        }
        csr = {sizeof csr, edges.nodes, edges.nodes, start.data(),        columns.data(), values.data(),
               64,         32,          0,           MOPLA_TRIANGLES_BOTH};
    }
};

/* To the default tolerance. Mopla's fixed iterations are the power method's. */
static int64_t count_power_sweeps(const mopla_edges &edges)
{
    mopla_pagerank_options options = MOPLA_PAGERANK_OPTIONS_INIT;
    struct {
        double tolerance;
        int64_t sweeps;
    } count = {options.tolerance, 0};
    options.fixed_iterations = 1000;
    options.monitor_user = &count;
    options.monitor = [](void *user, const mopla_progress *progress) -> int {
        auto *c = static_cast<decltype(count) *>(user);
        c->sweeps = progress->iteration;
        return progress->relative_residual <= c->tolerance;
    };
    mopla_graph *graph;
    require(mopla_graph_create(context(), &edges, nullptr, &graph));
    const std::shared_ptr<mopla_graph> owner(graph, mopla_graph_destroy);
    require(mopla_pagerank(graph, &options, zeros(edges.nodes).get(), nullptr) == MOPLA_CANCELLED,
            "the power method did not converge");
    return count.sweeps;
}

/* The faster of cuSPARSE's CSR algorithms. Sliced ELL would pad the hubs' slices. */
static double time_power_iteration(const mopla_edges &edges, const std::vector<double> &ours)
{
    const int64_t sweeps = count_power_sweeps(edges);
    const transition_matrix P(edges);
    const int n = static_cast<int>(edges.nodes);
    const std::vector<double> all_ones(n, 1), uniform(n, 1.0 / n);
    const vector x[2] = {zeros(n), zeros(n)};
    const auto ones = upload(all_ones.data(), all_ones.size());
    double best = INFINITY;
    for (int form = 0; form < 2; form++) {
        vendor_product there(P.csr, vendor_forms[form], CUDA_R_64F, x[0].get(), x[1].get()),
            back(P.csr, vendor_forms[form], CUDA_R_64F, x[1].get(), x[0].get());
        if (!there.supported)
            continue;
        require(mopla_vector_upload(context(), n, uniform.data(), x[0].get()));
        best = std::min(best, gpu_seconds([&] {
                            for (int64_t k = 0; k < sweeps; k++) {
                                double *next = x[(k + 1) % 2].get(), followed;
                                (k % 2 ? back : there).run();
                                require(cublasDdot(blas(), n, next, 1, ones.get(), 1, &followed));
                                const double jump = (1 - followed) / n;
                                require(cublasDaxpy(blas(), n, &jump, ones.get(), 1, next, 1));
                            }
                        }));
        require(l1_distance(ours, download(x[sweeps % 2], n).data()) < 1e-8, "the baseline's scores differ");
    }
    return best;
}

void add_gpu_widening_benchmarks()
{
    add_pagerank_benchmark(tiny ? "rmat:5" : "rmat:22", "cusparse", time_power_iteration);
    add_transport_benchmarks(tiny ? "transport:3" : "transport:288");
}
