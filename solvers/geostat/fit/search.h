/* The state of a search on the exact likelihood, which its stages share. */
#ifndef MOPLA_SOLVERS_GEOSTAT_FIT_SEARCH_H
#define MOPLA_SOLVERS_GEOSTAT_FIT_SEARCH_H

#include <nlopt.h>

#include "solvers/geostat/fit/fit.h"

#define TOLERABLE_NOISE 0.1 /* in the log-likelihood */

typedef struct search {
    fitting *f;
    nlopt_opt optimiser;
    unsigned count;
    int parameter[PARAMETERS]; /* of each of the optimiser's variables */
    bool along_directions;     /* the variables are steps from `origin` along `direction` */
    estimate origin, direction[PARAMETERS];
    double worst;      /* the least log-likelihood so far */
    double best_error; /* under the automatic accuracy, that of the best log-likelihood */
    bool met_singular, best_has_low_rank;
    mopla_status status;
} search;

/* search.c. Evaluate, and keep it if it is within `slack` of the best. */
mopla_status search_try(search *s, estimate e, double slack, double *log_likelihood);

/* Report which of f's estimates are on a bound. A basis that is not for the others is dropped. */
void search_find_bounds(const search *s, fitting *f);

/* newton.c. Step from the best along the basis. *at_top is set once a step shows that it is. */
mopla_status search_by_newton_steps(search *s, bool *at_top);

/* start.c. Climb the neighbour likelihood, and go on from its top by Newton steps. Leaves the best as it was
 * if the field is weak, or if either likelihood is singular wherever it is tried. */
mopla_status search_from_neighbours(search *s, bool *at_top);

#endif
