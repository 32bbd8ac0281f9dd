/* Reading at any offset of a file that was opened as a text. A gzipped one is unzipped again for each step
 * back, and a pipe is held in memory. */
#ifndef MOPLA_IO_MATRIX_BINARY_FILE_H
#define MOPLA_IO_MATRIX_BINARY_FILE_H

#include "io/text/text.h"

typedef struct binary_file {
    text_file *text;
    int64_t bytes;
    char *held; /* all of them, or NULL */
} binary_file;

/* No line of the text may have been read. Its buffer is then the caller's to use. */
mopla_status binary_open(text_file *text, binary_file *file);
void binary_close(binary_file *file);

/* The bytes must be within the file. */
mopla_status binary_read(const binary_file *file, int64_t offset, int bytes, void *to);

#endif
