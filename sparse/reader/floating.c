/* Rows are joined in a forest, in which a row that does not sum to zero is joined to the ground. A grounded
 * row need not be read, since its links to floating rows are met from their side. So a few rows are read
 * first, to ground most of the others. */
#include "sparse/reader/floating.h"

#include "core/memory.h"
#include "sparse/reader/reader.h"

enum { GROUND = -1 };

typedef struct forest {
    row_reader reader;
    int32_t *parent; /* of each row, and lower than it except at a root. parent[GROUND] exists too */
    int32_t *columns;
    double *values;
    double *labels; /* of each root; and of each row and ghost, during an exchange */
} forest;

static int32_t root_of(const forest *f, int32_t row)
{
    while (f->parent[row] != row)
        row = f->parent[row] = f->parent[f->parent[row]];
    return row;
}

static void join(const forest *f, int32_t a, int32_t b)
{
    a = root_of(f, a);
    b = root_of(f, b);
    f->parent[a > b ? a : b] = a > b ? b : a;
}

static void join_rows(const forest *f, double tolerance)
{
    const int64_t rows = f->reader.rows;
    for (int32_t row = GROUND; row < rows; row++)
        f->parent[row] = row;
    for (int pass = 0; pass < 2; pass++)
        for (int32_t row = 0; row < rows; row++) {
            if (pass == 0 ? f->parent[row] != row : root_of(f, row) == GROUND)
                continue;
            const int32_t count = reader_row(&f->reader, row, f->columns, f->values);
            if (!sums_to_zero(count, f->values, tolerance))
                join(f, row, GROUND);
            for (int32_t k = 0; k < count; k++)
                if (f->columns[k] < rows)
                    join(f, row, f->columns[k]);
        }
    for (int32_t row = 0; row < rows; row++)
        f->parent[row] = f->parent[f->parent[row]];
}

/* Give every row the least label of any root that it is connected to, on any process. The ground's is -1.
 * Collective. */
static mopla_status spread_labels(const forest *f)
{
    const row_reader *r = &f->reader;
    for (bool changed = true; changed;) {
        for (int64_t row = 0; row < r->rows; row++)
            f->labels[row] = f->parent[row] == GROUND ? -1 : f->labels[f->parent[row]];
        PASS(reader_fill_ghosts(r, f->labels));
        changed = false;
        for (int64_t row = 0; r->remote_places && row < r->rows; row++) {
            if (f->labels[row] < 0 || r->remote_places[row].slice < 0)
                continue;
            double *label = &f->labels[f->parent[row]];
            for (int32_t k = reader_row(r, row, f->columns, f->values);
                 k-- > 0 && f->columns[k] >= r->rows;) {
                changed |= f->labels[f->columns[k]] < *label;
                *label = fmin(*label, f->labels[f->columns[k]]);
            }
        }
        changed = context_allreduce(r->A->ctx, REDUCE_MAX, changed);
    }
    return MOPLA_OK;
}

/* First each part learns its least row, and then the number that the owner of that row gives it. */
static mopla_status number_parts(const forest *f, int64_t *count)
{
    mopla_context *ctx = f->reader.A->ctx;
    const int64_t rows = f->reader.rows, first = f->reader.A->info.first_row;
    int64_t own = 0;
    for (int64_t row = 0; row < rows; row++)
        f->labels[row] = (double)(first + row);
    PASS(spread_labels(f));
    for (int64_t row = 0; row < rows; row++)
        own += f->labels[row] == (double)(first + row);
    const distribution parts = distribution_of_shares(ctx, own);
    *count = parts.total;
    for (int64_t row = 0, next = parts.first; row<rows && * count> 0; row++)
        f->labels[row] = f->labels[row] == (double)(first + row) ? (double)next++
                         : f->labels[row] < 0                    ? -1
                                                                 : INFINITY;
    return *count > 0 ? spread_labels(f) : MOPLA_OK;
}

static mopla_status plant(mopla_operator *A, forest *f, int32_t **room)
{
    PASS(reader_open(A, &f->reader));
    PASS(HOST_NEW(A->ctx, f->reader.rows + 1, room));
    f->parent = *room + 1;
    PASS(HOST_NEW(A->ctx, f->reader.longest + 1, &f->columns));
    PASS(HOST_NEW(A->ctx, f->reader.longest + 1, &f->values));
    return HOST_NEW(A->ctx, f->reader.rows + f->reader.ghosts, &f->labels);
}

mopla_status find_floating_parts(mopla_operator *A, double tolerance, double **part, int64_t *count)
{
    mopla_context *ctx = A->ctx;
    mopla_status status;
    forest f = {0};
    int32_t *room = NULL;
    TRY(context_agree(ctx, plant(A, &f, &room)));
    join_rows(&f, tolerance);
    TRY(number_parts(&f, count));
    /* An entry with no mirror image can leave a root without a number. Its rows count as grounded. */
    for (int64_t row = 0; row<f.reader.rows && * count> 0; row++)
        f.labels[row] = isinf(f.labels[row]) ? -1 : f.labels[row];
done:
    *part = f.labels;
    reader_close(&f.reader);
    host_release(ctx, room);
    host_release(ctx, f.columns);
    host_release(ctx, f.values);
    return status;
}
