/* Every rank runs every test. Each starts with a context of one process, for the answers to compare with. */
#ifndef MOPLA_TESTS_MPI_RANKS_H
#define MOPLA_TESTS_MPI_RANKS_H

#include <mopla/mpi.h>

#include "tests/support.h"

extern int rank, ranks;
extern mopla_mpi_options grid;

/* Replace ctx by one on the grid. */
void use_ranks(int64_t largest_message);

void expect_same_on_all(const void *bytes, size_t count);

/* One to a case, so that a failure on one rank can end the others. */
void add_test(Suite *suite, const TTest *test);
void add_dense_tests(Suite *suite);
void add_failure_tests(Suite *suite);

#endif
