/* The shape that a run matrix's rows share, and packing rows of that shape. */
#ifndef MOPLA_SPARSE_RUNS_SHAPE_H
#define MOPLA_SPARSE_RUNS_SHAPE_H

#include <mopla/runs.h>

#include "core/distributed/distribution.h"
#include "sparse/csr/host_csr.h"
#include "sparse/runs/runs.h"
#include "sparse/values.h"

/* One of a row's indices, whose runs end `reach` columns after it. */
typedef struct shape_index {
    int64_t reach;
    int section;
} shape_index;

/* A piece starts `offset` columns after one of the row's indices, and at one of its values. It is
 * the `position`-th of the row. */
typedef struct shape_piece {
    int index, offset, value, position;
} shape_piece;

typedef struct row_shape {
    distribution cols;
    int index_count, width, quads, singles;
    shape_index *indices;
    shape_piece *pieces;
} row_shape;

/* Rows on the host that wait to be packed: indices row by row, and values already in their blocks. */
typedef struct staged_rows {
    int64_t count;
    int32_t *indices;
    double *values;
} staged_rows;

/* Make the shape that a caller's sections describe. */
mopla_status shape_create(mopla_context *ctx, distribution cols, int64_t count, const mopla_section *sections,
                          row_shape *shape);
void shape_release(mopla_context *ctx, row_shape *shape);

/* A caller's rows, as mopla_run_builder_append has them. */
typedef struct given_rows {
    int64_t count;
    const int64_t *indices;
    const double *values;
} given_rows;

/* Check a caller's rows against the shape. Messages number them from first_row. */
mopla_status shape_check_rows(mopla_context *ctx, const row_shape *shape, int64_t first_row,
                              const given_rows *rows);
void shape_stage_rows(mopla_context *ctx, const row_shape *shape, const given_rows *rows,
                      staged_rows *staged);

/* Pack the staged rows' indices into a pattern in back-end memory, and pad their last block. */
mopla_status shape_pack_indices(mopla_context *ctx, const row_shape *shape, int64_t first_row,
                                const staged_rows *staged, run_pattern *runs);

#endif
