/* Every rank runs every test. Each starts with a context of one process, for the answers to compare with. */
#ifndef MOPLA_TESTS_MPI_RANKS_H
#define MOPLA_TESTS_MPI_RANKS_H

#include <mopla/mpi.h>

#include "tests/support/support.h"

extern int rank, ranks;
extern mopla_mpi_options grid;

/* Replace ctx by one on the grid. */
void use_ranks(int64_t largest_message);

void expect_same_on_all(const void *bytes, size_t count);

void expect_one_message(const mopla_context *failed);
#define ALL_FAIL(call, status, words) (expect_failure(#call, call, status, words), expect_one_message(ctx))

/* shares.c. Vectors are on the host. */

typedef struct share {
    int64_t total, first, own, shared;
} share;

/* Growing with the rank, and none for the second of three or more; or, `lopsided`, all for the last. */
share share_of(int64_t n, bool lopsided);
share share_of_y(const mopla_operator *A);
share share_of_x(const mopla_operator *A);
const mopla_csr *rows_of(const mopla_csr *whole, share rows);
mopla_operator *packed_share(const mopla_csr *whole, share rows, mopla_sparse_options options);
double *part_of(share s, const double *whole);
double *joined(share s, const double *part);
void expect_close(int64_t n, const double *found, const double *expected,
                  double tolerance); /* and the same on all */
mopla_mpi_info described(void);

/* One to a case, so that a failure on one rank can end the others. */
void add_test(Suite *suite, const TTest *test);
void add_dense_tests(Suite *suite);
void add_geo_tests(Suite *suite);
void add_sparse_tests(Suite *suite);
void add_mesh_tests(Suite *suite);
void add_multigrid_tests(Suite *suite);
void add_form_tests(Suite *suite);
void add_least_squares_tests(Suite *suite);
void add_graph_tests(Suite *suite);
void add_file_tests(Suite *suite);
void add_failure_tests(Suite *suite);

#endif
