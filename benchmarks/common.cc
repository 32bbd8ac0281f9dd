#include "benchmarks/common.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "core/random.h"

mopla_context *context()
{
    static mopla_context *const shared = [] {
        mopla_context *ctx;
        if (mopla_context_create(nullptr, &ctx) != MOPLA_OK) {
            std::fprintf(stderr, "%s\n", mopla_context_message(ctx));
            std::exit(EXIT_FAILURE);
        }
        return ctx;
    }();
    return shared;
}

void require(mopla_status status)
{
    if (status != MOPLA_OK) {
        std::fprintf(stderr, "%s\n", mopla_context_message(context()));
        std::exit(EXIT_FAILURE);
    }
}

const mopla_csr &problem(const std::string &name)
{
    static std::string held;
    static mopla_csr *csr;
    if (name != held) {
        mopla_csr_destroy(csr);
        require(mopla_problem_generate(context(), name.c_str(), &csr));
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
    vector x = zeros(n);
    for (int64_t i = 0; i < n; i++)
        x[i] = random_uniform(0, i) - 0.5;
    return x;
}

/* Some cores need several streams, or prefetching, to reach their peak: take the best way. */
template <int streams> static double sum_streams(const double *x, int64_t n)
{
    double sum = 0;
#pragma omp parallel reduction(+ : sum)
    {
        double lanes[16] = {};
#pragma omp for
        for (int64_t i = 0; i < n / streams; i += 16)
            for (int stream = 0; stream < streams; stream++) {
                const double *line = x + stream * (n / streams) + i;
                __builtin_prefetch(line + 256);
                __builtin_prefetch(line + 264);
#pragma omp simd
                for (int lane = 0; lane < 16; lane++)
                    lanes[lane] += line[lane];
            }
        for (const double lane : lanes)
            sum += lane;
    }
    return sum;
}

double read_bandwidth()
{
    const int64_t n = 1 << 27;
    static const vector x = zeros(n + 512);
    double best = INFINITY;
    for (const auto sum : {sum_streams<1>, sum_streams<2>, sum_streams<4>})
        best = std::min(best, seconds([&] { benchmark::DoNotOptimize(sum(x.get(), n)); }, 3));
    return static_cast<double>(n) * sizeof(double) / best;
}

int main(int argc, char **argv)
{
    benchmark::Initialize(&argc, argv);
    if (benchmark::ReportUnrecognizedArguments(argc, argv))
        return EXIT_FAILURE;
    benchmark::AddCustomContext("mopla", mopla_version());
    benchmark::AddCustomContext("instruction_set", mopla_context_instruction_set(context()));
    benchmark::AddCustomContext("threads", std::to_string(mopla_context_threads(context())));
    add_product_benchmarks();
    add_dense_benchmarks();
    add_reading_benchmarks();
    add_cg_benchmarks();
    benchmark::RunSpecifiedBenchmarks();
}
