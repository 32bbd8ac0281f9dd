/* The work on one equation's weight, shared with the back ends. solvers/krylov/weights.h says what weights
 * are for.
 */
#ifndef MOPLA_SOLVERS_WEIGHT_PASS_H
#define MOPLA_SOLVERS_WEIGHT_PASS_H

#include <float.h>

#include <mopla/codec.h>

typedef enum weight_stage {
    WEIGHTS_SQUARES,     /* sums (scale by from)^2 */
    WEIGHTS_DIVIDE,      /* to = from / by, or 0 where that is 0 */
    WEIGHTS_DIVIDE_ROOT, /* the same with the root of `by` */
    WEIGHTS_ADD_SIZE,    /* to += scale |from| */
    WEIGHTS_FORM
} weight_stage;

/* A row whose largest entry is `size`, and whose terms |A| |x| + |b| sum to `terms`, gets the most of
 *
 *     1
 *     max(per_size / size, per_root / sqrt(size)), but no more than most / terms
 *     per_terms / (terms + floor size), with the second floor where b is not zero; if it has terms */
typedef struct weight_rule {
    double per_size, per_root, most, per_terms, floor[2];
    double negligible; /* a residual is set to 0 if it is rounding noise, and weighs less than this */
    double hopeless;   /* or more than this: no iteration can mend it, and it must not outweigh the rest */
} weight_rule;

typedef struct weight_pass {
    weight_stage stage;
    double scale;
    const double *from, *by;
    double *to;
    /* The rule for forming weights. In that stage `from` is b, `by` has the sizes, and `to` the terms until
     * it takes the weights. Sums the squares of the weighted residual, times the scale. */
    weight_rule rule;
    double *residual;
} weight_pass;

MOPLA_INLINE double weight_for(const weight_rule *rule, double size, double terms, double b)
{
    if (size == 0) /* 0 = b is wrong in any unit */
        return b != 0 ? fmin(fmax(1.0, rule->per_terms / fabs(b)), 0x1p400) : 1;
    /* fmin and fmax drop the NaN of 0 / 0. The bound keeps the squares of weighted residuals in range. */
    const double by_size = fmin(fmax(rule->per_size / size, rule->per_root / sqrt(size)), rule->most / terms);
    const double by_terms =
        terms > 0 ? rule->per_terms / (terms + (b != 0 ? rule->floor[1] : rule->floor[0]) * size) : 0;
    return fmin(fmax(1.0, fmax(by_size, by_terms)), 0x1p400);
}

MOPLA_INLINE double weight_form(const weight_pass *p, int64_t i)
{
    const double terms = p->to[i], weight = weight_for(&p->rule, p->by[i], terms, p->from[i]),
                 r = fabs(p->residual[i]);
    const bool is_noise = r <= DBL_EPSILON * terms, is_hopeless = is_noise && r > p->rule.hopeless;
    if (is_hopeless || (is_noise && weight * r < p->rule.negligible))
        p->residual[i] = 0;
    p->to[i] = weight;
    return is_hopeless ? 0 : (p->scale * r * weight) * (p->scale * r * weight);
}

/* Returns the row's term of the stage's sum. */
MOPLA_INLINE double weight_step(weight_stage stage, const weight_pass *p, int64_t i)
{
    switch (stage) {
    case WEIGHTS_SQUARES:
        return (p->scale * p->from[i] * p->by[i]) * (p->scale * p->from[i] * p->by[i]);
    case WEIGHTS_DIVIDE:
        p->to[i] = p->by[i] != 0 ? p->from[i] / p->by[i] : 0;
        break;
    case WEIGHTS_DIVIDE_ROOT:
        p->to[i] = p->by[i] != 0 ? p->from[i] / sqrt(p->by[i]) : 0;
        break;
    case WEIGHTS_ADD_SIZE:
        p->to[i] += p->scale * fabs(p->from[i]);
        break;
    case WEIGHTS_FORM:
        return weight_form(p, i);
    }
    return 0;
}

#endif
