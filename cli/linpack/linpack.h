/* `mopla linpack`: HPL's input file. */
#ifndef MOPLA_CLI_LINPACK_LINPACK_H
#define MOPLA_CLI_LINPACK_LINPACK_H

#include <stdint.h>

#include "cli/common/flags.h"

enum { HPL_MOST_VALUES = 20, HPL_STANDARD_OUTPUT = 6, HPL_STANDARD_ERROR = 7 };

typedef struct hpl_list {
    int64_t count, values[HPL_MOST_VALUES];
} hpl_list;

typedef struct hpl_input {
    char file[256];
    int64_t device, by_columns;
    hpl_list sizes, blocks, grid_rows, grid_cols, depths;
    double threshold;
    char variant[8]; /* HPL's code for the first of each list of its own variants */
} hpl_input;

/* Returns an exit status. */
int read_hpl_input(const char *path, hpl_input *input);

/* Returns the exit status. argv[0] is the command's name; for `tuning`, see invocation_begin. */
int linpack_command(const invocation *tuning, int argc, char **argv);

#endif
