/* Random systems, and what dense LAPACK makes of them. */
#ifndef MOPLA_TESTS_PROPERTIES_DRAW_H
#define MOPLA_TESTS_PROPERTIES_DRAW_H

#include "tests/support/support.h"

typedef enum system_kind {
    DOMINANT_SYMMETRIC,
    DOMINANT,
    BARELY_DEFINITE,
    SYMMETRIC,
    GENERAL,
    SINGULAR,
    RECTANGULAR
} system_kind;

typedef struct random_system {
    system_kind kind;
    int rows, cols;
    bool symmetric;
    bool easy;           /* dominant, with rows and columns of one size: every method must succeed */
    const double *dense; /* by columns */
    const double *b;
    const mopla_csr *csr;   /* tidy */
    const mopla_csr *given; /* the same in any of the forms that Mopla takes */
} random_system;

static inline int below(int count)
{
    return (int)(random_bits() % (uint64_t)count);
}

random_system draw_system(int largest);

/* By dgelss. The condition number is infinite if the rank is not full. */
typedef struct reference {
    const double *x;
    double condition;
} reference;
reference lapack_solution(const random_system *s);

/* By dpotrf; NaN if that fails. */
double lapack_log_determinant(const random_system *s);

#endif
