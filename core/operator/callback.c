/* The caller's function as an operator. */
#include <inttypes.h>

#include "core/module.h"
#include "core/operator/operator.h"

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
    return context_agree(
        ctx, code == 0 ? MOPLA_OK
                       : FAILURE(ctx, MOPLA_CALLBACK_FAILED, "an operator's callback returned %d", code));
}

static mopla_status call_back(mopla_operator *A, read_precision width, const product *p)
{
    (void)width;
    return call((callback *)A, ((callback *)A)->apply, p);
}

static mopla_status call_back_transposed(mopla_operator *A, read_precision width, const product *p)
{
    (void)width;
    return call((callback *)A, ((callback *)A)->apply_transposed, p);
}

static const operator_kind one_way = {.apply = call_back},
                           both_ways = {.apply = call_back, .apply_transposed = call_back_transposed};

static mopla_status check_arguments(mopla_context *ctx, int64_t rows, int64_t cols,
                                    mopla_apply_function apply)
{
    const int64_t most = INT64_MAX / context_ranks(ctx);
    if (!apply)
        return INVALID(ctx, "an operator's function is NULL");
    if (rows < 0 || cols < 0 || rows >= most - cols)
        return INVALID(ctx, "an operator cannot be %" PRId64 " x %" PRId64, rows, cols);
    return MOPLA_OK;
}

mopla_status mopla_operator_create_with_transpose(mopla_context *ctx, int64_t rows, int64_t cols,
                                                  mopla_apply_function apply,
                                                  mopla_apply_function apply_transposed, void *user,
                                                  mopla_operator **A)
{
    PASS(BEGIN_TOGETHER(ctx, "operator", A));
    PASS(context_agree(ctx, check_arguments(ctx, rows, cols, apply)));
    PASS(CHECK_SAME(ctx, "functions", !apply_transposed));
    const distribution y = distribution_of_shares(ctx, rows), x = distribution_of_shares(ctx, cols);
    callback *self =
        operator_allocate_distributed(ctx, apply_transposed ? &both_ways : &one_way, sizeof *self,
                                      (operator_distribution){y, x, distributions_match(ctx, y, x)});
    if (self) {
        self->apply = apply;
        self->apply_transposed = apply_transposed;
        self->user = user;
        *A = &self->base;
    }
    return operator_agree(ctx, self ? MOPLA_OK : MOPLA_OUT_OF_MEMORY, A);
}

mopla_status mopla_operator_create(mopla_context *ctx, int64_t rows, int64_t cols, mopla_apply_function apply,
                                   void *user, mopla_operator **A)
{
    return mopla_operator_create_with_transpose(ctx, rows, cols, apply, NULL, user, A);
}
