/* Writing CSV files. */
#ifndef MOPLA_CLI_COMMON_CSV_H
#define MOPLA_CLI_COMMON_CSV_H

#include <stdio.h>

#include "cli/common/flags.h"

void write_number(FILE *file, double value);
void write_text(FILE *file, const char *text);

/* Write what `write` prints to a file, whole or not at all. Returns an exit status. */
int write_csv(const invocation *run, const char *path, void (*write)(FILE *, const void *), const void *data);

#endif
