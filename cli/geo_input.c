/* From tables to sites: which columns, and which rows. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/geo.h"

enum { DEFAULT_GRID_SITES = 2500 };

static int64_t used_columns(const site_table *t)
{
    return t->sites.dimensions + t->sites.covariate_count;
}

short_text column_label(const site_table *t, int64_t k)
{
    short_text label;
    const char *name =
        t->table ? mopla_table_name(t->table, t->columns[k]) : (const char *[]){"x", "y", "z"}[k];
    if (*name)
        snprintf(label.text, sizeof label.text, "%s", name);
    else
        snprintf(label.text, sizeof label.text, "%" PRId64, t->columns[k] + 1);
    return label;
}

/* Append the columns of a list between commas. */
static int find_listed(const invocation *run, const site_table *t, const char *flag_name, const char *list,
                       int64_t most, int64_t *columns, int64_t *count)
{
    for (*count = 0; list && *list; list += strcspn(list, ","), list += *list == ',') {
        char name[256];
        list += strspn(list, " ");
        snprintf(name, sizeof name, "%.*s", (int)strcspn(list, ","), list);
        if (*count == most)
            return complain(EXIT_BAD_INPUT, "--%s takes at most %" PRId64 " columns", flag_name, most);
        if (mopla_table_find(t->table, name, &columns[(*count)++]) != MOPLA_OK)
            return complain(EXIT_BAD_INPUT, "%s; --%s picks others", mopla_context_message(run->ctx),
                            flag_name);
    }
    return EXIT_DONE;
}

static bool is_among(int64_t column, const int64_t *columns, int64_t count)
{
    for (int64_t k = 0; k < count; k++)
        if (columns[k] == column)
            return true;
    return false;
}

/* The columns that are not taken and might hold numbers. R's row names and an index have no name. Returns how
 * many. */
static int64_t other_columns(mopla_table *table, const int64_t *taken, int64_t taken_count, int64_t others[4])
{
    int64_t count = 0;
    for (int64_t column = 0; column < mopla_table_columns(table); column++) {
        bool numeric = false;
        for (int64_t row = 0; row < mopla_table_rows(table) && row < 1000 && !numeric; row++) {
            double value;
            numeric = mopla_table_number(table, row, column, &value) == MOPLA_OK && !isnan(value);
        }
        const bool unnamed = column == 0 && !*mopla_table_name(table, 0) && *mopla_table_name(table, 1);
        if (numeric && !unnamed && !is_among(column, taken, taken_count) && count++ < 4)
            others[count - 1] = column;
    }
    return count;
}

/* By their usual names; or else, in a table of nothing more, all its columns but the value's. */
static int guess_coordinates(const site_table *t, const int64_t *taken, int64_t taken_count,
                             bool value_follows, int64_t *columns, int64_t *count)
{
    static const char *const usual[][3] = {
        {"x", "y", "z"}, {"lon", "lat"}, {"long", "lat"}, {"longitude", "latitude"}, {"easting", "northing"}};
    int64_t others[4];
    const int64_t spare = other_columns(t->table, taken, taken_count, others) - value_follows;
    for (size_t u = 0; u < sizeof usual / sizeof *usual; u++) {
        for (*count = 0; *count < 3 && *count < spare && usual[u][*count] &&
                         mopla_table_find(t->table, usual[u][*count], &columns[*count]) == MOPLA_OK &&
                         !is_among(columns[*count], taken, taken_count);)
            ++*count;
        if (*count >= 2)
            return EXIT_DONE;
    }
    if (spare < 1 || spare > 3)
        return complain(EXIT_BAD_INPUT,
                        "%s: say which columns are the coordinates, as in --coords x,y or --coords 1,2",
                        t->path);
    memcpy(columns, others, (size_t)(*count = spare) * sizeof *others);
    return EXIT_DONE;
}

static int choose_columns(const invocation *run, const geo_request *request, bool with_values, site_table *t)
{
    int64_t coordinates[3], dimensions, taken[MOPLA_MAX_COVARIATES + 4], covariates, value = -1, others[4];
    PASS_EXIT(
        find_listed(run, t, "covariates", request->covariates, MOPLA_MAX_COVARIATES, taken, &covariates));
    int64_t taken_count = covariates;
    if (mopla_table_find(t->table, request->value ? request->value : "value", &value) == MOPLA_OK)
        taken[taken_count++] = value;
    else if (request->value && with_values)
        return complain(EXIT_BAD_INPUT, "%s; --value picks another", mopla_context_message(run->ctx));
    else
        value = -1;
    if (request->coords)
        PASS_EXIT(find_listed(run, t, "coords", request->coords, 3, coordinates, &dimensions));
    else
        PASS_EXIT(
            guess_coordinates(t, taken, taken_count, with_values && value < 0, coordinates, &dimensions));
    for (int64_t k = 0; k < dimensions; k++) {
        if (is_among(coordinates[k], coordinates, k))
            return complain(EXIT_BAD_INPUT, "--coords names one column twice");
        taken[taken_count++] = t->columns[k] = coordinates[k];
    }
    if (with_values && value < 0 && other_columns(t->table, taken, taken_count, others) != 1)
        return complain(EXIT_BAD_INPUT,
                        "%s: say which column has the measurements, as in --value zinc or --value 3",
                        t->path);
    memcpy(t->columns + dimensions, taken, (size_t)covariates * sizeof *taken);
    t->columns[dimensions + covariates] = with_values && value < 0 ? others[0] : value;
    t->sites.dimensions = (int)dimensions;
    t->sites.covariate_count = covariates;
    return EXIT_DONE;
}

static int allocate_sites(const geo_request *request, int64_t count, site_table *t)
{
    t->coordinates = calloc((size_t)count * 3 + 1, sizeof(double));
    t->covariates = calloc((size_t)(count * t->sites.covariate_count) + 1, sizeof(double));
    t->values = calloc((size_t)count + 1, sizeof(double));
    t->rows = calloc((size_t)count + 1, sizeof(int64_t));
    t->sites = (mopla_sites){
        sizeof t->sites, 0, t->sites.dimensions, request->lonlat, t->coordinates, t->sites.covariate_count,
        t->covariates};
    if (request->lonlat && t->sites.dimensions != 2)
        return complain(EXIT_BAD_INPUT, "--lonlat needs two coordinates: the longitude, then the latitude");
    return t->coordinates && t->covariates && t->values && t->rows ? EXIT_DONE
                                                                   : complain(EXIT_RESOURCE, "out of memory");
}

/* A row that lacks any of the columns in use is skipped. */
static int take_rows(const invocation *run, const geo_request *request, bool with_values, site_table *t)
{
    const int64_t rows = mopla_table_rows(t->table), dimensions = t->sites.dimensions,
                  covariates = t->sites.covariate_count;
    PASS_EXIT(allocate_sites(request, rows, t));
    for (int64_t row = 0; row < rows; row++) {
        const int64_t i = t->sites.count;
        bool whole = true;
        for (int64_t k = 0; k < used_columns(t) + with_values; k++) {
            double *place = k < dimensions        ? &t->coordinates[i * dimensions + k]
                            : k < used_columns(t) ? &t->covariates[i * covariates + k - dimensions]
                                                  : &t->values[i];
            PASS_EXIT(conclude(run, mopla_table_number(t->table, row, t->columns[k], place)));
            whole &= !isnan(*place);
        }
        if (whole && request->lonlat && fabs(t->coordinates[2 * i + 1]) > 90)
            return complain(
                EXIT_BAD_INPUT,
                "%s, line %" PRId64
                ": %g is not a latitude; --lonlat takes degrees, and --coords the longitude first",
                t->path, mopla_table_line(t->table, row), t->coordinates[2 * i + 1]);
        t->rows[i] = row;
        *(whole ? &t->sites.count : &t->skipped) += 1;
    }
    if (t->skipped > 0)
        complain(EXIT_DONE, "warning: skipped %" PRId64 " row%s of %s with NA or an empty cell", t->skipped,
                 t->skipped == 1 ? "" : "s", t->path);
    return t->sites.count > 0
               ? EXIT_DONE
               : complain(EXIT_BAD_INPUT, "%s has no row with a number in each column that is used", t->path);
}

static int open_table(const invocation *run, const char *path, site_table *t)
{
    t->path = is_standard_stream(path) ? "standard input" : path;
    PASS_EXIT(conclude(run, mopla_table_read(run->ctx, path, &t->table)));
    return mopla_table_rows(t->table) > 0 ? EXIT_DONE
                                          : complain(EXIT_BAD_INPUT, "%s has no rows of data", t->path);
}

int read_data(const invocation *run, const geo_request *request, site_table *data)
{
    PASS_EXIT(open_table(run, request->data, data));
    PASS_EXIT(choose_columns(run, request, true, data));
    return take_rows(run, request, true, data);
}

/* By the data's names. Where either table has none, one of just these columns has them in the data's order.
 */
static int match_columns(const invocation *run, const site_table *like, site_table *t)
{
    const int64_t used = used_columns(like);
    const bool named = *mopla_table_name(like->table, like->columns[0]) &&
                       *mopla_table_name(t->table, mopla_table_columns(t->table) - 1);
    t->sites = like->sites;
    for (int64_t k = 0; k < used; k++) {
        t->columns[k] = mopla_table_columns(t->table) == used ? k : like->columns[k];
        if (named && mopla_table_find(t->table, mopla_table_name(like->table, like->columns[k]),
                                      &t->columns[k]) != MOPLA_OK)
            return complain(EXIT_BAD_INPUT, "%s; it needs the coordinates and covariates of %s",
                            mopla_context_message(run->ctx), like->path);
        if (t->columns[k] >= mopla_table_columns(t->table))
            return complain(EXIT_BAD_INPUT,
                            "%s has too few columns: it needs the coordinates and covariates of %s", t->path,
                            like->path);
    }
    return EXIT_DONE;
}

int read_targets(const invocation *run, const geo_request *request, const char *path, const site_table *like,
                 site_table *targets)
{
    PASS_EXIT(open_table(run, path, targets));
    PASS_EXIT(like->table ? match_columns(run, like, targets) : choose_columns(run, request, false, targets));
    return take_rows(run, request, false, targets);
}

/* On the unit box, or on the box around the data. Predictions go on a regular grid. */
int make_targets(const invocation *run, const geo_request *request, const site_table *around, site_table *t)
{
    if (request->covariates && *request->covariates)
        return complain(EXIT_BAD_INPUT, "with covariates the sites must be given: use --at SITES.csv");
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
        double lowest = INFINITY, highest = -INFINITY;
        for (int64_t i = 0; i < around->sites.count; i++) {
            lowest = fmin(lowest, around->coordinates[i * dimensions + axis]);
            highest = fmax(highest, around->coordinates[i * dimensions + axis]);
        }
        for (int64_t i = 0; i < count; i++)
            t->coordinates[i * dimensions + axis] =
                lowest + (highest - lowest) * t->coordinates[i * dimensions + axis];
    }
    return EXIT_DONE;
}

int refuse_duplicates(const invocation *run, const site_table *data)
{
    int64_t *first = calloc((size_t)data->sites.count, sizeof *first);
    int exit_status = first ? conclude(run, mopla_sites_find_duplicates(run->ctx, &data->sites, first))
                            : complain(EXIT_RESOURCE, "out of memory");
    for (int64_t i = 0; first && i < data->sites.count && exit_status == EXIT_DONE; i++)
        if (first[i] != i) {
            const int64_t a = data->rows[first[i]], b = data->rows[i];
            exit_status = complain(EXIT_BAD_INPUT,
                                   "%s: rows %" PRId64 " and %" PRId64 " (lines %" PRId64 " and %" PRId64
                                   ") are duplicate sites: give --nugget above 0, or keep one of them",
                                   data->path, a + 1, b + 1, mopla_table_line(data->table, a),
                                   mopla_table_line(data->table, b));
        }
    free(first);
    return exit_status;
}

void site_table_release(site_table *t)
{
    mopla_table_destroy(t->table);
    free(t->coordinates);
    free(t->covariates);
    free(t->values);
    free(t->rows);
}
