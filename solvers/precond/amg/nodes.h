/* The finest level's nodes, and its near-null vectors. A node has `size` slots, each for one row or for none.
 */
#ifndef MOPLA_SOLVERS_PRECOND_AMG_NODES_H
#define MOPLA_SOLVERS_PRECOND_AMG_NODES_H

#include <mopla/multigrid.h>

#include "core/operator/operator.h"

typedef struct node_layout {
    int64_t count;
    int size, modes;
    int32_t *row_of;   /* each slot's row, or -1; NULL if they are the same */
    double *near_null; /* `modes` values for each slot; NULL for a constant in each component */
    bool is_partial;   /* on some process, some rows have no slot */
} node_layout;

/* The unknowns that multigrid works on: all, or the first field of a saddle point. */
typedef struct field {
    mopla_context *ctx;
    int64_t rows, total_rows, first_row;
    const uint8_t *same_pattern;
} field;

/* The options and the layout are in the field's numbering. Collective. */
mopla_status nodes_find(const field *K, const mopla_multigrid_options *options, node_layout *layout);

/* near_null.c. Set the layout's modes. Collective. */
mopla_status nodes_set_near_null(const field *K, const mopla_multigrid_options *options, node_layout *layout);

/* layout.c */

/* Check the options, as far as they do not depend on the fields. */
mopla_status layout_check_options(const mopla_operator *A, const mopla_multigrid_options *options);

/* Lay out A's rows, apart from those that are flagged in `is_second`, which may be NULL. The flags and the
 * options are in A's own numbering, and the layout's rows are those of its twin, if it has one. Collective.
 */
mopla_status layout_create(mopla_operator *A, const mopla_multigrid_options *options,
                           const uint8_t *is_second, node_layout *layout);

static inline int64_t slot_row(const node_layout *layout, int64_t slot)
{
    return layout->row_of ? layout->row_of[slot] : slot;
}

static inline int64_t nodes_bytes(const node_layout *layout)
{
    return layout->count * layout->size *
           ((layout->row_of ? 4 : 0) + (layout->near_null ? 8 * layout->modes : 0));
}

void nodes_release(mopla_context *ctx, node_layout *layout);

#endif
