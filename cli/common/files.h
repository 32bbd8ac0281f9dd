/* Checks of a command's file names, made before any work. Those that return an int return an exit status. */
#ifndef MOPLA_CLI_COMMON_FILES_H
#define MOPLA_CLI_COMMON_FILES_H

#include "cli/common/flags.h"

/* Whether the path is "-". */
bool is_standard_stream(const char *path);

/* Refuse standard input or a pipe if several ranks or several trials would have to read it. */
int check_readable_by_all(const invocation *run, const char *path);

/* `start`, or NULL if it is the same file as `out`. This leaves it out of a list of inputs, because
 * `--x0 FILE --out FILE` is the one case in which a result may replace an input. */
const char *start_unless_updated(const char *start, const char *out);

/* Refuse an --x0 that is the matrix's file. */
int check_start(const invocation *run, const char *start);

/* Refuse names that clash or cannot be written. Any name may be NULL. */
int check_files(const invocation *run, const char *const *inputs, size_t input_count,
                const char *const *outputs, size_t output_count);

#endif
