/* The sites: from the rows of a table, or synthetic. */
#include <inttypes.h>
#include <stdlib.h>

#include "cli/common/files.h"
#include "cli/common/flags.h"
#include "cli/common/messages.h"
#include "cli/common/print.h"
#include "cli/geo/geo.h"

enum { DEFAULT_GRID_SITES = 2500 };

static int allocate_sites(const geo_request *request, int64_t count, site_table *t)
{
    t->coordinates = calloc((size_t)count * 3 + 1, sizeof(double));
    t->covariates = calloc((size_t)(count * t->sites.covariate_count) + 1, sizeof(double));
    t->values = calloc((size_t)count + 1, sizeof(double));
    t->times = calloc((size_t)count + 1, sizeof(double));
    t->noise = calloc((size_t)count + 1, sizeof(double));
    t->rows = calloc((size_t)count + 1, sizeof(int64_t));
    t->sites = (mopla_sites){sizeof t->sites,
                             0,
                             t->sites.dimensions,
                             request->lonlat,
                             t->coordinates,
                             t->sites.covariate_count,
                             t->covariates,
                             t->has_time ? t->times : NULL,
                             t->has_noise ? t->noise : NULL};
    if (request->lonlat && t->sites.dimensions != 2)
        return print_error(EXIT_BAD_INPUT,
                           "--lonlat needs two coordinates: the longitude, then the latitude");
    return t->coordinates && t->covariates && t->values && t->times && t->noise && t->rows
               ? EXIT_DONE
               : print_error(EXIT_RESOURCE, "out of memory");
}

/* Read a row as the next site. *whole is cleared if it lacks a number. */
static int take_row(const invocation *run, bool with_values, int64_t row, site_table *t, bool *whole)
{
    const int64_t i = t->sites.count, dimensions = t->sites.dimensions, covariates = t->sites.covariate_count,
                  listed = used_columns(t) + with_values;
    for (int64_t k = 0; k < listed + t->has_noise; k++) {
        const bool is_covariate = k >= dimensions && k < dimensions + covariates;
        double *place = k < dimensions        ? &t->coordinates[i * dimensions + k]
                        : is_covariate        ? &t->covariates[i * covariates + k - dimensions]
                        : k < used_columns(t) ? &t->times[i]
                        : k < listed          ? &t->values[i]
                                              : &t->noise[i];
        if (mopla_table_number(t->table, row, k < listed ? t->columns[k] : t->noise_column, place) !=
            MOPLA_OK)
            return print_error(EXIT_BAD_INPUT, "%s%s", mopla_context_message(run->ctx),
                               is_covariate            ? ", and a category as columns of 0 and 1"
                               : place == &t->times[i] ? ", and a date as a count of days"
                                                       : "");
        *whole &= !isnan(*place);
    }
    return *whole && t->noise[i] < 0
               ? print_error(EXIT_BAD_INPUT,
                             "%s, line %" PRId64 ": the noise is %g, but a variance cannot be negative",
                             t->path, mopla_table_line(t->table, row), t->noise[i])
               : EXIT_DONE;
}

/* A row that lacks any of the columns in use is skipped. */
static int take_rows(const invocation *run, const geo_request *request, bool with_values, site_table *t)
{
    const int64_t rows = mopla_table_rows(t->table);
    PASS_EXIT(allocate_sites(request, rows, t));
    for (int64_t row = 0; row < rows; row++) {
        const int64_t i = t->sites.count;
        bool whole = true;
        PASS_EXIT(take_row(run, with_values, row, t, &whole));
        if (whole && request->lonlat && fabs(t->coordinates[2 * i + 1]) > 90)
            return print_error(EXIT_BAD_INPUT,
                               "%s, line %" PRId64
                               ": %g is not a latitude; the sphere takes degrees, with the "
                               "longitude first, and --planar any unit",
                               t->path, mopla_table_line(t->table, row), t->coordinates[2 * i + 1]);
        t->rows[i] = row;
        *(whole ? &t->sites.count : &t->skipped) += 1;
    }
    if (t->skipped > 0)
        print_error(EXIT_DONE, "warning: skipped %" PRId64 " row%s of %s with NA or an empty cell",
                    t->skipped, t->skipped == 1 ? "" : "s", t->path);
    return t->sites.count > 0
               ? EXIT_DONE
               : print_error(EXIT_BAD_INPUT, "%s has no row with a number in each column that is used",
                             t->path);
}

static int open_table(const invocation *run, const char *path, site_table *t)
{
    t->path = is_standard_stream(path) ? "standard input" : path;
    PASS_EXIT(conclude(run, mopla_table_read(run->ctx, path, &t->table)));
    return mopla_table_rows(t->table) > 0 ? EXIT_DONE
                                          : print_error(EXIT_BAD_INPUT, "%s has no rows of data", t->path);
}

int read_data(const invocation *run, geo_request *request, site_table *data)
{
    PASS_EXIT(open_table(run, request->data, data));
    PASS_EXIT(choose_columns(run, request, true, data));
    PASS_EXIT(settle_sphere(request, data));
    PASS_EXIT(take_rows(run, request, true, data));
    return request->lonlat ? conclude(run, mopla_sites_find_west(run->ctx, &data->sites, &data->west))
                           : EXIT_DONE;
}

int read_targets(const invocation *run, geo_request *request, const char *path, const site_table *like,
                 site_table *targets)
{
    PASS_EXIT(open_table(run, path, targets));
    PASS_EXIT(like->table ? match_columns(run, like, targets) : choose_columns(run, request, false, targets));
    if (!like->table)
        PASS_EXIT(settle_sphere(request, targets));
    return take_rows(run, request, false, targets);
}

typedef struct span {
    double lowest, width;
} span;

static span span_of(const site_table *data, int axis)
{
    double lowest = INFINITY, highest = -INFINITY;
    for (int64_t i = 0; i < data->sites.count; i++) {
        const double at = coordinate_from(data->west, &data->sites, i, axis);
        lowest = fmin(lowest, at);
        highest = fmax(highest, at);
    }
    return (span){lowest, highest - lowest};
}

/* -180 or 0, if the data's longitudes are written from there; or NaN. */
static double written_west(const site_table *data)
{
    double lowest = INFINITY, highest = -INFINITY;
    for (int64_t i = 0; i < data->sites.count; i++) {
        lowest = fmin(lowest, data->coordinates[2 * i]);
        highest = fmax(highest, data->coordinates[2 * i]);
    }
    const double west = highest <= 180 ? -180 : 0;
    return lowest >= west && highest <= west + 360 ? west : NAN;
}

/* On the unit box, or on the box around the data. Predictions go on a regular grid. */
int make_targets(const invocation *run, const geo_request *request, const site_table *around, site_table *t)
{
    if (request->time || (request->covariates && *request->covariates))
        return print_error(EXIT_BAD_INPUT, "with %s the sites must be given: use --at SITES.csv",
                           request->time ? "a time" : "covariates");
    if (request->noise && !around->table && !request->model)
        return print_error(EXIT_BAD_INPUT, "--noise names a column, so it needs a table of sites");
    if (!around->table && request->lonlat)
        return print_error(EXIT_BAD_INPUT, "on the sphere the sites must be given: use --at SITES.csv");
    if (!around->table && request->model)
        print_error(EXIT_DONE,
                    "warning: the sites are on the unit box, whatever the units of %s; --at gives others",
                    request->model);
    const int dimensions = t->sites.dimensions =
        around->table ? around->sites.dimensions : (int)request->dimensions;
    const int64_t count = request->sites > 0 ? request->sites
                          : dimensions == 3  ? 14 * 14 * 14
                                             : DEFAULT_GRID_SITES;
    PASS_EXIT(allocate_sites(request, count, t));
    PASS_EXIT(conclude(run, mopla_sites_generate(run->ctx, t->sites.count = count, dimensions,
                                                 request->action == PREDICT ? 0 : 0.4,
                                                 (uint64_t)request->seed, t->coordinates)));
    for (int axis = 0; axis < dimensions && around->table; axis++) {
        const span box = span_of(around, axis);
        for (int64_t i = 0; i < count; i++)
            t->coordinates[i * dimensions + axis] =
                box.lowest + box.width * t->coordinates[i * dimensions + axis];
    }
    t->west = request->lonlat ? written_west(around) : NAN;
    return EXIT_DONE;
}

void site_table_release(site_table *t)
{
    mopla_table_destroy(t->table);
    free(t->coordinates);
    free(t->covariates);
    free(t->times);
    free(t->noise);
    free(t->values);
    free(t->rows);
}
