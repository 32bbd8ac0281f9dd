/* The finest level's near-null vectors: the caller's, or the rigid-body motions of its points. */
#include <inttypes.h>

#include "core/memory.h"
#include "solvers/precond/amg/nodes.h"

/* The greatest of the processes' values. Doubles are in the order of mopla_codec_order. Collective. */
static double greatest(mopla_context *ctx, double value)
{
    const uint64_t sign = (uint64_t)1 << 63,
                   order = (uint64_t)context_allreduce(ctx, REDUCE_MAX,
                                                       (int64_t)(mopla_codec_order(value) ^ sign)) ^
                           sign;
    return mopla_codec_double_of(order & sign ? order ^ sign : ~order);
}

/* Each vector is scaled to a largest entry of 1. Collective. */
static mopla_status take_given(const field *K, const mopla_multigrid_options *o, node_layout *layout)
{
    for (int mode = 0; mode < layout->modes; mode++) {
        const double *vector = o->near_null + mode * K->rows;
        double largest = 0;
        for (int64_t row = 0; row < K->rows; row++)
            largest = isnan(vector[row]) ? INFINITY : fmax(largest, fabs(vector[row]));
        largest = greatest(K->ctx, largest);
        if (isinf(largest) || (largest == 0 && K->total_rows > 0))
            return INVALID(K->ctx, "near-null vector %d %s", mode + 1,
                           largest == 0 ? "is zero" : "has a value that is not finite");
        for (int64_t slot = 0; slot < layout->count * layout->size; slot++)
            layout->near_null[slot * layout->modes + mode] =
                slot_row(layout, slot) < 0 ? 0 : vector[slot_row(layout, slot)] / largest;
    }
    return MOPLA_OK;
}

/* The middle of the points' box, and its longest half side. Collective. */
static double find_box(mopla_context *ctx, const mopla_multigrid_options *o, int dimensions, double centre[3])
{
    double radius = 0;
    for (int axis = 0; axis < dimensions; axis++) {
        double low = INFINITY, high = -INFINITY;
        for (int64_t k = 0; k < o->points; k++) {
            const double x = o->coordinates[k * dimensions + axis];
            low = x < low ? x : low;
            high = x > high ? x : high;
        }
        low = -greatest(ctx, -low);
        high = greatest(ctx, high);
        centre[axis] = low / 2 + high / 2;
        radius = fmax(radius, high / 2 - low / 2);
    }
    return radius > 0 ? radius : 1;
}

/* Translations, and then turns about the centre that move the box's faces by 1. In a plane the turn is about
 * z. */
static void take_rigid(const field *K, const mopla_multigrid_options *o, int dimensions, node_layout *layout)
{
    double centre[3];
    const double radius = find_box(K->ctx, o, dimensions, centre);
    memset(layout->near_null, 0, (size_t)(layout->count * layout->size * layout->modes) * sizeof(double));
    for (int64_t node = 0, slot = 0; node < layout->count; node++)
        for (int component = 0; component < layout->size; component++, slot++) {
            const int64_t row = slot_row(layout, slot);
            if (row < 0)
                continue;
            double *modes = layout->near_null + slot * layout->modes, at[3] = {0};
            const double *point =
                o->coordinates + (o->points == K->rows ? row : row / layout->size) * dimensions;
            for (int axis = 0; axis < dimensions; axis++)
                at[axis] = (point[axis] - centre[axis]) / radius;
            modes[component] = component < 3 ? 1 : 1 / radius;
            if (dimensions == 2) {
                modes[2] = component == 0 ? -at[1] : at[0];
            } else if (component < 3) {
                modes[3 + (component + 1) % 3] = at[(component + 2) % 3];
                modes[3 + (component + 2) % 3] = -at[(component + 1) % 3];
            }
        }
}

mopla_status nodes_set_near_null(const field *K, const mopla_multigrid_options *o, node_layout *layout)
{
    mopla_context *ctx = K->ctx;
    const int64_t own = o->points > 0 ? o->dimensions : 0,
                  dimensions = context_allreduce(ctx, REDUCE_MAX, own);
    if (context_allreduce(ctx, REDUCE_MAX, K->rows > 0 && own != dimensions))
        return INVALID(ctx, "all ranks must give points with the same number of coordinates, or none");
    const bool is_rigid =
        dimensions > 0 && (layout->size == dimensions || (layout->size == 6 && dimensions == 3));
    layout->modes = o->near_null_count > 0 ? (int)o->near_null_count
                    : is_rigid             ? 3 * ((int)dimensions - 1)
                                           : layout->size;
    if (o->near_null_count == 0 && !is_rigid)
        return MOPLA_OK;
    PASS(context_agree(ctx, HOST_NEW(ctx, layout->count * layout->size * layout->modes, &layout->near_null)));
    if (o->near_null_count > 0)
        return take_given(K, o, layout);
    take_rigid(K, o, (int)dimensions, layout);
    return MOPLA_OK;
}
