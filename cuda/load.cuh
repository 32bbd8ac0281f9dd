/* The codec's loads, with the GPU's own conversion where it has one. */
#ifndef MOPLA_CUDA_LOAD_CUH
#define MOPLA_CUDA_LOAD_CUH

#include <cuda_fp16.h>

#include "accessor/view.h"
#include "cuda/launch.cuh"

DEVICE_INLINE double widen(mopla_format format, uint64_t code)
{
    if (format != MOPLA_FP16)
        return mopla_decode(format, code);
    __half_raw bits;
    bits.x = (unsigned short)code;
    return (double)__half2float(__half(bits));
}

/* mopla_load, for a format and planes as dispatched. */
DEVICE_INLINE double load(mopla_format format, int planes, const mopla_view &view, int64_t i)
{
    if (format == MOPLA_FP16)
        return widen(format, mopla_load_code(format, view.data, i)) * view.scale;
    return mopla_load(format_for(format, &view), planes, &view, i);
}

/* For DISPATCH_COMMON: a kernel for each format, so that each has its own count of registers. The uncommon
 * ones share one, with no planes, which asks the view. */
#define CHOOSE_KERNEL(format, planes, kernel, name) \
    kernel = name < format, (format) == FORMAT_AT_RUN_TIME ? 0 : (planes) >

#endif
