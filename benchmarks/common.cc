#include "benchmarks/common.h"

#include <cstdio>
#include <cstdlib>

#include "core/random.h"

mopla_context *context()
{
    static mopla_context *const shared = [] {
        mopla_context *ctx;
        mopla_context_options options = MOPLA_CONTEXT_OPTIONS_INIT;
        options.device = benchmarked_device;
        if (mopla_context_create(&options, &ctx) != MOPLA_OK) {
            std::fprintf(stderr, "%s\n", mopla_context_message(ctx));
            std::exit(EXIT_FAILURE);
        }
        return ctx;
    }();
    return shared;
}

void require(mopla_status status)
{
    if (status != MOPLA_OK)
        throw std::runtime_error(mopla_context_message(context()));
}

const mopla_csr &problem(const std::string &name)
{
    static std::string held;
    static mopla_csr *csr;
    if (name != held) {
        held.clear();
        mopla_csr_destroy(csr);
        csr = nullptr;
        require((name[0] == '/' ? mopla_csr_read : mopla_problem_generate)(context(), name.c_str(), &csr));
        held = name;
    }
    return *csr;
}

vector zeros(int64_t n)
{
    double *x;
    require(mopla_vector_create(context(), n, &x));
    return {x, [](double *memory) { mopla_vector_destroy(context(), memory); }};
}

vector random_vector(int64_t n)
{
    std::vector<double> host(n);
    for (int64_t i = 0; i < n; i++)
        host[i] = random_uniform(0, i) - 0.5;
    vector x = zeros(n);
    require(mopla_vector_upload(context(), n, host.data(), x.get()));
    return x;
}

mopla_operator *blocks_of(mopla_operator *A, int size, mopla_format storage)
{
    mopla_block_jacobi_options options = MOPLA_BLOCK_JACOBI_OPTIONS_INIT;
    options.max_block = size;
    options.storage = storage;
    mopla_operator *M;
    require(mopla_block_jacobi_create(A, &options, &M));
    return M;
}

void record_build()
{
    benchmark::AddCustomContext("mopla", mopla_version());
    benchmark::AddCustomContext("instruction_set", mopla_context_instruction_set(context()));
    benchmark::AddCustomContext("blas", mopla_blas_name());
    benchmark::AddCustomContext("threads", std::to_string(mopla_context_threads(context())));
}

void report_solve(benchmark::State &state, cost spent, int64_t bytes, double accuracy)
{
    state.SetIterationTime(spent.seconds);
    state.counters["bytes"] = static_cast<double>(bytes);
    state.counters["accuracy"] = accuracy;
    if (spent.joules > 0)
        state.counters["joules"] = spent.joules;
}
