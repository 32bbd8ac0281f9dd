/* Well-conditioned fields in random units, against the same fields in plain units and long double. */
#include "tests/solvers/geostat/reference.h"

enum { BATCH = 200, TARGETS = 4, MOST_COVARIATES = 2 };

static int below(int limit)
{
    return (int)(random_bits() % (uint64_t)limit);
}

static double random_unit(void)
{
    return pow(10, below(31) - 15);
}

/* The sites and targets are points of one jittered grid, and the range is at most its spacing. */
static field_problem draw_problem(void)
{
    const int dimensions = 1 + below(3), n = 10 + below(24), covariates = below(MOST_COVARIATES + 1),
              kernel = below(4);
    double *at = filled((n + TARGETS) * dimensions, 0), *terms = random_values((n + TARGETS) * covariates);
    OK(mopla_sites_generate(ctx, n + TARGETS, dimensions, 0.4, random_bits(), at));
    for (int t = n; t < n + TARGETS; t++)
        for (int axis = 0, site = below(n); axis < dimensions; axis++) {
            const double moved = at[t * dimensions + axis];
            at[t * dimensions + axis] = at[site * dimensions + axis];
            at[site * dimensions + axis] = moved;
        }
    const double range = pow(n, -1.0 / dimensions) / (1 + below(4)), nugget = below(2) * pow(10, -below(4));
    return (field_problem){{sizeof(mopla_sites), n, dimensions, false, at, covariates, .covariates = terms},
                           {sizeof(mopla_sites), TARGETS, dimensions, false, at + n * dimensions, covariates,
                            .covariates = terms + n * covariates},
                           random_values(n),
                           (mopla_mean)below(3),
                           kernel == 3 ? squared_exponential(1, range, nugget)
                                       : matern(1, range, kernel + 0.5, nugget)};
}

/* Rows of `width` numbers, each column in its own unit. */
static double *in_units(int64_t count, int64_t width, const double *rows, const double *units)
{
    double *scaled = filled(count * width, 0);
    for (int64_t k = 0; k < count * width; k++)
        scaled[k] = rows[k] * units[k % width];
    return scaled;
}

static mopla_sites sites_in_units(mopla_sites sites, double length, const double *covariate_units)
{
    sites.coordinates = in_units(sites.count * sites.dimensions, 1, sites.coordinates, &length);
    sites.covariates = in_units(sites.count, sites.covariate_count, sites.covariates, covariate_units);
    return sites;
}

/* False if either call failed. Each result that succeeded is put in the plain units, over the reference's. */
static bool solve_in_random_units(const field_problem *p, const mopla_cholesky_options *options,
                                  field_answer *answer)
{
    const double unit = random_unit(), length = random_unit();
    double covariate_units[MOST_COVARIATES], means[TARGETS], variances[TARGETS];
    for (int k = 0; k < MOST_COVARIATES; k++)
        covariate_units[k] = random_unit();
    const mopla_sites sites = sites_in_units(p->sites, length, covariate_units),
                      targets = sites_in_units(p->targets, length, covariate_units);
    mopla_covariance c = p->c;
    c.variance *= unit * unit;
    c.nugget *= unit * unit;
    c.range *= length;
    mopla_likelihood likelihood = MOPLA_LIKELIHOOD_INIT;
    mopla_geo *geo;
    if (mopla_geo_create(ctx, &sites, in_units(sites.count, 1, p->values, &unit), p->mean, options, &geo) !=
        MOPLA_OK)
        return false;
    const bool predicted = mopla_geo_predict(geo, &c, &targets, means, variances) == MOPLA_OK,
               measured = mopla_geo_likelihood(geo, &c, &likelihood) == MOPLA_OK;
    mopla_geo_destroy(geo);
    if (measured)
        answer->log_likelihood = likelihood.log_likelihood + (double)sites.count * log(unit);
    if (predicted) {
        answer->means = in_units(TARGETS, 1, means, VECTOR(1 / unit));
        answer->variances = in_units(TARGETS, 1, variances, VECTOR(1 / unit / unit));
    }
    return predicted && measured;
}

/* So few sites are one FP64 tile by default, so every other field has small tiles, which are rounded. */
START_TEST(units_never_make_a_wrong_success)
{
    const int fields = getenv("MOPLA_TEST_SMALL") ? BATCH / 10 : BATCH;
    int failures[2] = {0};
    field_errors worst = {0};
    for (int seed = _i * BATCH; seed < _i * BATCH + fields; seed++) {
        random_seed(seed);
        const field_problem p = draw_problem();
        const field_answer reference = reference_answer(&p);
        const mopla_cholesky_options tiled = below(2) ? compressing_at(-1, 8) : factoring_at(-1, 8);
        field_answer found = reference;
        failures[seed % 2] += !solve_in_random_units(&p, seed % 2 ? &tiled : NULL, &found);
        const field_errors e = errors_against(&reference, &found, TARGETS);
        EXPECT(is_as_promised(e), "seed %d is off by %g, %g and %g", seed, e.log_likelihood, e.means,
               e.variances);
        worst = (field_errors){fmax(worst.log_likelihood, e.log_likelihood), fmax(worst.means, e.means),
                               fmax(worst.variances, e.variances)};
    }
    if (getenv("MOPLA_TEST_SYSTEMS")) {
        printf("geo: of %d fields, %d failed by default and %d in small tiles; worst errors %.1e %.1e %.1e\n",
               fields, failures[0], failures[1], worst.log_likelihood, worst.means, worst.variances);
        fflush(stdout);
    }
    ck_assert(100 * failures[0] <= fields / 2 && 100 * failures[1] <= fields / 2);
}

TEST_FILE(properties, geo_units)
{
    const char *asked = getenv("MOPLA_TEST_SYSTEMS");
    const long fields = asked ? strtol(asked, NULL, 10) : BATCH;
    tcase_add_loop_test(tests, units_never_make_a_wrong_success, 0, (int)((fields + BATCH - 1) / BATCH));
}
