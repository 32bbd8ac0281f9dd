/* The likelihood as a function of the logarithms of the parameters. */
#ifndef MOPLA_SOLVERS_GEOSTAT_FIT_FIT_H
#define MOPLA_SOLVERS_GEOSTAT_FIT_FIT_H

#include "solvers/geostat/geo.h"

/* The parameters' logarithms; but the nugget is over the variance, and the angle is itself, in radians. */
typedef struct estimate {
    double log[PARAMETERS];
} estimate;

typedef struct information_matrix {
    double of[PARAMETERS][PARAMETERS];
} information_matrix;

/* Directions along which the log-likelihood curves independently, with those curvatures. */
typedef struct conjugate_basis {
    int count;
    estimate direction[PARAMETERS];
    double curvature[PARAMETERS];
    bool first_is_scale; /* a step along the first direction needs no new factor */
} conjugate_basis;

typedef struct fitting {
    mopla_geo *geo;
    likelihood_slopes *slopes; /* if not NULL, each evaluation sets these too */
    mopla_fit_options options;
    mopla_covariance given; /* its likelihood is the exact or the neighbour one */
    bool free[PARAMETERS];
    bool profiled; /* the variance is free and only a scale, so that its best value has a formula */
    estimate lowest, highest, best;
    evaluation at_best;
    double noise;          /* the log-likelihood's rounding error there */
    conjugate_basis basis; /* as far as it is known, of the parameters that are free and not on a bound */
    mopla_fit_report report;
} fitting;

/* Whether scoring on the neighbour likelihood starts from many places, at any number of sites. */
static inline bool fit_has_many_starts(const fitting *f)
{
    return f->free[RATIO] || f->free[ANGLE] || f->free[TIME_RANGE];
}

/* evaluate.c. The covariance with e's values for the free parameters, and the given ones for the others. */
mopla_covariance fit_covariance(const fitting *f, const estimate *e);

/* Call the monitor, factor the covariance for e, and count the evaluation. Collective. */
mopla_status fit_evaluate(fitting *f, const estimate *e, evaluation *result);

static inline double fit_log_likelihood(const fitting *f, const estimate *e, const evaluation *v)
{
    return log_likelihood_of(*v, fit_covariance(f, e).variance);
}

/* The same at e's variance or else at the best one, which e then gets. */
static inline double fit_profile(const fitting *f, estimate *e, const evaluation *v)
{
    if (f->profiled)
        e->log[VARIANCE] = log(v->squares / v->freedom);
    return fit_log_likelihood(f, e, v);
}

/* If the range, the ratio and the angle are all free, make the best's range the longer, and turn the basis
 * too. */
void fit_put_longest_first(fitting *f);

/* information.c. The curvature of a step that balances the likelihood's noise against its quartic terms. */
double fit_step_curvature(const fitting *f);

/* Stretch a direction, along which the likelihood has this curvature, towards the curvature `wanted`. Returns
 * the factor. */
double basis_stretch(conjugate_basis *b, int p, double curvature, double wanted);

/* Set the report's standard errors from a basis. */
void fit_report_errors(fitting *f, const conjugate_basis *b);

/* Guess the basis from the Fisher information, so that measuring it usually takes one round. */
void fit_guess_basis(fitting *f, const information_matrix *fisher);

/* Measure the basis at f->best. It is left empty if the likelihood is too flat or too noisy. */
mopla_status fit_measure_basis(fitting *f);

#endif
