/* Writing the binary files that PETSc writes. */
#ifndef MOPLA_TESTS_SUPPORT_DUMPS_H
#define MOPLA_TESTS_SUPPORT_DUMPS_H

#include "tests/support/support.h"

enum { PETSC_VECTOR = 1211214, PETSC_MATRIX = 1211216, PETSC_INDEX_SET = 1211218, PETSC_BAG = 1211219 };

typedef struct dump {
    int integer_bytes, value_bytes; /* a value of 4 bytes is a single, and one of 16 is complex */
    size_t size;
    unsigned char *bytes;
} dump;

dump dump_new(int integer_bytes, int value_bytes); /* of up to 4 MiB */
void dump_integer(dump *d, int64_t number);
void dump_values(dump *d, int64_t n, const double *values);
void dump_vector(dump *d, int64_t n, const double *values);
void dump_matrix(dump *d, const mopla_csr *csr);
void dump_dense(dump *d, int64_t rows, int64_t cols, const double *by_rows);
const char *dump_save(const dump *d, const char *name);

/* `found` has exactly the rows of `whole` from `first` on. */
void expect_rows(const mopla_csr *found, const mopla_csr *whole, int64_t first);

#endif
