/* Structs that begin with their own size. */
#include <string.h>

#include "core/context.h"

static mopla_status check_size(mopla_context *ctx, const char *type, size_t theirs, size_t ours)
{
    if (theirs <= sizeof(size_t) || theirs > ours)
        return INVALID(ctx, "%s has size %zu, not %zu: it was not initialised, or needs a newer Mopla", type,
                       theirs, ours);
    return MOPLA_OK;
}

mopla_status sized_read(mopla_context *ctx, const char *type, const void *theirs, void *ours)
{
    if (!theirs)
        return MOPLA_OK;
    const size_t size = *(const size_t *)theirs;
    PASS(check_size(ctx, type, size, *(const size_t *)ours));
    memcpy((size_t *)ours + 1, (const size_t *)theirs + 1, size - sizeof size);
    return MOPLA_OK;
}

mopla_status sized_write(mopla_context *ctx, const char *type, const void *ours, void *theirs)
{
    if (!theirs)
        return MOPLA_OK;
    const size_t size = *(const size_t *)theirs;
    PASS(check_size(ctx, type, size, *(const size_t *)ours));
    memcpy((size_t *)theirs + 1, (const size_t *)ours + 1, size - sizeof size);
    return MOPLA_OK;
}

void sized_init(const void *defaults, void *theirs, size_t size)
{
    if (!theirs || size < sizeof size)
        return;
    const size_t known = *(const size_t *)defaults;
    memcpy(theirs, defaults, size < known ? size : known);
    *(size_t *)theirs = size;
}
