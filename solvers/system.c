#include "solvers/system.h"

#include "core/memory.h"
#include "dense/vector.h"

mopla_status check_system(mopla_context *ctx, distribution b_distribution, const double *b,
                          distribution x_distribution, const double *x)
{
    const int64_t rows = distribution_length(b_distribution), cols = distribution_length(x_distribution);
    if ((rows > 0 && !b) || (cols > 0 && !x))
        return INVALID(ctx, "a solve needs both b and x, and one is NULL");
    if (vectors_overlap(b, rows, x, cols))
        return INVALID(ctx, "b and x of a solve overlap");
    PASS(CHECK_ON_DEVICE(ctx, "b", rows, b));
    PASS(CHECK_ON_DEVICE(ctx, "x", cols, x));
    return vector_check_finite(ctx, "the right-hand side", b_distribution, b);
}
