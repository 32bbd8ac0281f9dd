/* Consecutive rows of a matrix in back-end memory, in any of the layouts. Shared with the back ends. */
#ifndef MOPLA_SPARSE_MATRIX_PART_H
#define MOPLA_SPARSE_MATRIX_PART_H

#include "core/operator/fused_product.h"
#include "sparse/csr/csr_view.h"
#include "sparse/runs/runs.h"
#include "sparse/sliced/sliced.h"
#include "sparse/tiled/tiled.h"
#include "sparse/values.h"

typedef enum part_layout { LAYOUT_SLICED, LAYOUT_TILED, LAYOUT_RUNS, LAYOUT_CSR } part_layout;

typedef struct matrix_part {
    part_layout layout;
    union {
        sliced pattern;
        tiled tiles;
        run_pattern runs;
        csr_view csr; /* has the values too */
    };
    matrix_values values;
} matrix_part;

static inline const mopla_view *part_values(const matrix_part *part, read_precision width)
{
    return width == READ_NARROW ? &part->values.narrow : &part->values.exact;
}

#endif
