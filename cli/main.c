#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "cli/common/flags.h"
#include "cli/common/messages.h"
#include "cli/common/ranks.h"
#include "cli/generate.h"
#include "cli/geo/geo.h"
#include "cli/info.h"
#include "cli/linpack/linpack.h"
#include "cli/lsqr/lsqr.h"
#include "cli/pagerank/pagerank.h"
#include "cli/solve/solve.h"
#include "cli/tune/tune.h"

static const struct {
    const char *name, *summary;
    int (*run)(const invocation *tuning, int argc, char **argv);
} commands[] = {
    {"solve", "solve A x = b from compressed storage, to a checked residual", solve_command},
    {"lsqr", "minimise |b - A x| for a matrix of any shape, with standard errors", lsqr_command},
    {"pagerank", "rank the nodes of a graph, to a guaranteed error", pagerank_command},
    {"geo", "fit a Gaussian process to sites in a CSV file, predict, simulate and validate", geo_command},
    {"linpack", "time a dense LU solve, with HPL's input file and table", linpack_command},
    {"tune", "find the fastest precision plan for another command, within an error", tune_command},
    {"info", "describe a matrix, or this build and machine", info_command},
    {"generate", "write a test problem as Matrix Market", generate_command},
};

static void print_overview(FILE *stream)
{
    fprintf(stream, "Usage: mopla COMMAND [ARGUMENTS]\n\n");
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
        fprintf(stream, "  %-10s%s\n", commands[i].name, commands[i].summary);
    fprintf(stream, "\nExample: mopla solve --problem elasticity:20\nEach command takes --help.\n");
}

static int run(int argc, char **argv)
{
    if (argc < 2) {
        if (ranks_is_first())
            print_overview(stderr);
        return EXIT_BAD_INPUT;
    }
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
        if (strcmp(argv[1], commands[i].name) == 0)
            return commands[i].run(NULL, argc - 1, argv + 1);
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 || strcmp(argv[1], "help") == 0)
        print_overview(stdout);
    else if (strcmp(argv[1], "--version") == 0)
        printf("mopla %s\n", mopla_version());
    else
        return print_error(EXIT_BAD_INPUT, "unknown command '%s': see mopla --help", argv[1]);
    return EXIT_DONE;
}

int main(int argc, char **argv)
{
    /* A closed pipe or a size limit is then a failed write, which is cleaned up and reported. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    ranks_begin();
    int exit_status = run(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout))
        exit_status = print_error(EXIT_RESOURCE, "cannot write standard output: %s", strerror(errno));
    return ranks_end(exit_status);
}
