/* The likelihood and kriging by the textbook's formulas, in long double. */
#ifndef MOPLA_TESTS_SOLVERS_GEOSTAT_REFERENCE_H
#define MOPLA_TESTS_SOLVERS_GEOSTAT_REFERENCE_H

#include "tests/support/support.h"

/* On a plane, with a squared exponential or a Matern of smoothness 0.5, 1.5 or 2.5. */
typedef struct field_problem {
    mopla_sites sites, targets;
    const double *values;
    mopla_mean mean;
    mopla_covariance c;
} field_problem;

/* Its arrays last until the end of the test. */
typedef struct field_answer {
    double log_likelihood, *means, *variances;
} field_answer;

field_answer reference_answer(const field_problem *p);

/* The largest errors, in the units in which 0.01 is promised. NaN counts as infinite. */
typedef struct field_errors {
    double log_likelihood, means, variances;
} field_errors;

field_errors errors_against(const field_answer *reference, const field_answer *found, int64_t targets);

static inline bool is_as_promised(field_errors e)
{
    return e.log_likelihood <= 0.01 && e.means <= 0.01 && e.variances <= 0.01;
}

/* Uniformly random on the unit box, so that some are very close. */
mopla_sites random_sites(int64_t n, int dimensions);

/* Random sites and targets on the unit square, with values drawn in FP64 and a constant mean. */
field_problem drawn_field(int64_t n, int64_t targets, mopla_covariance c);

/* The same with a linear mean, and with those of these features that are asked for. */
enum { ANISOTROPY = 1, TIMES = 2, KNOWN_NOISE = 4, REML = 8, ALL_FEATURES = 15 };
field_problem field_with(int features, int64_t n, int64_t targets);

/* The predictions, and then the likelihood, each from data of their own. */
field_answer answer_with(const field_problem *p, const mopla_cholesky_options *options);

#endif
