#include "cli/generate.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/common/files.h"
#include "cli/common/flags.h"
#include "cli/common/messages.h"
#include "cli/common/print.h"

static int write_known_vector(const invocation *run, const char *path, int64_t n,
                              __typeof__(mopla_problem_rhs) *fill)
{
    if (!path)
        return EXIT_DONE;
    double *values = calloc((size_t)n, sizeof *values);
    if (!values)
        return print_error(EXIT_RESOURCE, "out of memory");
    mopla_status status = fill(run->ctx, run->operand, 0, n, values);
    if (status == MOPLA_OK)
        status = mopla_vector_write(run->ctx, path, n, values);
    free(values);
    return conclude(run, status);
}

static mopla_status write_matrix(const invocation *run, const char *path, int64_t *entries)
{
    mopla_status status;
    mopla_csr *csr;
    TRY(mopla_problem_generate(run->ctx, run->operand, &csr));
    TRY(mopla_csr_write(run->ctx, path, csr));
    *entries = ((const int64_t *)csr->row_start)[csr->rows];
done:
    mopla_csr_destroy(csr);
    return status;
}

static mopla_status write_graph(const invocation *run, const char *path, int64_t *entries)
{
    mopla_status status;
    mopla_edges *edges;
    TRY(mopla_problem_generate_edges(run->ctx, run->operand, &edges, NULL));
    TRY(mopla_edges_write(run->ctx, path, edges));
    *entries = edges->count;
done:
    mopla_edges_destroy(edges);
    return status;
}

static int generate(const invocation *run, const char *out, const char *rhs, const char *solution)
{
    const bool to_file = strcmp(out, "-") != 0;
    if (!run->operand)
        return print_error(EXIT_BAD_INPUT,
                           "generate needs a problem, such as elasticity:20: see mopla generate --help");
    if (run->json && !to_file)
        return print_error(EXIT_BAD_INPUT,
                           "--json needs --out FILE, or the matrix would share standard output with it");
    PASS_EXIT(check_files(run, NULL, 0, (const char *[]){out, rhs, solution}, 3));
    mopla_problem_info problem = MOPLA_PROBLEM_INFO_INIT;
    PASS_EXIT(conclude(run, mopla_problem_describe(run->ctx, run->operand, &problem)));
    PASS_EXIT(write_known_vector(run, rhs, problem.rows, mopla_problem_rhs));
    PASS_EXIT(write_known_vector(run, solution, problem.cols, mopla_problem_solution));
    int64_t entries = 0;
    const mopla_status status = (problem.graph ? write_graph : write_matrix)(run, out, &entries);
    if (status == MOPLA_OK && to_file) {
        const int64_t n = problem.rows;
        if (run->json)
            print_json(json_pack("{sI sI sI}", "rows", (json_int_t)n, "cols", (json_int_t)problem.cols,
                                 "entries", (json_int_t)entries));
        else if (!run->quiet && !is_standard_stream(rhs) && !is_standard_stream(solution))
            printf("%s: %" PRId64 " x %" PRId64 ", %" PRId64 " entries\n", out, n, problem.cols, entries);
    }
    return conclude(run, status);
}

int generate_command(const invocation *tuning, int argc, char **argv)
{
    const char *out = "-", *rhs = NULL, *solution = NULL;
    const flag flags[] = {{"out", "FILE", FLAG_TEXT, &out,
                           .help = "where to write, gzipped if it ends in .gz (standard output)"},
                          {"rhs-out", "FILE", FLAG_TEXT, &rhs, .help = "write gaia's right-hand side"},
                          {"solution-out", "FILE", FLAG_TEXT, &solution, .help = "and its known solution"},
                          {0}};
    const command_usage usage = {
        "generate NAME:SIZE [--out FILE]",
        "Write a test problem as Matrix Market. The first four are symmetric positive definite:\n"
        "  diffusion:M     trilinear elements on M^3 cells, with random coefficients\n"
        "  elasticity:M    the same with three unknowns at each node\n"
        "  poisson:M       the 7-point stencil on M^3 points\n"
        "  unstructured:N  the Laplacian of N random points and their 16 nearest neighbours\n"
        "  transport:M     upwind convection and diffusion in M^3 cells, with random coefficients\n"
        "  rmat:SCALE      Graph500's graph of 2^SCALE nodes, with 16 edges a node\n"
        "  web:PAGES       a crawl of the web, with hosts, sinks and 12 links a page\n"
        "  gaia:STARS      an astrometric least-squares system, with 200 rows a star",
        "generate elasticity:20 --out elasticity.mtx.gz", .flags = flags};
    invocation run;
    int exit_status;
    if (!invocation_begin(&run, tuning, &usage, argc, argv, &exit_status))
        return exit_status;
    exit_status = generate(&run, out, rhs, solution);
    return invocation_end(&run, exit_status);
}
