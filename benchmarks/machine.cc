/* What this node's CPUs can do, and the energy that they take. */
#include <algorithm>
#include <filesystem>
#include <fstream>

#include "benchmarks/common.h"

extern "C" void dgemm_(const char *, const char *, const int *, const int *, const int *, const double *,
                       const double *, const int *, const double *, const int *, const double *, double *,
                       const int *, size_t, size_t);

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

double gemm_rate()
{
    const int n = quick ? 1500 : 3000;
    const double one = 1;
    const vector A = random_vector(int64_t(n) * n), C = zeros(int64_t(n) * n);
    double best = INFINITY;
    for (int turn = 0; turn < 3; turn++)
        best = std::min(best, seconds([&] {
                            dgemm_("N", "T", &n, &n, &n, &one, A.get(), &n, A.get(), &n, &one, C.get(), &n, 1,
                                   1);
                        }));
    return 2.0 * n * n * n / best;
}

struct energy_counter {
    double microjoules, range;
};

/* Linux's powercap zones for whole sockets. On most systems only root may read them. */
static std::vector<energy_counter> read_sockets()
{
    std::vector<energy_counter> sockets;
    std::error_code missing;
    for (const auto &zone : std::filesystem::directory_iterator("/sys/class/powercap", missing)) {
        std::string name;
        energy_counter c;
        if (zone.path().filename().string().rfind("intel-rapl:", 0) == 0 &&
            std::ifstream(zone.path() / "name") >> name && name.rfind("package", 0) == 0 &&
            std::ifstream(zone.path() / "energy_uj") >> c.microjoules &&
            std::ifstream(zone.path() / "max_energy_range_uj") >> c.range)
            sockets.push_back(c);
    }
    return sockets;
}

cost cost_of(const std::function<void()> &work)
{
    const std::vector<energy_counter> before = read_sockets();
    cost c = {seconds(work), 0};
    const std::vector<energy_counter> after = read_sockets();
    for (size_t k = 0; k < std::min(before.size(), after.size()); k++)
        c.joules +=
            std::fmod(after[k].microjoules - before[k].microjoules + after[k].range, after[k].range) / 1e6;
    return c;
}
