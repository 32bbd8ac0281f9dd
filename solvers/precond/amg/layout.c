/* From the caller's options to the finest level's nodes. The second field of a saddle point is left out, and
 * the rest is put in the internal numbering. */
#include <inttypes.h>

#include "core/memory.h"
#include "core/random.h"
#include "solvers/precond/amg/nodes.h"
#include "sparse/reader/reader.h"

enum { SAMPLES = 256 };

static mopla_status check_points(mopla_context *ctx, int64_t rows, const mopla_multigrid_options *o)
{
    if (o->points < 0 || (o->points > 0 && !o->coordinates) || (o->components && o->points != rows))
        return INVALID(
            ctx,
            "points counts the rows of the coordinates, and with components there is one for each unknown");
    if (o->points > 0 && o->dimensions != 2 && o->dimensions != 3)
        return INVALID(ctx, "a point has 2 or 3 coordinates, not %" PRId64, o->dimensions);
    for (int64_t k = 0; o->points <= rows && k < o->points * o->dimensions; k++)
        if (!isfinite(o->coordinates[k]))
            return INVALID(ctx, "a coordinate of point %" PRId64 " is not finite", k / o->dimensions + 1);
    return MOPLA_OK;
}

mopla_status layout_check_options(const mopla_operator *A, const mopla_multigrid_options *o)
{
    if (o->block_size < 0 || o->block_size > MOPLA_MAX_NODE_SIZE)
        return INVALID(A->ctx, "block_size is %" PRId64 ", but a node has 1 to %d unknowns", o->block_size,
                       MOPLA_MAX_NODE_SIZE);
    if (o->near_null_count < 0 || o->near_null_count > MOPLA_MAX_NODE_SIZE ||
        (o->near_null_count > 0 && A->info.rows > 0 && !o->near_null))
        return INVALID(A->ctx, "multigrid takes an array of up to %d near-null vectors, not %" PRId64,
                       MOPLA_MAX_NODE_SIZE, o->near_null_count);
    for (int64_t row = 0; o->fields && row < A->info.rows; row++)
        if ((uint32_t)o->fields[row] > 1)
            return INVALID(A->ctx,
                           "unknown %" PRId64 " has the field %d, but a saddle point has fields 0 and 1",
                           A->info.first_row + row + 1, o->fields[row]);
    return check_points(A->ctx, A->info.rows, o);
}

static mopla_status check_components(const mopla_operator *A, const mopla_multigrid_options *o,
                                     const uint8_t *is_second)
{
    const int64_t limit = o->block_size > 0 ? o->block_size : MOPLA_MAX_NODE_SIZE;
    for (int64_t row = 0; o->components && row < A->info.rows; row++)
        if ((o->components[row] < 0 || o->components[row] >= limit) && !(is_second && is_second[row]))
            return INVALID(A->ctx,
                           "unknown %" PRId64 " has the component %d, but they count from 0 to %" PRId64,
                           row + 1, o->components[row], limit - 1);
    return MOPLA_OK;
}

/* The first field, and copies of the caller's arrays for it. */
typedef struct first_field {
    field K;
    mopla_multigrid_options options;
    int32_t *rows; /* of A; and then the components */
    uint8_t *same_pattern;
    double *values; /* the coordinates, and then the near-null vectors */
} first_field;

static mopla_status copy_first_field(const mopla_operator *A, const mopla_multigrid_options *o,
                                     const uint8_t *is_second, first_field *f)
{
    const int64_t all = A->info.rows, rows = f->K.rows;
    /* Points that do not divide the first field may still divide all the unknowns. */
    const bool has_shared_points =
        o->points > 0 && (o->points == all || (rows % o->points && all % o->points == 0));
    const int64_t dimensions = has_shared_points ? o->dimensions : 0;
    PASS(HOST_NEW(A->ctx, 2 * rows, &f->rows));
    PASS(HOST_NEW(A->ctx, rows, &f->same_pattern));
    PASS(HOST_NEW(A->ctx, rows * (dimensions + o->near_null_count), &f->values));
    int32_t *components = f->rows + rows;
    double *near_null = f->values + rows * dimensions;
    for (int64_t row = 0, k = 0; row < all; row++) {
        if (is_second[row])
            continue;
        f->rows[k] = (int32_t)row;
        f->same_pattern[k] = k > 0 && !is_second[row - 1] && operator_storage(A)->same_pattern[row];
        components[k] = o->components ? o->components[row] : 0;
        for (int64_t axis = 0; axis < dimensions; axis++)
            f->values[k * dimensions + axis] = o->coordinates[row / (all / o->points) * dimensions + axis];
        for (int64_t mode = 0; mode < o->near_null_count; mode++)
            near_null[mode * rows + k] = o->near_null[mode * all + row];
        k++;
    }
    f->K.same_pattern = f->same_pattern;
    f->options.near_null = near_null;
    f->options.components = o->components ? components : NULL;
    f->options.coordinates = has_shared_points ? f->values : o->coordinates;
    f->options.points = has_shared_points ? rows : o->points;
    if (o->block_size > 0 && f->K.total_rows % o->block_size && A->info.total_rows % o->block_size == 0)
        f->options.block_size = 0;
    return MOPLA_OK;
}

/* Whether, by a sample, an entry joins two unknowns that are in different places in their nodes. */
static mopla_status sample_coupling(mopla_operator *A, const node_layout *layout, bool *is_coupled)
{
    mopla_status status;
    row_reader reader;
    int32_t *columns = NULL;
    int8_t *component = NULL;
    double *values = NULL;
    const int64_t slots = layout->count * layout->size;
    TRY(reader_open(A, &reader));
    TRY(HOST_NEW(A->ctx, reader.longest + 1, &columns));
    TRY(HOST_NEW(A->ctx, reader.longest + 1, &values));
    TRY(HOST_NEW(A->ctx, reader.rows + reader.ghosts, &component));
    memset(component, -1, (size_t)(reader.rows + reader.ghosts));
    for (int64_t slot = 0; slot < slots; slot++)
        if (layout->row_of[slot] >= 0)
            component[layout->row_of[slot]] = (int8_t)(slot % layout->size);
    for (uint64_t k = 0; k < SAMPLES && slots > 0; k++) {
        const int32_t row = layout->row_of[random_mix(k) % (uint64_t)slots];
        for (int32_t e = row < 0 ? 0 : reader_row(&reader, row, columns, values); e-- > 0;)
            *is_coupled |= component[columns[e]] >= 0 && component[columns[e]] != component[row];
    }
done:
    reader_close(&reader);
    host_release(A->ctx, columns);
    host_release(A->ctx, values);
    host_release(A->ctx, component);
    return status;
}

static mopla_status find_field_nodes(const first_field *f, node_layout *layout)
{
    PASS(nodes_find(&f->K, &f->options, layout));
    const bool is_plain = !layout->row_of;
    PASS(context_agree(f->K.ctx, is_plain ? HOST_NEW(f->K.ctx, layout->count, &layout->row_of) : MOPLA_OK));
    for (int64_t slot = 0; slot < layout->count * layout->size; slot++) {
        const int64_t k = is_plain ? slot : layout->row_of[slot];
        layout->row_of[slot] = k < 0 ? -1 : f->rows[k];
    }
    return MOPLA_OK;
}

/* The velocity's components in Stokes flow are often separate scalar problems, which cost far less as such.
 */
static mopla_status lay_out_first_field(mopla_operator *A, const mopla_multigrid_options *o,
                                        const uint8_t *is_second, node_layout *layout)
{
    mopla_context *ctx = A->ctx;
    mopla_status status;
    first_field f = {.K.ctx = ctx, .options = *o};
    bool is_coupled = false;
    for (int64_t row = 0; row < A->info.rows; row++)
        f.K.rows += !is_second[row];
    const distribution rows = distribution_of_shares(ctx, f.K.rows);
    f.K.total_rows = rows.total;
    f.K.first_row = rows.first;
    TRY(context_agree(ctx, copy_first_field(A, o, is_second, &f)));
    TRY(find_field_nodes(&f, layout));
    if (layout->size == 1 || o->near_null_count > 0)
        goto done;
    TRY(context_agree(ctx, sample_coupling(A, layout, &is_coupled)));
    if (context_allreduce(ctx, REDUCE_MAX, is_coupled))
        goto done;
    nodes_release(ctx, layout);
    f.options = (mopla_multigrid_options){.block_size = 1};
    TRY(find_field_nodes(&f, layout));
done:
    host_release(ctx, f.rows);
    host_release(ctx, f.same_pattern);
    host_release(ctx, f.values);
    return status;
}

/* Put the nodes in the order in which the internal rows meet them. */
static void follow_order(int64_t rows, const int32_t *order, const node_layout *from, int64_t *slot_of,
                         int32_t *place, node_layout *to)
{
    const int64_t size = from->size, values = size * from->modes;
    memset(slot_of, -1, (size_t)rows * sizeof *slot_of);
    for (int64_t slot = 0; slot < from->count * size; slot++)
        if (slot_row(from, slot) >= 0)
            slot_of[slot_row(from, slot)] = slot;
    memset(place, -1, (size_t)from->count * sizeof *place);
    memset(to->row_of, -1, (size_t)(from->count * size) * sizeof *to->row_of);
    for (int32_t row = 0, next = 0; row < rows; row++) {
        if (slot_of[order[row]] < 0)
            continue;
        const int64_t node = slot_of[order[row]] / size;
        if (place[node] < 0 && from->near_null)
            memcpy(to->near_null + next * values, from->near_null + node * values,
                   (size_t)values * sizeof(double));
        place[node] = place[node] < 0 ? next++ : place[node];
        to->row_of[place[node] * size + slot_of[order[row]] % size] = row;
    }
}

static mopla_status renumber(const mopla_operator *A, node_layout *layout)
{
    mopla_context *ctx = A->ctx;
    const int64_t rows = A->info.rows, slots = layout->count * layout->size;
    mopla_status status;
    node_layout given = *layout;
    int32_t *order = NULL;
    int64_t *slot_of = NULL;
    layout->row_of = NULL;
    layout->near_null = NULL;
    TRY(HOST_NEW(ctx, slots, &layout->row_of));
    if (given.near_null)
        TRY(HOST_NEW(ctx, slots * given.modes, &layout->near_null));
    TRY(HOST_NEW(ctx, rows, &slot_of));
    TRY(HOST_NEW(ctx, rows + given.count, &order));
    TRY(ctx->backend->memory->download(ctx, A->order, order, (size_t)rows * sizeof *order));
    follow_order(rows, order, &given, slot_of, order + rows, layout);
done:
    nodes_release(ctx, &given);
    host_release(ctx, order);
    host_release(ctx, slot_of);
    return status;
}

static void drop_plain_map(mopla_context *ctx, node_layout *layout)
{
    for (int64_t slot = 0; layout->row_of && slot < layout->count * layout->size; slot++)
        if (layout->row_of[slot] != slot)
            return;
    host_release(ctx, layout->row_of);
    layout->row_of = NULL;
}

mopla_status layout_create(mopla_operator *A, const mopla_multigrid_options *o, const uint8_t *is_second,
                           node_layout *layout)
{
    mopla_context *ctx = A->ctx;
    const field all = {ctx, A->info.rows, A->info.total_rows, A->info.first_row,
                       operator_storage(A)->same_pattern};
    PASS(context_agree(ctx, check_components(A, o, is_second)));
    PASS(is_second ? lay_out_first_field(A, o, is_second, layout) : nodes_find(&all, o, layout));
    if (A->twin)
        PASS(context_agree(ctx, layout->row_of || layout->near_null ? renumber(A, layout) : MOPLA_OK));
    layout->is_partial = is_second != NULL;
    if (!is_second)
        drop_plain_map(ctx, layout);
    return MOPLA_OK;
}
