/* A file that appears whole or not at all: it is written beside its place, and renamed when complete. */
#ifndef MOPLA_IO_OUTPUT_H
#define MOPLA_IO_OUTPUT_H

#include <zlib.h>

#include "core/context.h"

/* A function that writes a file's contents, in the C locale. It may stop at the first failed write, which the
 * file remembers. It returns only failures of its own, and those leave the old file in place. */
typedef mopla_status (*output_function)(gzFile file, const void *data);

/* Write a file, gzipped if the path ends in ".gz". "-", devices and pipes are written in place. */
mopla_status output_write(mopla_context *ctx, const char *path, output_function write, const void *data);

#endif
