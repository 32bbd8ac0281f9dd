/* Rows of the data that are in one place, or repeat others altogether. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/common/flags.h"
#include "cli/common/messages.h"
#include "cli/common/print.h"
#include "cli/geo/geo.h"

enum { MOST_NAMED = 8 };

static int64_t line_of(const site_table *data, int64_t i)
{
    return mopla_table_line(data->table, data->rows[i]);
}

static int refuse_duplicates(const invocation *run, const site_table *data, int64_t *first)
{
    PASS_EXIT(conclude(run, mopla_sites_find_duplicates(run->ctx, &data->sites, first)));
    for (int64_t i = 0; i < data->sites.count; i++)
        if (first[i] != i)
            return print_error(EXIT_BAD_INPUT,
                               "%s: rows %" PRId64 " and %" PRId64 " (lines %" PRId64 " and %" PRId64
                               ") are duplicate sites: give --nugget above 0, or keep one of them",
                               data->path, data->rows[first[i]] + 1, data->rows[i] + 1,
                               line_of(data, first[i]), line_of(data, i));
    return EXIT_DONE;
}

static void name_repeats(const site_table *data, const int64_t *first, bool left_out)
{
    char names[64 * MOST_NAMED] = "";
    int64_t count = 0;
    for (int64_t i = 0; i < data->sites.count; i++)
        if (first[i] != i && count++ < MOST_NAMED)
            snprintf(names + strlen(names), sizeof names - strlen(names), "%s%" PRId64 " repeats %" PRId64,
                     count > 1 ? ", " : "", line_of(data, i), line_of(data, first[i]));
    if (count > 0)
        print_error(EXIT_DONE, "warning: %s %" PRId64 " repeated row%s of %s%s: line %s%s",
                    left_out ? "left out" : "counted", count, count == 1 ? "" : "s", data->path,
                    left_out ? "" : " as measured again", names, count > MOST_NAMED ? ", and so on" : "");
}

static void leave_out_repeats(site_table *data, const int64_t *first)
{
    const int64_t dimensions = data->sites.dimensions, covariates = data->sites.covariate_count;
    int64_t kept = 0;
    for (int64_t i = 0; i < data->sites.count; i++) {
        if (first[i] != i)
            continue;
        memmove(data->coordinates + kept * dimensions, data->coordinates + i * dimensions,
                (size_t)dimensions * sizeof(double));
        memmove(data->covariates + kept * covariates, data->covariates + i * covariates,
                (size_t)covariates * sizeof(double));
        data->times[kept] = data->times[i];
        data->noise[kept] = data->noise[i];
        data->values[kept] = data->values[i];
        data->rows[kept++] = data->rows[i];
    }
    data->repeats = data->sites.count - kept;
    data->sites.count = kept;
}

static int settle_with(const invocation *run, const geo_request *request, double nugget, site_table *data,
                       int64_t *first)
{
    const bool leaves_out = isnan(nugget) || request->without_repeats;
    PASS_EXIT(conclude(run, mopla_sites_find_repeats(run->ctx, &data->sites, data->values, first)));
    if (leaves_out || nugget > 0)
        name_repeats(data, first, leaves_out);
    if (leaves_out)
        leave_out_repeats(data, first);
    return nugget == 0 ? refuse_duplicates(run, data, first) : EXIT_DONE;
}

int settle_repeats(const invocation *run, const geo_request *request, double nugget, site_table *data)
{
    int64_t *first = calloc((size_t)data->sites.count, sizeof *first);
    const int exit_status =
        first ? settle_with(run, request, nugget, data, first) : print_error(EXIT_RESOURCE, "out of memory");
    free(first);
    return exit_status;
}
