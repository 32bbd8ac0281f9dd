/* The caller's function as an operator. */
#include <inttypes.h>

#include "core/module.h"
#include "core/operator.h"

typedef struct callback {
    mopla_operator base;
    mopla_apply_function apply;
    void *user;
} callback;

static mopla_status call_back(mopla_operator *A, read_width width, const product *p)
{
    (void)width;
    const callback *self = (const callback *)A;
    const int code = A->ctx->module ? A->ctx->module->call_back(A->ctx, self->apply, self->user, p->x, p->y)
                                    : self->apply(self->user, p->x, p->y);
    return code == 0 ? MOPLA_OK
                     : FAILURE(A->ctx, MOPLA_CALLBACK_FAILED, "an operator's callback returned %d", code);
}

static const operator_kind callback_kind = {.apply = call_back};

mopla_status mopla_operator_create(mopla_context *ctx, int64_t rows, int64_t cols, mopla_apply_function apply,
                                   void *user, mopla_operator **A)
{
    if (A)
        *A = NULL;
    if (!context_is_usable(ctx))
        return MOPLA_INVALID_INPUT;
    if (!A || !apply)
        return INVALID(ctx, "an operator needs a function and a place for its handle, and one is NULL");
    if (rows < 0 || cols < 0)
        return INVALID(ctx, "an operator cannot be %" PRId64 " x %" PRId64, rows, cols);
    callback *self = operator_allocate(ctx, &callback_kind, sizeof *self, rows, cols);
    if (!self)
        return MOPLA_OUT_OF_MEMORY;
    self->apply = apply;
    self->user = user;
    *A = &self->base;
    return MOPLA_OK;
}
