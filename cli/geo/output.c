/* Predictions and simulations as CSV: the sites' own columns, and then the new ones. */
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "cli/common/csv.h"
#include "cli/common/flags.h"
#include "cli/common/print.h"
#include "cli/geo/geo.h"

/* A number keeps its spelling, and so its leading zeros, unless that would not read back. */
static void write_cell(FILE *file, mopla_table *table, int64_t row, int64_t column)
{
    const char *text = mopla_table_cell(table, row, column);
    double value;
    if (mopla_table_number(table, row, column, &value) != MOPLA_OK || isnan(value))
        write_text(file, text);
    else if (strchr(text, ','))
        write_number(file, value);
    else
        fputs(text, file);
}

static bool is_new_name(const geo_request *request, const char *name)
{
    if (request->action != SIMULATE)
        return strcasecmp(name, "mean") == 0 || strcasecmp(name, "variance") == 0;
    return strncasecmp(name, "value", 5) == 0 && !name[5 + strspn(name + 5, "0123456789")];
}

/* A column with no name gets the data's name for it, or one from its number; one with a new column's name is
 * renamed. */
static void write_name(FILE *file, const geo_request *request, const geo_outcome *outcome, int64_t column)
{
    const site_table *targets = sites_of_values(request, outcome), *data = &outcome->data;
    const char *name = mopla_table_name(targets->table, column);
    for (int k = 0; k < targets->sites.dimensions && !*name; k++)
        if ((targets->table ? targets->columns[k] : k) == column) {
            name = mopla_table_name(data->table, data->columns[k]);
            name = *name ? name : axis_name(k);
        }
    if (!*name)
        fprintf(file, "column%" PRId64, column + 1);
    else if (is_new_name(request, name))
        fprintf(file, "%s_given", name);
    else
        write_text(file, name);
}

typedef struct geo_result {
    const geo_request *request;
    const geo_outcome *outcome;
} geo_result;

static void write_table(FILE *file, const void *data)
{
    const geo_request *request = ((const geo_result *)data)->request;
    const geo_outcome *outcome = ((const geo_result *)data)->outcome;
    const site_table *targets = sites_of_values(request, outcome);
    const int64_t count = targets->sites.count,
                  columns = targets->table ? mopla_table_columns(targets->table) : targets->sites.dimensions;
    for (int64_t column = 0; column < columns; column++) {
        write_name(file, request, outcome, column);
        fputc(',', file);
    }
    fputs(request->action != SIMULATE ? "mean,variance" : request->replicas == 1 ? "value" : "value1", file);
    for (int64_t r = 1; r < request->replicas; r++)
        fprintf(file, ",value%" PRId64, r + 1);
    for (int64_t i = 0; i < count; i++) {
        for (int64_t column = 0; column < columns + request->replicas + !!outcome->variances; column++) {
            fputc(column == 0 ? '\n' : ',', file);
            if (column >= columns)
                write_number(file, !outcome->variances || column == columns
                                       ? outcome->values[(column - columns) * count + i]
                                       : outcome->variances[i]);
            else if (targets->table)
                write_cell(file, targets->table, targets->rows[i], column);
            else
                write_number(file, coordinate_from(targets->west, &targets->sites, i, (int)column));
        }
    }
    fputc('\n', file);
}

int write_values(const invocation *run, const geo_request *request, const geo_outcome *outcome)
{
    return write_csv(run, request->out, write_table, &(geo_result){request, outcome});
}
