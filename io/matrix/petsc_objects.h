/* Finding the objects in a binary file of PETSc's. They follow one another, and all numbers are big-endian.
 *
 *     vector         class, n                  n values
 *     sparse matrix  class, rows, cols, nnz    each row's length, nnz columns from 0, nnz values
 *     dense matrix   class, rows, cols, -1     the values, by rows
 *     index set      class, n                  n integers */
#ifndef MOPLA_IO_MATRIX_PETSC_OBJECTS_H
#define MOPLA_IO_MATRIX_PETSC_OBJECTS_H

#include "io/matrix/binary_file.h"

typedef struct petsc_object {
    int64_t kind; /* its class, or 0 if there is no such object */
    bool is_dense;
    int64_t rows, cols, values;
    int64_t start, integers_at, values_at; /* offsets in the file */
} petsc_object;

typedef struct petsc_contents {
    petsc_object matrix, vector; /* the first of each */
    int64_t matrices, vectors;
    bool are_columns; /* all the vectors have one length, and nothing between them */
} petsc_contents;

/* Every object is checked to lie within the file, down to the first whose layout is not above. */
mopla_status petsc_list_contents(const binary_file *file, petsc_contents *contents);

#endif
