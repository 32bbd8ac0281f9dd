/* `mopla info` describes a matrix, or this build and machine. */
#ifndef MOPLA_CLI_INFO_H
#define MOPLA_CLI_INFO_H

#include "cli/common/flags.h"

/* Returns the exit status. argv[0] is the command's name; for `tuning`, see invocation_begin. */
int info_command(const invocation *tuning, int argc, char **argv);

#endif
