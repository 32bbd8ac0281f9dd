/* The launch shapes whose best value only a card can show. Each counter is the milliseconds of one setting.
 */
#include <map>

#include "benchmarks/gaia.h"
#include "benchmarks/gpu/common.h"

using owned_context = std::shared_ptr<mopla_context>;

/* A context reads its shapes from the environment as it starts. */
static owned_context context_with(const std::map<std::string, int> &settings)
{
    for (const auto &[name, value] : settings)
        setenv(("MOPLA_CUDA_" + name).c_str(), std::to_string(value).c_str(), 1);
    mopla_context *ctx;
    mopla_context_options options = MOPLA_CONTEXT_OPTIONS_INIT;
    options.device = benchmarked_device;
    const mopla_status status = mopla_context_create(&options, &ctx);
    for (const auto &[name, value] : settings)
        unsetenv(("MOPLA_CUDA_" + name).c_str());
    owned_context owner(ctx, mopla_context_destroy);
    require(status == MOPLA_OK, mopla_context_message(ctx));
    return owner;
}

static void require(const owned_context &ctx, mopla_status status)
{
    require(status == MOPLA_OK, mopla_context_message(ctx.get()));
}

static owned_operator pack_in(const owned_context &ctx, const mopla_csr &csr)
{
    mopla_operator *A;
    require(ctx, mopla_sparse_create(ctx.get(), &csr, nullptr, &A));
    return {A, mopla_operator_destroy};
}

static void sweep_product(benchmark::State &state, const std::string &name)
{
    const mopla_csr &csr = problem(name);
    const vector x = random_vector(csr.rows), y = zeros(csr.rows);
    for (const int threads : {8, 32})
        for (const int blocks : {4, 24, 128}) {
            const owned_context ctx = context_with({{"SLICE_THREADS", threads}, {"BLOCKS", blocks}});
            const owned_operator A = pack_in(ctx, csr);
            state.counters["threads_" + std::to_string(threads) + "_blocks_" + std::to_string(blocks)] =
                1e3 *
                repeated_seconds([&] { require(ctx, mopla_apply_narrow(A.get(), 1, x.get(), 0, y.get())); });
        }
}

/* Small enough that launches bound it. */
static void sweep_cg(benchmark::State &state)
{
    const mopla_csr &csr = problem(tiny ? "diffusion:4" : "diffusion:40");
    const vector b = random_vector(csr.rows), x = zeros(csr.rows);
    for (const int graphs : {0, 1}) {
        const owned_context ctx = context_with({{"GRAPHS", graphs}});
        const owned_operator A = pack_in(ctx, csr);
        mopla_solver *solver;
        require(ctx, mopla_solver_create(A.get(), nullptr, nullptr, &solver));
        const std::shared_ptr<mopla_solver> owner(solver, mopla_solver_destroy);
        state.counters["graphs_" + std::to_string(graphs)] =
            1e3 * repeated_seconds([&] {
                require(cudaMemsetAsync(x.get(), 0, csr.rows * sizeof(double), nullptr));
                require(ctx, mopla_solve(solver, b.get(), x.get(), nullptr));
            });
    }
}

/* None of the hot columns, the instrument's alone, and all. */
static void sweep_lsqr(benchmark::State &state)
{
    const gaia_problem g = gaia_of(tiny ? "gaia:1" : "gaia:20000");
    for (const int columns : {0, 2048, 32768})
        state.counters["hot_columns_" + std::to_string(columns)] =
            1e3 * time_lsqr(context_with({{"HOT_COLUMNS", columns}}).get(), g, AS_RUNS, MOPLA_AUTO).solve;
}

static void sweep_cholesky(benchmark::State &state)
{
    const owned_operator A = ordered_covariance(tiny ? 100 : 40000, exponential_covariance);
    mopla_cholesky_options options = MOPLA_CHOLESKY_OPTIONS_INIT;
    options.accuracy = 1e-4;
    options.arithmetic = MOPLA_ARITHMETIC_MIXED;
    factor_of(A.get(), options); /* starts the libraries */
    for (const int size : {1024, 1536, 2048, 3072}) {
        options.tile_size = tiny ? size / 64 : size;
        state.counters["tile_" + std::to_string(size)] =
            1e3 * gpu_seconds([&] { factor_of(A.get(), options); });
    }
}

static void add_sweep(const std::string &name, const std::function<void(benchmark::State &)> &sweep)
{
    add_benchmark("sweep/" + name, [sweep](benchmark::State &state) {
        while (state.KeepRunning()) {
            sweep(state);
            double least = INFINITY;
            for (const auto &[setting, time] : state.counters)
                if (time.value < least) {
                    least = time.value;
                    state.SetLabel("fastest: " + setting);
                }
            state.SetIterationTime(least / 1e3);
        }
    });
}

void add_gpu_sweeps()
{
    for (const std::string &name : gpu_problems())
        add_sweep("product/" + name, [name](benchmark::State &state) { sweep_product(state, name); });
    add_sweep("cg", sweep_cg);
    add_sweep("lsqr", sweep_lsqr);
    add_sweep("cholesky", sweep_cholesky);
}
