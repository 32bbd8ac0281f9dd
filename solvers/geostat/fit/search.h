/* The state of a search, which its stages share. */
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
    double white_likelihood; /* the best log-likelihood without any correlation */
    double worst;            /* the least log-likelihood so far */
    double best_error;       /* under the automatic accuracy, that of the best log-likelihood */
    bool met_singular, best_has_low_rank;
    mopla_status status;
} search;

/* search.c. Evaluate, and keep it if it is within `slack` of the best. */
mopla_status search_try(search *s, estimate e, double slack, double *log_likelihood);

/* The same, where a singular covariance is only not kept. */
mopla_status search_offer(search *s, estimate e, double slack, bool *kept);

/* Report which of f's estimates are on a bound. A basis that is not for the others is dropped. */
void search_find_bounds(const search *s, fitting *f);

/* newton.c. Step from the best along the basis. *at_top is set once a step shows that it is. */
mopla_status search_by_newton_steps(search *s, bool *at_top);

/* bobyqa.c. Search on from the best, or from a start of its own if there is none; or from `first` as well. */
mopla_status search_without_slopes(search *s);
mopla_status search_from_both_starts(search *s, estimate first);

/* start.c. Set the first guess, as the best, and the bounds, from the data's units. */
mopla_status search_set_up(search *s);

/* Try estimates that lie far apart, from the best. */
mopla_status search_find_start(search *s);

/* scoring.c. Climb the neighbour likelihood from the best, and set its information at the top. The sites are
 * left in the order that it last had, and held so. */
mopla_status search_by_scoring(search *s, information_matrix *fisher);

/* Report what twice the neighbours do at the best, which has been evaluated. */
mopla_status search_double_neighbours(const search *s);

/* top.c. The neighbour likelihood's top, as far as it was found. */
typedef struct neighbour_top {
    fitting fit;
    information_matrix fisher;
    bool is_clear; /* it was found; and from many starts, or in a field that is not weak */
} neighbour_top;

mopla_status search_find_neighbour_top(const search *s, neighbour_top *top);

/* Go on from a clear top by Newton steps. Leaves the best as it was if the likelihood is singular there. */
mopla_status search_from_neighbour_top(search *s, const neighbour_top *top, bool *at_top);

#endif
