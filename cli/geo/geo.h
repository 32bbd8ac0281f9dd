/* `mopla geo`: what was asked, the tables that it names, and what came of it. */
#ifndef MOPLA_CLI_GEO_GEO_H
#define MOPLA_CLI_GEO_GEO_H

#include <math.h>
#include <stdio.h>

#include <jansson.h>

#include "cli/common/flags.h"
#include "cli/common/messages.h"
#include "cli/common/ranks.h"
#include "cli/plot/variogram.h"

#define ACTIONS "loglik|fit|predict|simulate|validate"
#define KERNELS "matern|sqexp"
#define MEANS "zero|constant|linear"
#define LIKELIHOODS "auto|exact|neighbours"
enum { LOGLIK, FIT, PREDICT, SIMULATE, VALIDATE };
enum { PARAMETERS = 7, MAX_USED = 3 + MOPLA_MAX_COVARIATES + 3, NOT_GIVEN = -1 };

/* By mopla_parameter: its name in reports, and its flag. */
extern const char *const parameter_names[PARAMETERS], *const parameter_flags[PARAMETERS];
double parameter_of(const mopla_covariance *c, int p);

/* A saved model fills in what the flags leave open. */
typedef struct geo_request {
    int action;
    const char *data, *at, *model, *out, *plot;
    const char *coords, *value, *covariates, *time, *noise;
    int kernel, mean, likelihood, arithmetic, tiles;
    bool lonlat, planar, noisy, reml, anisotropy;
    bool neighbours_were_given;
    bool fits;                     /* what is still open is estimated first */
    bool without_repeats;          /* the saved model was fitted without repeated rows */
    double parameters[PARAMETERS]; /* NaN where not given */
    int64_t sites, dimensions, seed, replicas, max_evaluations, neighbours, folds;
    mopla_cholesky_options cholesky;
    json_t *saved; /* the model, which owns the strings that came from it */
} geo_request;

/* Without data, a simulation is plain. Then the file that was named, if any, gives its sites. */
static inline bool is_conditioned(const geo_request *request)
{
    return request->action != SIMULATE || (request->data && (request->at || request->sites > 0));
}

/* Whether the model has a parameter at all. */
static inline bool has_parameter(const geo_request *request, int p)
{
    return p == MOPLA_PARAMETER_TIME_RANGE ? request->time != NULL
                                           : p < MOPLA_PARAMETER_RATIO || request->anisotropy;
}

/* The usable rows of a table; or synthetic sites, with no table. */
typedef struct site_table {
    const char *path;
    mopla_table *table;
    int64_t columns[MAX_USED]; /* the coordinates, the covariates, any time, and the value */
    bool has_time, has_noise;
    int64_t noise_column;
    mopla_sites sites;
    double *coordinates, *covariates, *times, *noise, *values;
    int64_t *rows, skipped, repeats; /* the last two count the rows that were left out */
    /* On the sphere: where a linear mean counts longitudes from; for a grid, where they are written from. */
    double west;
} site_table;

static inline int64_t used_columns(const site_table *t) /* not counting the value's column */
{
    return t->sites.dimensions + t->sites.covariate_count + t->has_time;
}

/* A coordinate of site i, with a longitude counted from `west` unless that is NaN. */
static inline double coordinate_from(double west, const mopla_sites *sites, int64_t i, int axis)
{
    const double *at = sites->coordinates + i * sites->dimensions;
    return sites->on_sphere && axis == 0 && !isnan(west) ? mopla_longitude_from(west, at[0], at[1])
                                                         : at[axis];
}

/* How far the results moved with twice the neighbours. What was not compared is NaN. */
typedef struct doubling {
    double log_likelihood, estimates; /* the change; and the largest shift, in standard errors */
    /* Root mean squares: over the predictive deviation, or a field's own; and over the variance. */
    double values, variances;
} doubling;

typedef struct geo_outcome {
    mopla_status status;
    /* The status is MOPLA_NOT_CONVERGED because even FP64 cannot give the automatic accuracy. */
    bool inaccurate;
    site_table data, targets;
    mopla_geo *geo;
    mopla_covariance covariance;
    mopla_likelihood likelihood;                                 /* NaN if there is none */
    double coefficients[MAX_USED], coefficient_errors[MAX_USED]; /* the likelihood's own copies */
    mopla_fit_report fit;
    mopla_scores scores;
    int neighbours; /* 0 if the results are exact */
    doubling doubled;
    variogram variogram;
    /* At the targets; or in a validation, at the data's sites. Room for the same again, with twice the
     * neighbours, follows the values. */
    double *values, *variances;
    double setup_seconds, solve_seconds;
    traffic sent;
} geo_outcome;

static inline const site_table *sites_of_values(const geo_request *request, const geo_outcome *outcome)
{
    return request->action == VALIDATE ? &outcome->data : &outcome->targets;
}

/* compute.c. Set the outcome's status and results. Collective. */
void compute_geo(const invocation *run, geo_request *request, geo_outcome *outcome);

/* Those that return an int return an exit status. */

/* input.c. The targets take their columns' names from `like`, if that has a table. */
int read_data(const invocation *run, geo_request *request, site_table *data);
int read_targets(const invocation *run, geo_request *request, const char *path, const site_table *like,
                 site_table *targets);
int make_targets(const invocation *run, const geo_request *request, const site_table *around,
                 site_table *targets);
void site_table_release(site_table *t);

/* repeats.c. Leave out repeated rows if the nugget is NaN, or the model's fit did; without a nugget,
 * refuse two sites in one place. */
int settle_repeats(const invocation *run, const geo_request *request, double nugget, site_table *data);

/* columns.c. Set t->columns and the shape of t->sites: by the request, or to match the data's. */
int choose_columns(const invocation *run, const geo_request *request, bool with_values, site_table *t);
int match_columns(const invocation *run, const site_table *like, site_table *t);

/* The name of column k of t->columns, or failing that its number. */
short_text column_label(const site_table *t, int64_t k);

/* sphere.c. Set request->lonlat: by the names of t's coordinates, which may change places; or by a model.
 */
int settle_sphere(geo_request *request, site_table *t);
int take_saved_sphere(geo_request *request, bool saved_lonlat);

/* model.c */
int load_model(geo_request *request);
int save_model(const invocation *run, const geo_request *request, const geo_outcome *outcome);
int add_saved_mean(const geo_request *request, const mopla_sites *sites, double *values);
json_t *model_json(const geo_request *request, const geo_outcome *outcome);

/* output.c */
int write_values(const invocation *run, const geo_request *request, const geo_outcome *outcome);

/* report.c */
void print_geo_summary(FILE *stream, const invocation *run, const geo_request *request,
                       const geo_outcome *outcome);
void print_geo_json(const invocation *run, const geo_request *request, const geo_outcome *outcome);
void print_geo_warnings(const geo_request *request, const geo_outcome *outcome);

/* Returns the exit status. argv[0] is the command's name; for `tuning`, see invocation_begin. */
int geo_command(const invocation *tuning, int argc, char **argv);

#endif
