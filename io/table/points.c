/* Reading the points of a mesh, from a table or a matrix. */
#include <stdio.h>

#include <mopla/multigrid.h>

#include "core/memory.h"
#include "core/words.h"
#include "io/matrix/matrix_market.h"
#include "io/matrix/petsc.h"
#include "io/owned_points.h"
#include "io/table/table.h"

enum { MOST_COLUMNS = 4 };

/* The numbers are in the table, or if that is NULL in the array. */
typedef struct point_file {
    mopla_context *ctx;
    const char *name;
    mopla_table *table;
    stored_system array;
    int64_t rows, width;           /* the second counts the columns in use, and may be more than are listed */
    int64_t columns[MOST_COLUMNS]; /* the coordinates, and then any component */
    bool has_named_axes, has_components;
} point_file;

static mopla_status number_at(const point_file *f, int64_t row, int64_t k, double *value)
{
    if (!f->table) {
        *value = row_entry(&f->array.A, row, k);
        return MOPLA_OK;
    }
    PASS(mopla_table_number(f->table, row, f->columns[k], value));
    return isnan(*value) ? INVALID(f->ctx, "%s, line %" PRId64 ": column %" PRId64 " has no value", f->name,
                                   mopla_table_line(f->table, row), f->columns[k] + 1)
                         : MOPLA_OK;
}

static int64_t column_named(const mopla_table *table, const char *name)
{
    for (int64_t column = 0; column < mopla_table_columns(table); column++)
        if (same_word(mopla_table_name(table, column), name))
            return column;
    return -1;
}

static bool is_empty(const mopla_table *table, int64_t column)
{
    for (int64_t row = 0; row < mopla_table_rows(table); row++)
        if (*mopla_table_cell(table, row, column))
            return false;
    return true;
}

static void use_column(point_file *f, int64_t column)
{
    if (f->width < MOST_COLUMNS)
        f->columns[f->width] = column;
    f->width++;
}

/* Columns before those named x, y and z label the rows, and so does a first one that alone has no name. One
 * after z is the component, if the file can have one and names no other. */
static void choose_columns(point_file *f, int64_t unknowns)
{
    const mopla_table *table = f->table;
    const int64_t axes[] = {column_named(table, "x"), column_named(table, "y"), column_named(table, "z")},
                  component = column_named(table, "component");
    int64_t next = !*mopla_table_name(table, 0) && *mopla_table_name(table, 1);
    f->has_named_axes = axes[0] >= 0 && axes[1] >= 0;
    for (int axis = 0; axis < 3 && f->has_named_axes && axes[axis] >= 0; axis++) {
        use_column(f, axes[axis]);
        next = max64(next, axes[axis] + 1);
    }
    const bool is_complete = f->width == 3 && (component >= 0 || f->rows != unknowns);
    for (; !is_complete && next < mopla_table_columns(table); next++)
        if (next != component && !is_empty(table, next))
            use_column(f, next);
    if ((f->has_components = component >= 0))
        use_column(f, component);
}

static mopla_status read_numbers(text_file *text, int64_t unknowns, point_file *f)
{
    if (!text->petsc_integer_bytes && !has_banner_ahead(text->next)) {
        PASS(table_from_text(text, &f->table));
        f->rows = mopla_table_rows(f->table);
        choose_columns(f, unknowns);
        return MOPLA_OK;
    }
    if (!text->petsc_integer_bytes)
        do
            PASS(text_next_line(text));
        while (text->line && !is_matrix_market_banner(text->line));
    PASS((text->petsc_integer_bytes ? petsc_read : matrix_market_read)(text, WHOLE_MATRIX, &f->array));
    f->rows = f->array.A.rows;
    f->width = f->array.A.cols;
    return MOPLA_OK;
}

/* Meshers number their nodes, and that column is no coordinate. */
static mopla_status refuse_row_numbers(const point_file *f)
{
    bool counts = f->table && !f->has_named_axes && f->width > 2 && f->rows > 2;
    double first = 0, value;
    for (int64_t row = 0; counts && row < f->rows; row++) {
        PASS(number_at(f, row, 0, &value));
        first = row == 0 ? value : first;
        counts = (first == 0 || first == 1) && value == first + (double)row;
    }
    return counts ? INVALID(f->ctx,
                            "the first column of %s may only number the rows: remove it, or name the "
                            "coordinates x, y and z in a header",
                            f->name)
                  : MOPLA_OK;
}

static mopla_status check_shape(const point_file *f, int64_t unknowns)
{
    if (f->width > MOST_COLUMNS || f->width - f->has_components < 2)
        return INVALID(f->ctx,
                       "%s has %" PRId64 " column%s, but a row is a point: 2 or 3 coordinates, and perhaps a "
                       "component",
                       f->name, f->width, f->width == 1 ? "" : "s");
    if (f->rows != unknowns && (f->rows == 0 || f->rows > unknowns || unknowns % f->rows ||
                                unknowns / f->rows > MOPLA_MAX_NODE_SIZE))
        return INVALID(f->ctx,
                       "%s has %" PRId64 " points for %" PRId64
                       " unknowns: give one for each node, of up to %d unknowns, or one for each unknown",
                       f->name, f->rows, unknowns, MOPLA_MAX_NODE_SIZE);
    if (f->has_components && f->rows != unknowns)
        return INVALID(f->ctx,
                       "%s has a row for each node, so it can have only the 2 or 3 coordinates: a component "
                       "needs a row for each unknown",
                       f->name);
    return MOPLA_OK;
}

/* They count from 1 if none is 0. */
static mopla_status take_components(const point_file *f, int32_t *components)
{
    int32_t base = 1;
    for (int pass = 0; pass < 2; pass++)
        for (int64_t row = 0; row < f->rows; row++) {
            double value;
            PASS(number_at(f, row, f->width - 1, &value));
            if (value != floor(value) || value < 0 || value >= MOPLA_MAX_NODE_SIZE + base)
                return INVALID(
                    f->ctx,
                    "%s, %s %" PRId64 ": the component is %g, but must be a whole number from 0 to %d",
                    f->name, f->table ? "line" : "row", f->table ? mopla_table_line(f->table, row) : row + 1,
                    value, MOPLA_MAX_NODE_SIZE - 1);
            base = value == 0 ? 0 : base;
            components[row] = (int32_t)value - base;
        }
    return MOPLA_OK;
}

/* The most unknowns to a node. With only a point for each unknown, a node is a run of equal points. */
static int64_t node_size(const mopla_points *p, int64_t unknowns)
{
    int64_t size = unknowns / p->count;
    for (int64_t row = 0, run = 0; p->count == unknowns && row < p->count; row++) {
        const double *point = p->coordinates + 3 * row;
        run = row > 0 && point[0] == point[-3] && point[1] == point[-2] ? run + 1 : 1;
        size = max64(size, p->components ? p->components[row] + 1 : run);
    }
    return size;
}

/* Meshers give a plane mesh a z too. Without it, two unknowns to a node are known for displacements. */
static void drop_constant_z(mopla_points *p, int64_t unknowns)
{
    bool is_flat = p->dimensions == 3 && p->count > 0;
    for (int64_t row = 1; is_flat && row < p->count; row++)
        is_flat = p->coordinates[3 * row + 2] == p->coordinates[2];
    if (!is_flat || node_size(p, unknowns) != 2)
        return;
    p->dimensions = 2;
    for (int64_t k = 0; k < 2 * p->count; k++)
        p->coordinates[k] = p->coordinates[k / 2 * 3 + k % 2];
}

static mopla_status take_points(point_file *f, int64_t unknowns, mopla_points **points)
{
    f->has_components |= f->width == MOST_COLUMNS;
    /* A row of units or a footer is a better thing to hear of than the count that it spoils. */
    double value;
    for (int64_t row = 0; f->table && row < f->rows; row += max64(f->rows - 1, 1))
        PASS(number_at(f, row, 0, &value));
    PASS(refuse_row_numbers(f));
    PASS(check_shape(f, unknowns));
    const int64_t dimensions = f->width - f->has_components;
    PASS(owned_points_create(f->ctx, f->rows, dimensions, f->has_components, points));
    for (int64_t row = 0; row < f->rows; row++)
        for (int64_t axis = 0; axis < dimensions; axis++)
            PASS(number_at(f, row, axis, &(*points)->coordinates[row * dimensions + axis]));
    if (f->has_components)
        PASS(take_components(f, (*points)->components));
    drop_constant_z(*points, unknowns);
    return MOPLA_OK;
}

mopla_status mopla_points_read(mopla_context *ctx, const char *path, int64_t unknowns, mopla_points **points)
{
    PASS(BEGIN_CREATION(ctx, "point set", points));
    if (!path || unknowns < 0)
        return INVALID(ctx, "reading points needs a path, and 0 or more unknowns");
    mopla_status status;
    text_file text;
    point_file f = {.ctx = ctx};
    TRY(text_open(ctx, path, "CSV or Matrix Market", &text));
    f.name = text.name;
    TRY(read_numbers(&text, unknowns, &f));
    TRY(take_points(&f, unknowns, points));
done:
    text_close(&text);
    mopla_table_destroy(f.table);
    stored_system_release(ctx, &f.array);
    if (status != MOPLA_OK) {
        mopla_points_destroy(*points);
        *points = NULL;
    }
    return status;
}
