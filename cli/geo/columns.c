/* Which columns of a table are the coordinates, the covariates and the value. */
#include <inttypes.h>
#include <string.h>

#include "cli/common/flags.h"
#include "cli/common/messages.h"
#include "cli/common/print.h"
#include "cli/geo/geo.h"

short_text column_label(const site_table *t, int64_t k)
{
    short_text label;
    const char *name = t->table ? mopla_table_name(t->table, t->columns[k]) : axis_name(k);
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
            return print_error(EXIT_BAD_INPUT, "--%s takes at most %" PRId64 " columns", flag_name, most);
        if (mopla_table_find(t->table, name, &columns[(*count)++]) != MOPLA_OK)
            return print_error(EXIT_BAD_INPUT, "%s; --%s picks others", mopla_context_message(run->ctx),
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
static int64_t other_columns(mopla_table *table, const int64_t *taken, int64_t taken_count,
                             int64_t others[MAX_USED])
{
    int64_t count = 0;
    for (int64_t column = 0; column < mopla_table_columns(table); column++) {
        bool numeric = false;
        for (int64_t row = 0; row < mopla_table_rows(table) && row < 1000 && !numeric; row++) {
            double value;
            numeric = mopla_table_number(table, row, column, &value) == MOPLA_OK && !isnan(value);
        }
        const bool unnamed = column == 0 && !*mopla_table_name(table, 0) && *mopla_table_name(table, 1);
        if (numeric && !unnamed && !is_among(column, taken, taken_count) && count++ < MAX_USED)
            others[count - 1] = column;
    }
    return count;
}

static bool has_header(const mopla_table *table)
{
    return *mopla_table_name(table, 0) || *mopla_table_name(table, 1);
}

/* Two or three coordinates by their usual names, and three only if `most` allows. Returns how many, or 0. */
static int64_t find_usual(const mopla_table *table, const int64_t *taken, int64_t taken_count, int64_t most,
                          int64_t columns[3])
{
    static const char *const usual[][3] = {
        {"x", "y", "z"},           {"lon", "lat"},    {"long", "lat"},        {"lng", "lat"},
        {"longitude", "latitude"}, {"east", "north"}, {"easting", "northing"}};
    for (size_t u = 0; u < sizeof usual / sizeof *usual; u++) {
        int64_t count = 0;
        while (count < (most < 3 ? 2 : 3) && usual[u][count] &&
               mopla_table_find(table, usual[u][count], &columns[count]) == MOPLA_OK &&
               !is_among(columns[count], taken, taken_count))
            count++;
        if (count >= 2)
            return count;
    }
    return 0;
}

/* Whole numbers that rise from each row to the next, as row numbers and ids do. */
static bool looks_like_ids(mopla_table *table, int64_t column)
{
    double value, last = -INFINITY;
    for (int64_t row = 0; row < mopla_table_rows(table); row++) {
        if (mopla_table_number(table, row, column, &value) != MOPLA_OK || !(value > last) ||
            value != floor(value))
            return false;
        last = value;
    }
    return mopla_table_rows(table) > 3;
}

/* By their usual names. Failing those, by position where there are no names to contradict it, or no choice.
 */
static int guess_coordinates(const site_table *t, const int64_t *taken, int64_t taken_count,
                             bool value_follows, int64_t columns[3], int64_t *count)
{
    int64_t others[MAX_USED];
    const int64_t spare = other_columns(t->table, taken, taken_count, others) - value_follows;
    if ((*count = find_usual(t->table, taken, taken_count, spare, columns)) > 0)
        return EXIT_DONE;
    if (spare < 1 || spare > (has_header(t->table) || looks_like_ids(t->table, others[0]) ? 1 : 3))
        return print_error(EXIT_BAD_INPUT,
                           "%s: say which columns are the coordinates, as in --coords x,y or --coords 1,2",
                           t->path);
    memcpy(columns, others, (size_t)(*count = spare) * sizeof *others);
    return EXIT_DONE;
}

/* The one column of numbers that is left. Failing any, the last column, whose cells will say what is wrong.
 */
static int guess_value(const site_table *t, const int64_t *taken, int64_t taken_count, int64_t *value)
{
    int64_t others[MAX_USED];
    const int64_t count = other_columns(t->table, taken, taken_count, others);
    *value = count > 0 ? others[0] : mopla_table_columns(t->table) - 1;
    if (count > 1 || is_among(*value, taken, taken_count) || (*value == 0 && looks_like_ids(t->table, 0)))
        return print_error(EXIT_BAD_INPUT,
                           "%s: say which column has the measurements, as in --value zinc or --value 3",
                           t->path);
    return EXIT_DONE;
}

/* Sites that are only simulated at may lack a saved model's noise. */
static int find_time_and_noise(const invocation *run, const geo_request *request, bool with_values,
                               site_table *t, int64_t *time)
{
    t->has_time = request->time;
    t->has_noise = request->noise && mopla_table_find(t->table, request->noise, &t->noise_column) == MOPLA_OK;
    if (request->noise && !t->has_noise && (with_values || !request->model))
        return print_error(EXIT_BAD_INPUT, "%s; --noise picks another", mopla_context_message(run->ctx));
    if (request->time && mopla_table_find(t->table, request->time, time) != MOPLA_OK)
        return print_error(EXIT_BAD_INPUT, "%s; --time picks another", mopla_context_message(run->ctx));
    return EXIT_DONE;
}

static int refuse_double_use(const site_table *t, bool with_values)
{
    const int64_t used = used_columns(t);
    if (t->has_time && is_among(t->columns[used - 1], t->columns, t->sites.dimensions))
        return print_error(EXIT_BAD_INPUT, "the column of --time is also among --coords: leave it out there");
    if (with_values && (is_among(t->columns[used], t->columns, used) ||
                        (t->has_noise && t->noise_column == t->columns[used])))
        return print_error(
            EXIT_BAD_INPUT,
            "the measurements' column is also a coordinate, a covariate or the noise: --value picks another");
    return EXIT_DONE;
}

int choose_columns(const invocation *run, const geo_request *request, bool with_values, site_table *t)
{
    int64_t coordinates[3], dimensions, taken[MAX_USED], covariates, value = -1, time = -1;
    PASS_EXIT(
        find_listed(run, t, "covariates", request->covariates, MOPLA_MAX_COVARIATES, taken, &covariates));
    int64_t taken_count = covariates;
    PASS_EXIT(find_time_and_noise(run, request, with_values, t, &time));
    if (t->has_time)
        taken[taken_count++] = time;
    if (t->has_noise)
        taken[taken_count++] = t->noise_column;
    if (mopla_table_find(t->table, request->value ? request->value : "value", &value) == MOPLA_OK)
        taken[taken_count++] = value;
    else if (request->value && with_values)
        return print_error(EXIT_BAD_INPUT, "%s; --value picks another", mopla_context_message(run->ctx));
    else
        value = -1;
    if (request->coords)
        PASS_EXIT(find_listed(run, t, "coords", request->coords, 3, coordinates, &dimensions));
    else
        PASS_EXIT(
            guess_coordinates(t, taken, taken_count, with_values && value < 0, coordinates, &dimensions));
    for (int64_t k = 0; k < dimensions; k++) {
        if (is_among(coordinates[k], coordinates, k))
            return print_error(EXIT_BAD_INPUT, "--coords names one column twice");
        taken[taken_count++] = t->columns[k] = coordinates[k];
    }
    if (with_values && value < 0)
        PASS_EXIT(guess_value(t, taken, taken_count, &value));
    t->sites.dimensions = (int)dimensions;
    t->sites.covariate_count = covariates;
    memcpy(t->columns + dimensions, taken, (size_t)(covariates + t->has_time) * sizeof *taken);
    t->columns[used_columns(t)] = value;
    return refuse_double_use(t, with_values);
}

/* By the data's names. Where either table has none: by the usual names, or else by position, in a table that
 * has just these columns or is laid out like the data. */
int match_columns(const invocation *run, const site_table *like, site_table *t)
{
    const int64_t used = used_columns(like);
    t->sites = like->sites;
    t->has_time = like->has_time;
    if (has_header(like->table) && has_header(t->table)) {
        for (int64_t k = 0; k < used; k++)
            if (mopla_table_find(t->table, mopla_table_name(like->table, like->columns[k]), &t->columns[k]) !=
                MOPLA_OK)
                return print_error(EXIT_BAD_INPUT, "%s; it needs the coordinates%s and covariates of %s",
                                   mopla_context_message(run->ctx), like->has_time ? ", time" : "",
                                   like->path);
        return EXIT_DONE;
    }
    if (used == t->sites.dimensions && find_usual(t->table, NULL, 0, used, t->columns) == used)
        return EXIT_DONE;
    if (other_columns(t->table, NULL, 0, t->columns) == used)
        return EXIT_DONE;
    memcpy(t->columns, like->columns, sizeof t->columns);
    if (!has_header(t->table) && mopla_table_columns(t->table) == mopla_table_columns(like->table))
        return EXIT_DONE;
    return print_error(EXIT_BAD_INPUT,
                       "%s must have just the coordinates%s of %s, in order, or both files a header", t->path,
                       like->has_time ? ", covariates and time" : " and covariates", like->path);
}
