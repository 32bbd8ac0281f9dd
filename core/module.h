/* What libmopla and the CUDA module know of each other. They share the library's private structs, so both
 * must come from one release. */
#ifndef MOPLA_CORE_MODULE_H
#define MOPLA_CORE_MODULE_H

#include <mopla/operator.h>

#include "core/context.h"

enum {
    MODULE_VERSION = (MOPLA_VERSION_MAJOR * 1000 + MOPLA_VERSION_MINOR) * 1000 + MOPLA_VERSION_PATCH,
    CURRENT_GPU = -1
};

typedef struct gpu_module {
    mopla_status (*describe)(mopla_context *ctx, int index, mopla_gpu_info *info);
    /* Set ctx->gpu and ctx->gpu_index. `stop` undoes even a failed start. */
    mopla_status (*start)(mopla_context *ctx, int index, void *stream);
    void (*stop)(mopla_context *ctx);
    /* Call the caller's function with the context's GPU current. */
    int (*call_back)(mopla_context *ctx, mopla_apply_function function, void *user, const double *x,
                     double *y);
    const backend *kernels;
} gpu_module;

/* The module's one export. NULL if it is of another version. */
MOPLA_API const gpu_module *mopla_cuda_module(int version);

/* Load the module from this library's folder, for the rest of the process. */
mopla_status module_load(mopla_context *ctx, const gpu_module **module);

#endif
