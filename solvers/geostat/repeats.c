/* Rows that repeat others. Two equal measurements in one place say that there is no noise, and the likelihood
 * grows without bound as the nugget falls. So copies must be told from ties, which coarse values have by
 * chance. Ties come with about twice as many measurements that differ by one step of the values; copies do
 * not. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/memory.h"
#include "solvers/geostat/sites.h"

enum { MOST_NAMED = 8 };

typedef struct rows {
    const mopla_sites *sites;
    const double *values;
} rows;

static int compare_numbers(double a, double b)
{
    return (a > b) - (a < b);
}

static int compare_values(const void *left, const void *right, void *data)
{
    const double *values = ((const rows *)data)->values;
    return compare_numbers(values[((const located *)left)->index], values[((const located *)right)->index]);
}

static int compare_contents(const located *a, const located *b, rows *r)
{
    const int64_t covariates = r->sites->covariate_count;
    int order = 0;
    for (int axis = 0; axis < 3 && order == 0; axis++)
        order = compare_numbers(a->at[axis], b->at[axis]);
    order = order ? order : compare_values(a, b, r);
    for (int64_t k = 0; k < covariates && order == 0; k++)
        order = compare_numbers(r->sites->covariates[a->index * covariates + k],
                                r->sites->covariates[b->index * covariates + k]);
    return order;
}

static int compare_rows(const void *left, const void *right, void *data)
{
    const located *a = left, *b = right;
    const int order = compare_contents(a, b, data);
    return order ? order : (a->index > b->index) - (a->index < b->index);
}

static double least_step(rows *r, located *places)
{
    double step = INFINITY;
    qsort_r(places, (size_t)r->sites->count, sizeof *places, compare_values, r);
    for (const located *p = places + 1; p < places + r->sites->count; p++)
        if (r->values[p->index] > r->values[p[-1].index])
            step = fmin(step, r->values[p->index] - r->values[p[-1].index]);
    return step;
}

static mopla_status find_repeats(mopla_context *ctx, const mopla_sites *sites, const double *values,
                                 int64_t *first)
{
    rows r = {sites, values};
    located *places;
    int64_t ties = 0, near_ties = 0;
    PASS(HOST_NEW(ctx, sites->count, &places));
    sites_locate(sites, places);
    const double step = least_step(&r, places);
    qsort_r(places, (size_t)sites->count, sizeof *places, compare_rows, &r);
    for (const located *p = places; p < places + sites->count; p++) {
        const bool follows = p > places && same_position(p - 1, p),
                   tie = follows && compare_contents(p - 1, p, &r) == 0;
        const double rise = follows ? values[p->index] - values[p[-1].index] : 0;
        first[p->index] = tie ? first[p[-1].index] : p->index;
        ties += tie;
        near_ties += rise > 0 && rise < 1.5 * step;
    }
    for (int64_t i = 0; i < sites->count && ties <= 2 * near_ties; i++)
        first[i] = i;
    host_release(ctx, places);
    return MOPLA_OK;
}

mopla_status sites_name_repeats(mopla_context *ctx, const mopla_sites *sites, const double *values,
                                char names[REPEAT_NAME_BYTES])
{
    mopla_status status;
    int64_t *first, count = 0;
    PASS(HOST_NEW(ctx, sites->count, &first));
    TRY(find_repeats(ctx, sites, values, first));
    *names = '\0';
    for (int64_t i = 0; i < sites->count; i++)
        if (first[i] != i && count++ < MOST_NAMED)
            snprintf(names + strlen(names), REPEAT_NAME_BYTES - strlen(names),
                     "%s%" PRId64 " repeats %" PRId64, count > 1 ? ", " : "", i + 1, first[i] + 1);
    if (count > MOST_NAMED)
        snprintf(names + strlen(names), REPEAT_NAME_BYTES - strlen(names), ", and %" PRId64 " more",
                 count - MOST_NAMED);
done:
    host_release(ctx, first);
    return status;
}

mopla_status mopla_sites_find_repeats(mopla_context *ctx, const mopla_sites *given, const double *values,
                                      int64_t *first)
{
    mopla_sites sites;
    PASS(sites_read(ctx, "site", given, &sites));
    if (sites.count > 0 && (!values || !first))
        return INVALID(ctx, "the values, or the place for the result, are NULL");
    PASS(sites_check_values(ctx, &sites, values));
    return find_repeats(ctx, &sites, values, first);
}
