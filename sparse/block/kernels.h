/* The back end's kernels for packed block matrices. */
#ifndef MOPLA_SPARSE_BLOCK_KERNELS_H
#define MOPLA_SPARSE_BLOCK_KERNELS_H

#include "sparse/block/block_slices.h"

typedef struct block_kernels {
    void (*multiply)(mopla_context *ctx, const block_slices *A, const block_product *p);
    /* Make small products in turn, at the cost of one launch. The list is in back-end memory. This is NULL
     * where a launch costs nothing. */
    void (*multiply_list)(mopla_context *ctx, int count, const listed_product *list);
} block_kernels;

#endif
