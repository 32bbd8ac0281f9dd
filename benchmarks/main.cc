/* mopla_benchmarks [--quick] [--matrix=FILE...] [--mesh=FILE...] [GOOGLE_BENCHMARK_FLAGS]: the benchmarks of
 * one process on the CPU. */
#include "benchmarks/common.h"

const char *const benchmarked_device = "cpu";

int main(int argc, char **argv)
{
    benchmark::Initialize(&argc, argv);
    std::vector<std::string> matrices, meshes;
    for (const std::string &argument : std::vector<std::string>(argv + 1, argv + argc)) {
        const std::string matrix_flag = "--matrix=", mesh_flag = "--mesh=";
        if (argument == "--quick") {
            quick = true;
        } else if (argument.rfind(matrix_flag, 0) == 0) {
            matrices.push_back(argument.substr(matrix_flag.size()));
        } else if (argument.rfind(mesh_flag, 0) == 0) {
            meshes.push_back(argument.substr(mesh_flag.size()));
        } else {
            std::fprintf(stderr, "unknown argument '%s'\n", argument.c_str());
            return EXIT_FAILURE;
        }
    }
    record_build();
    for (const std::string &path : matrices)
        add_matrix_benchmarks(path);
    for (const std::string &path : meshes)
        add_mesh_benchmarks(path, true);
    add_mesh_benchmarks(large_problems().back(), false);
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
