/* The speeds that the kernels were designed for, on problems of 2 GB or more. */
#include "benchmarks/gpu/common.h"

static const struct {
    const char *benchmark, *counter; /* the start of its name, less the problem's size */
    double goal;
    const char *claim;
} targets[] = {
    {"product/", "of_copy", 0.85, "The product's bytes over the copy bandwidth"},
    {"product/", "over_cusparse_fp64", 1.8, "The product over cuSPARSE's best in FP64"},
    {"cg/", "over_vendor", 1.8, "CG over one from cuSPARSE and cuBLAS"},
    {"cg/", "over_vendor_with_setup", 1.8, "CG with its set-up over the same"},
    {"blocks/32/fp16", "over_fp64", 2.5, "16-bit blocks of 32 over FP64 ones"},
    {"cholesky/fp64", "over_cusolver", 0.9, "The Cholesky in FP64 arithmetic over cuSOLVER's"},
    {"cholesky/mixed", "over_cusolver", 3, "The mixed Cholesky at accuracy 1e-4 over cuSOLVER's"},
    {"lsqr/", "over_vendor", 2, "LSQR over one on cuSPARSE with a stored transpose"},
    {"lsqr/", "of_copy", 0.7, "LSQR's bytes over the copy bandwidth"},
    {"pagerank", "sweeps_over_cusparse", 2, "PageRank's sweeps over a power iteration on cuSPARSE"},
    {"pagerank", "sweeps_over_fp64", 1.3, "PageRank's sweeps over those in FP64"},
    {"transport/relax", "over_fp64", 1.3, "Relaxation over the same in FP64"},
    {"transport/GMRES", "over_fp64", 1.4, "GMRES over the same in FP64"},
    {"lu", "fp16_over_getrf", 3, "LU with FP16 updates and refinement over cuSOLVER's FP64 solve"},
};

void print_targets()
{
    for (const auto &target : targets)
        std::printf("target: %s, at least %g\n", target.claim, target.goal);
}

void judge_targets(const std::string &name, const benchmark::UserCounters &counters)
{
    const std::string kind =
        name.substr(0, name.find(':')) + name.substr(std::min(name.find('/', name.find(':')), name.size()));
    for (const auto &target : targets) {
        const auto found = counters.find(target.counter);
        if (kind.rfind(target.benchmark, 0) == 0 && found != counters.end())
            std::printf("target: %s, at least %g: %s, with %.3g\n", target.claim, target.goal,
                        tiny                                 ? "not judged at this size"
                        : found->second.value >= target.goal ? "met"
                                                             : "missed",
                        found->second.value);
    }
}
