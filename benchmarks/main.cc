/* The CPU benchmarks, and the bandwidth that they are held against. */
#include <algorithm>
#include <cmath>

#include "benchmarks/common.h"

const char *const benchmarked_device = "cpu";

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
    record_build();
    add_product_benchmarks();
    add_dense_benchmarks();
    add_reading_benchmarks();
    add_cg_benchmarks();
    add_lsqr_benchmarks();
    add_widening_benchmarks();
    add_cholesky_benchmarks();
    add_low_rank_benchmarks();
    add_lu_benchmarks();
    benchmark::RunSpecifiedBenchmarks();
    return any_failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
