/* Every call of Mopla's waits for its device, so the clock serves on a GPU too. */
#include "benchmarks/widening.h"

double l1_distance(const std::vector<double> &x, const double *y)
{
    double sum = 0;
    for (size_t i = 0; i < x.size(); i++)
        sum += std::abs(x[i] - y[i]);
    return sum;
}

struct ranking_time {
    double setup, solve, bytes;
    mopla_pagerank_report report = MOPLA_PAGERANK_REPORT_INIT;
    std::vector<double> scores;
};

static ranking_time time_pagerank(const mopla_edges &edges, mopla_format storage)
{
    mopla_graph_options options = MOPLA_GRAPH_OPTIONS_INIT;
    options.storage = storage;
    mopla_graph *graph;
    mopla_graph_info info = MOPLA_GRAPH_INFO_INIT;
    const vector scores = zeros(edges.nodes);
    ranking_time t;
    t.setup = seconds([&] { require(mopla_graph_create(context(), &edges, &options, &graph)); });
    const std::shared_ptr<mopla_graph> owner(graph, mopla_graph_destroy);
    t.solve = seconds([&] { require(mopla_pagerank(graph, nullptr, scores.get(), &t.report)); });
    require(mopla_graph_describe(graph, &info));
    t.bytes = static_cast<double>(info.bytes + t.report.workspace_bytes + 8 * edges.nodes);
    t.scores.resize(edges.nodes);
    require(mopla_vector_download(context(), edges.nodes, scores.get(), t.scores.data()));
    return t;
}

/* The time of eight personalisations in one call, over the mean time of one. Each has a thousand nodes. */
static double eight_over_one(const mopla_edges &edges)
{
    const int64_t n = edges.nodes;
    std::vector<double> seeds(8 * n);
    for (int64_t k = 0; k < 8000; k++)
        seeds[k % 8 * n + k * 2654435761 % n] = 1;
    const vector jumps = zeros(8 * n), scores = zeros(8 * n);
    require(mopla_vector_upload(context(), 8 * n, seeds.data(), jumps.get()));
    mopla_graph *graph;
    require(mopla_graph_create(context(), &edges, nullptr, &graph));
    const std::shared_ptr<mopla_graph> owner(graph, mopla_graph_destroy);
    mopla_pagerank_options options = MOPLA_PAGERANK_OPTIONS_INIT;
    options.personalization = jumps.get();
    const double together =
        seconds([&] { require(mopla_pagerank_columns(graph, &options, 8, scores.get(), nullptr)); });
    return 8 * together / seconds([&] {
               for (int k = 0; k < 8; k++, options.personalization += n)
                   require(mopla_pagerank(graph, &options, scores.get(), nullptr));
           });
}

void add_pagerank_benchmark(const std::string &graph, const std::string &peer_name, const pagerank_peer &peer)
{
    add_benchmark("pagerank/" + graph, [=](benchmark::State &state) {
        mopla_edges *edges;
        require(mopla_problem_generate_edges(context(), graph.c_str(), &edges, nullptr));
        const std::shared_ptr<mopla_edges> owner(edges, mopla_edges_destroy);
        while (state.KeepRunning()) {
            const ranking_time wide = time_pagerank(*edges, MOPLA_FP64),
                               ours = time_pagerank(*edges, MOPLA_AUTO);
            state.SetIterationTime(ours.setup + ours.solve);
            state.counters["solve_s"] = ours.solve;
            state.counters["sweeps"] = static_cast<double>(ours.report.iterations);
            state.counters["bytes"] = ours.bytes;
            state.counters["accuracy"] = ours.report.error_bound;
            state.counters["sweeps_over_fp64"] = wide.solve / ours.solve;
            state.counters["two_segments_over_fp64"] = wide.solve / time_pagerank(*edges, MOPLA_SEG32).solve;
            state.counters["four_segments_over_fp64"] = wide.solve / time_pagerank(*edges, MOPLA_SEG16).solve;
            if (mopla_context_gpu(context()) < 0)
                state.counters["eight_over_one"] = eight_over_one(*edges);
            if (!peer) {
                state.SetLabel(peer_name + " is missing");
                continue;
            }
            const double theirs = state.counters[peer_name + "_s"] = peer(*edges, ours.scores);
            state.counters["over_" + peer_name] = theirs / (ours.setup + ours.solve);
            state.counters["sweeps_over_" + peer_name] = theirs / ours.solve;
        }
    });
}

/* With packing the matrix and inverting its diagonal. */
static double time_solve(const mopla_csr &csr, const vector &b, mopla_method method, mopla_format storage,
                         mopla_report *report)
{
    mopla_sparse_options matrix = MOPLA_SPARSE_OPTIONS_INIT;
    mopla_solver_options options = MOPLA_SOLVER_OPTIONS_INIT;
    options.method = method;
    matrix.storage = options.basis_storage = storage;
    const vector x = zeros(csr.rows);
    mopla_operator *A, *M = nullptr;
    mopla_solver *solver;
    const double time = seconds([&] {
        require(mopla_sparse_create(context(), &csr, &matrix, &A));
        if (method != MOPLA_METHOD_RELAX)
            require(mopla_block_jacobi_create(A, nullptr, &M));
        require(mopla_solver_create(A, M, &options, &solver));
        require(mopla_solve(solver, b.get(), x.get(), report));
    });
    mopla_solver_destroy(solver);
    mopla_operator_destroy(M);
    mopla_operator_destroy(A);
    return time;
}

void add_transport_benchmarks(const std::string &name)
{
    for (const mopla_method method : {MOPLA_METHOD_RELAX, MOPLA_METHOD_GMRES, MOPLA_METHOD_BICGSTAB})
        add_benchmark(name + "/" + mopla_method_name(method), [=](benchmark::State &state) {
            const mopla_csr &csr = problem(name);
            const vector b = random_vector(csr.rows);
            while (state.KeepRunning()) {
                mopla_report wide = MOPLA_REPORT_INIT, ours = MOPLA_REPORT_INIT;
                const double fp64 = time_solve(csr, b, method, MOPLA_FP64, &wide),
                             time = time_solve(csr, b, method, MOPLA_AUTO, &ours);
                report_solve(state, {time, 0},
                             ours.matrix_bytes + ours.preconditioner_bytes + ours.workspace_bytes,
                             ours.relative_residual);
                state.counters["over_fp64"] = fp64 / time;
                state.counters["iterations"] = static_cast<double>(ours.iterations);
                state.counters["fp64_iterations"] = static_cast<double>(wide.iterations);
            }
        });
}
