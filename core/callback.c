/* The caller's function as an operator. */
#include <inttypes.h>

#include "core/module.h"
#include "core/operator.h"

typedef struct callback {
    mopla_operator base;
    mopla_apply_function apply, apply_transposed;
    void *user;
} callback;

static mopla_status call(const callback *self, mopla_apply_function function, const product *p)
{
    mopla_context *ctx = self->base.ctx;
    const int code = ctx->module ? ctx->module->call_back(ctx, function, self->user, p->x, p->y)
                                 : function(self->user, p->x, p->y);
    return code == 0 ? MOPLA_OK
                     : FAILURE(ctx, MOPLA_CALLBACK_FAILED, "an operator's callback returned %d", code);
}

static mopla_status call_back(mopla_operator *A, read_width width, const product *p)
{
    (void)width;
    return call((callback *)A, ((callback *)A)->apply, p);
}

static mopla_status call_back_transposed(mopla_operator *A, read_width width, const product *p)
{
    (void)width;
    return call((callback *)A, ((callback *)A)->apply_transposed, p);
}

static const operator_kind one_way = {.apply = call_back},
                           both_ways = {.apply = call_back, .apply_transposed = call_back_transposed};

mopla_status mopla_operator_create_with_transpose(mopla_context *ctx, int64_t rows, int64_t cols,
                                                  mopla_apply_function apply,
                                                  mopla_apply_function apply_transposed, void *user,
                                                  mopla_operator **A)
{
    PASS(BEGIN_CREATION(ctx, "operator", A));
    PASS(context_check_alone(ctx, "callback operator"));
    if (!apply)
        return INVALID(ctx, "an operator's function is NULL");
    if (rows < 0 || cols < 0 || rows >= INT64_MAX - cols)
        return INVALID(ctx, "an operator cannot be %" PRId64 " x %" PRId64, rows, cols);
    callback *self =
        operator_allocate(ctx, apply_transposed ? &both_ways : &one_way, sizeof *self, rows, cols);
    if (!self)
        return MOPLA_OUT_OF_MEMORY;
    self->apply = apply;
    self->apply_transposed = apply_transposed;
    self->user = user;
    *A = &self->base;
    return MOPLA_OK;
}

mopla_status mopla_operator_create(mopla_context *ctx, int64_t rows, int64_t cols, mopla_apply_function apply,
                                   void *user, mopla_operator **A)
{
    return mopla_operator_create_with_transpose(ctx, rows, cols, apply, NULL, user, A);
}
