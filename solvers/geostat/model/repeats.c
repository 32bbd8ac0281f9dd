/* Rows that repeat others. If no place has two different values, equal ones say that there is no noise, and
 * the likelihood grows without bound as the nugget falls: they are all copies. Otherwise they are
 * measurements, unless those that chance cannot explain are enough to spoil the nugget. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/memory.h"
#include "solvers/geostat/model/sites.h"

enum { MOST_NAMED = 8 };

/* More than this many for each difference would cut the measured noise to under a third. */
enum { MOST_COPIES = 2 };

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
    return compare_numbers(values[((const site_point *)left)->index],
                           values[((const site_point *)right)->index]);
}

static int compare_covariates(const site_point *a, const site_point *b, const rows *r)
{
    const int64_t covariates = r->sites->covariate_count;
    int order = 0;
    for (int64_t k = 0; k < covariates && order == 0; k++)
        order = compare_numbers(r->sites->covariates[a->index * covariates + k],
                                r->sites->covariates[b->index * covariates + k]);
    return order;
}

static int compare_contents(const site_point *a, const site_point *b, rows *r)
{
    int order = 0;
    for (int axis = 0; axis < MOST_AXES && order == 0; axis++)
        order = compare_numbers(a->at[axis], b->at[axis]);
    order = order ? order : compare_values(a, b, r);
    order = order ? order : compare_covariates(a, b, r);
    return order ? order : compare_numbers(a->noise, b->noise);
}

static int compare_rows(const void *left, const void *right, void *data)
{
    const site_point *a = left, *b = right;
    const int order = compare_contents(a, b, data);
    return order ? order : (a->index > b->index) - (a->index < b->index);
}

/* Between the values in one place, of sorted rows. Each covariate can explain one away. */
static int64_t count_differences(rows *r, const site_point *places)
{
    int64_t plain = 0, with_covariates = 0;
    for (const site_point *p = places + 1; p < places + r->sites->count; p++)
        if (same_position(p - 1, p) && compare_values(p - 1, p, r) != 0)
            *(compare_covariates(p - 1, p, r) == 0 ? &plain : &with_covariates) += 1;
    return plain + max64(0, with_covariates - r->sites->covariate_count);
}

/* A value that also occurs in another place ties by chance. Returns how many copies are left. */
static int64_t keep_chance_ties(rows *r, site_point *places, int64_t *first)
{
    const site_point *end = places + r->sites->count;
    int64_t copies = 0;
    qsort_r(places, (size_t)r->sites->count, sizeof *places, compare_values, r);
    for (const site_point *p = places, *next; p < end;) {
        bool elsewhere = false;
        for (next = p + 1; next < end && compare_values(p, next, r) == 0; next++)
            elsewhere |= !same_position(p, next);
        for (; p < next; p++) {
            first[p->index] = elsewhere ? p->index : first[p->index];
            copies += first[p->index] != p->index;
        }
    }
    return copies;
}

static mopla_status find_repeats(mopla_context *ctx, const mopla_sites *sites, const double *values,
                                 int64_t *first)
{
    rows r = {sites, values};
    site_point *places;
    PASS(HOST_NEW(ctx, sites->count, &places));
    sites_locate(sites, places);
    qsort_r(places, (size_t)sites->count, sizeof *places, compare_rows, &r);
    for (const site_point *p = places; p < places + sites->count; p++)
        first[p->index] = p > places && compare_contents(p - 1, p, &r) == 0 ? first[p[-1].index] : p->index;
    const int64_t differences = count_differences(&r, places);
    if (differences > 0 && keep_chance_ties(&r, places, first) <= MOST_COPIES * differences)
        for (int64_t i = 0; i < sites->count; i++)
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
