/* Drawing with gnuplot. The functions that return an int return an exit status. */
#ifndef MOPLA_CLI_PLOT_PLOT_H
#define MOPLA_CLI_PLOT_PLOT_H

#include <stdio.h>

#include "cli/common/flags.h"

int check_plot_path(const char *path);

/* Start a script for the caller to continue. Returns NULL after printing an error. */
FILE *plot_begin(const char *path, const char *title, int width, int height);
void write_quoted(FILE *script, const char *text);

/* Run the script, and write the picture. */
int plot_end(const invocation *run, FILE *script, const char *path);

#endif
