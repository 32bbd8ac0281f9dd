/* `mopla generate` writes a test problem. */
#ifndef MOPLA_CLI_GENERATE_H
#define MOPLA_CLI_GENERATE_H

#include "cli/common/flags.h"

/* Returns the exit status. argv[0] is the command's name; for `tuning`, see invocation_begin. */
int generate_command(const invocation *tuning, int argc, char **argv);

#endif
