/* The entries of the back-end table that tile_sizes.cu has. */
#ifndef MOPLA_CUDA_TILE_SIZES_H
#define MOPLA_CUDA_TILE_SIZES_H

#include "cuda/kernels.h"

#ifdef __cplusplus
extern "C" {
#endif

ENTRY(tile, take_sizes, cuda_take_sizes);
ENTRY(tile, sift, cuda_sift);

#ifdef __cplusplus
}
#endif

#endif
