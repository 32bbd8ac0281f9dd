/* Writing Matrix Market. Seventeen digits read back as the same double. */
#include <inttypes.h>

#include <mopla/io.h>

#include "io/output.h"
#include "sparse/csr/host_csr.h"
#include "sparse/graph/arcs.h"

typedef struct matrix_contents {
    const host_csr *A;
    bool symmetric;
} matrix_contents;

static mopla_status write_matrix(gzFile file, const void *data)
{
    const matrix_contents *contents = data;
    const host_csr *A = contents->A;
    int64_t entries = 0;
    for (int64_t row = 0; row < A->rows; row++)
        for (int64_t e = A->start[row]; e < A->start[row + 1]; e++)
            entries += !contents->symmetric || A->column[e] <= row;
    gzprintf(file, "%%%%MatrixMarket matrix coordinate real %s\n%" PRId64 " %" PRId64 " %" PRId64 "\n",
             contents->symmetric ? "symmetric" : "general", A->rows, A->cols, entries);
    for (int64_t row = 0; row < A->rows; row++)
        for (int64_t e = A->start[row]; e < A->start[row + 1]; e++)
            if ((!contents->symmetric || A->column[e] <= row) &&
                gzprintf(file, "%" PRId64 " %d %.17g\n", row + 1, A->column[e] + 1, A->value[e]) <= 0)
                return MOPLA_OK;
    return MOPLA_OK;
}

mopla_status mopla_csr_write(mopla_context *ctx, const char *path, const mopla_csr *csr)
{
    if (!context_is_usable(ctx))
        return MOPLA_INVALID_INPUT;
    if (!path)
        return INVALID(ctx, "the path is NULL");
    mopla_status status;
    host_csr A;
    value_stats values;
    TRY(rows_import(ctx, csr, 0, &A, &values));
    TRY(output_write(ctx, path, write_matrix, &(matrix_contents){&A, rows_are_symmetric(ctx, &A)}));
done:
    rows_release(ctx, &A);
    return status;
}

/* An undirected edge goes in the lower triangle. */
static mopla_status write_edges(gzFile file, const void *data)
{
    const mopla_edges *edges = data;
    gzprintf(file, "%%%%MatrixMarket matrix coordinate %s %s\n%" PRId64 " %" PRId64 " %" PRId64 "\n",
             edges->weight ? "real" : "pattern", edges->undirected ? "symmetric" : "general", edges->nodes,
             edges->nodes, edges->count);
    for (int64_t k = 0; k < edges->count; k++) {
        const int64_t from = index_at(edges->from, edges->index_bits, k) - edges->base + 1,
                      to = index_at(edges->to, edges->index_bits, k) - edges->base + 1;
        const bool turned = edges->undirected && from < to;
        gzprintf(file, "%" PRId64 " %" PRId64, turned ? to : from, turned ? from : to);
        if ((edges->weight ? gzprintf(file, " %.17g\n", edges->weight[k]) : gzputs(file, "\n")) <= 0)
            break;
    }
    return MOPLA_OK;
}

mopla_status mopla_edges_write(mopla_context *ctx, const char *path, const mopla_edges *edges)
{
    if (!context_is_usable(ctx))
        return MOPLA_INVALID_INPUT;
    if (!path)
        return INVALID(ctx, "the path is NULL");
    mopla_status status;
    arc_list list;
    TRY(arcs_from_edges(ctx, edges, &list));
    TRY(arcs_check(ctx, &list));
    TRY(output_write(ctx, path, write_edges, &list.edges));
done:
    arcs_release(ctx, &list);
    return status;
}

typedef struct array_contents {
    int64_t rows, columns;
    const double *values;
} array_contents;

static mopla_status write_array(gzFile file, const void *data)
{
    const array_contents *contents = data;
    gzprintf(file, "%%%%MatrixMarket matrix array real general\n%" PRId64 " %" PRId64 "\n", contents->rows,
             contents->columns);
    for (int64_t i = 0; i < contents->rows * contents->columns; i++)
        if (gzprintf(file, "%.17g\n", contents->values[i]) <= 0)
            break;
    return MOPLA_OK;
}

mopla_status mopla_columns_write(mopla_context *ctx, const char *path, int64_t rows, int64_t columns,
                                 const double *values)
{
    if (!context_is_usable(ctx))
        return MOPLA_INVALID_INPUT;
    if (!path || rows < 0 || columns < 1 || rows > INT64_MAX / columns || (!values && rows > 0))
        return INVALID(
            ctx, "writing a vector needs a path, a length of 0 or more, a column or more and the values");
    for (int64_t i = 0; i < rows * columns; i++)
        if (isnan(values[i]))
            return columns == 1 ? INVALID(ctx, "entry %" PRId64 " of the vector is NaN", i + 1)
                                : INVALID(ctx, "entry %" PRId64 " of column %" PRId64 " is NaN", i % rows + 1,
                                          i / rows + 1);
    return output_write(ctx, path, write_array, &(array_contents){rows, columns, values});
}

mopla_status mopla_vector_write(mopla_context *ctx, const char *path, int64_t n, const double *values)
{
    return mopla_columns_write(ctx, path, n, 1, values);
}
