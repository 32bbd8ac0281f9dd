#include "solvers/lanczos.h"

#include <math.h>

/* Take the dominant eigenpair of [square coupling; coupling column]. */
static void extend(norm_estimate *e, double coupling, double column)
{
    const double half_gap = (e->square - column) / 2, radius = hypot(half_gap, coupling);
    const double cosine = radius > 0 ? half_gap / radius : 1;
    e->square = (e->square + column) / 2 + radius;
    e->keep = sqrt(fmax(0, 1 + cosine) / 2);
    e->last = copysign(sqrt(fmax(0, 1 - cosine) / 2), coupling);
}

void lanczos_add(lanczos *l, double alpha, double beta)
{
    if (beta == 0) {
        l->forward = (norm_estimate){1 / alpha, 0, 1};
        l->inverse = (norm_estimate){alpha, 0, 1};
        l->coupling = 0;
        l->column = alpha;
    } else {
        const double ratio = beta * alpha / l->alpha; /* (above / diagonal)^2 in the new column */
        extend(&l->forward, sqrt(beta) / l->alpha * l->forward.last, beta / l->alpha + 1 / alpha);
        l->coupling = -sqrt(ratio) * (l->inverse.keep * l->coupling + l->inverse.last * l->column);
        l->column = ratio * l->column + alpha;
        extend(&l->inverse, l->coupling, l->column);
        const double change = fabs(log(alpha / l->alpha));
        l->roughness += (change - l->roughness) / 64;
        l->latest_roughness += (change - l->latest_roughness) / 16;
    }
    l->alpha = alpha;
    l->greatest_condition = fmax(l->greatest_condition, l->forward.square * l->inverse.square);
}
