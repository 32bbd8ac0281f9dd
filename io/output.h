/* A file that appears whole or not at all: it is written beside its place, and renamed when complete. */
#ifndef MOPLA_IO_OUTPUT_H
#define MOPLA_IO_OUTPUT_H

#include <zlib.h>

#include "core/context.h"

/* Writes the contents, in the C locale. It may stop at the first failed write, which the file remembers. Its
 * status is for failures of its own, which leave the old file in place. */
typedef mopla_status (*output_function)(gzFile file, const void *data);

/* Gzipped if the path ends in ".gz". "-", devices and pipes are written in place. */
mopla_status output_write(mopla_context *ctx, const char *path, output_function write, const void *data);

#endif
