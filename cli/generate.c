#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cli/cli.h"

static int generate(const invocation *run, const char *out)
{
    const bool to_file = strcmp(out, "-") != 0;
    if (!run->operand)
        return complain(EXIT_BAD_INPUT,
                        "generate needs a problem, such as elasticity:20: see mopla generate --help");
    if (run->json && !to_file)
        return complain(EXIT_BAD_INPUT,
                        "--json needs --out FILE, or the matrix would share standard output with it");
    if (check_writable(out) != EXIT_DONE)
        return EXIT_RESOURCE;
    mopla_csr *csr;
    mopla_status status = mopla_problem_generate(run->ctx, run->operand, &csr);
    if (status == MOPLA_OK)
        status = mopla_csr_write(run->ctx, out, csr);
    if (status == MOPLA_OK && to_file) {
        const int64_t n = csr->rows, entries = ((const int64_t *)csr->row_start)[n];
        if (run->json)
            print_json(json_pack("{sI sI sI}", "rows", (json_int_t)n, "cols", (json_int_t)n, "entries",
                                 (json_int_t)entries));
        else if (!run->quiet)
            printf("%s: %" PRId64 " x %" PRId64 ", %" PRId64 " entries\n", out, n, n, entries);
    }
    mopla_csr_destroy(csr);
    return conclude(run, status);
}

int generate_command(int argc, char **argv)
{
    const char *out = "-";
    const flag flags[] = {{"out", "FILE", FLAG_TEXT, &out,
                           .help = "where to write, gzipped if it ends in .gz (standard output)"},
                          {0}};
    const command_usage usage = {
        "generate NAME:SIZE [--out FILE]",
        "Write a symmetric positive definite test problem as Matrix Market:\n"
        "  diffusion:M     trilinear elements on M^3 cells, with random coefficients\n"
        "  elasticity:M    the same with three unknowns at each node\n"
        "  poisson:M       the 7-point stencil on M^3 points\n"
        "  unstructured:N  the Laplacian of N random points and their 16 nearest neighbours",
        "generate elasticity:20 --out elasticity.mtx.gz", flags};
    invocation run;
    int exit_status;
    if (!invocation_begin(&run, &usage, argc, argv, &exit_status))
        return exit_status;
    exit_status = generate(&run, out);
    mopla_context_destroy(run.ctx);
    return exit_status;
}
