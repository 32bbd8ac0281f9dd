/* Packing a block matrix for the back end. */
#ifndef MOPLA_SPARSE_BLOCK_PACK_H
#define MOPLA_SPARSE_BLOCK_PACK_H

#include "sparse/block/block_csr.h"
#include "sparse/block/block_slices.h"

/* Which row of a matrix each packed row is, and where each of its columns is in x. NULL leaves them as they
 * are. A row past the matrix's last is empty. */
typedef struct block_places {
    int64_t rows;
    const int32_t *row_at, *column_place;
} block_places;

typedef struct packed_blocks {
    block_slices layout;
    int64_t entries; /* values, without the padding */
    double largest;  /* magnitude; infinite if a value is not finite */
} packed_blocks;

/* `format` is fp32 or fp64. */
mopla_status blocks_pack(mopla_context *ctx, const block_csr *A, block_places places, mopla_format format,
                         packed_blocks *packed);

/* Round the values to another format. On failure they are unchanged. */
mopla_status packed_blocks_round(mopla_context *ctx, mopla_format format, packed_blocks *packed);

int64_t packed_blocks_bytes(const packed_blocks *packed);
void packed_blocks_release(mopla_context *ctx, packed_blocks *packed);

#endif
