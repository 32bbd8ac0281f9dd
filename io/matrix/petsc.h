/* Reading the binary files that PETSc's MatView and VecView write. */
#ifndef MOPLA_IO_MATRIX_PETSC_H
#define MOPLA_IO_MATRIX_PETSC_H

#include "io/matrix/stored_system.h"
#include "io/text/text.h"

/* The matrix is the file's first, and the first vector is its right-hand side. In a file with no matrix, all
 * the vectors count. No line of the text may have been read. */
mopla_status petsc_read(text_file *text, system_part part, stored_system *s);

#endif
