/* Dense systems whose answers are known, which systems.c solves and checks on whatever ranks and device ctx
 * has. */
#ifndef MOPLA_TESTS_SUPPORT_SYSTEMS_H
#define MOPLA_TESTS_SUPPORT_SYSTEMS_H

#include "tests/support/support.h"

/* As lu_solved, which is for LU. *factor may be NULL, and gets NULL if there is none. */
lu_outcome cholesky_solved(int64_t n, const double *A, const double *b, mopla_cholesky_options options,
                           mopla_operator **factor);

/* A chain of springs that a penalty of 1e30 holds at one end. */
void expect_held_chain(mopla_cholesky_options options);

/* A covariance in which one variable has another unit. */
void expect_covariance_with_unit(double unit, mopla_cholesky_options options);

/* Three singular matrices, by each factorisation that takes them. */
void expect_no_solution(mopla_arithmetic arithmetic, int64_t tile_size);

/* A chain whose equations and unknowns have units that scaling by the largest entries cannot undo. */
void expect_chain_in_odd_units(mopla_lu_options options);

#endif
