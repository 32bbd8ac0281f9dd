#include "core/module.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char module_file[] = "libmopla_cuda.so";

static void find_module(char path[PATH_MAX])
{
    const char *chosen = secure_getenv("MOPLA_CUDA_MODULE");
    if (chosen && *chosen) {
        snprintf(path, PATH_MAX, "%s", chosen);
        return;
    }
    Dl_info library;
    const char *slash = dladdr(module_file, &library) ? strrchr(library.dli_fname, '/') : NULL;
    snprintf(path, PATH_MAX, "%.*s/%s", slash ? (int)(slash - library.dli_fname) : 1,
             slash ? library.dli_fname : ".", module_file);
}

mopla_status module_load(mopla_context *ctx, const gpu_module **module)
{
    char path[PATH_MAX];
    find_module(path);
    if (access(path, F_OK) != 0)
        return FAILURE(ctx, MOPLA_DEVICE_ERROR,
                       "no CUDA module: %s does not exist (it is built where the CUDA Toolkit is found)",
                       path);
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    void *symbol = handle ? dlsym(handle, "mopla_cuda_module") : NULL;
    if (!symbol)
        context_set_message(ctx, "the CUDA module cannot be loaded: %s", dlerror());
    if (handle)
        dlclose(handle);
    if (!symbol)
        return MOPLA_DEVICE_ERROR;
    __typeof__(mopla_cuda_module) *entry;
    memcpy(&entry, &symbol, sizeof entry);
    *module = entry(MODULE_VERSION);
    return *module ? MOPLA_OK
                   : FAILURE(ctx, MOPLA_DEVICE_ERROR, "the CUDA module %s is not from Mopla %s", path,
                             mopla_version());
}

mopla_status mopla_gpu_describe(mopla_context *ctx, int index, mopla_gpu_info *result)
{
    if (!context_is_usable(ctx))
        return MOPLA_INVALID_INPUT;
    if (index < 0)
        return INVALID(ctx, "GPUs are counted from 0, not from %d", index);
    const gpu_module *module;
    mopla_gpu_info info = MOPLA_GPU_INFO_INIT;
    PASS(module_load(ctx, &module));
    PASS(module->describe(ctx, index, &info));
    return sized_write(ctx, "mopla_gpu_info", &info, result);
}
