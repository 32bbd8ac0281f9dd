/* Reading the caller's matrix into blocks, a node to each. Only its definite part is read: the sign is made
 * positive, and the columns of fixed rows and of a second field are left out. */
#include "core/memory.h"
#include "solvers/precond/amg/draft.h"
#include "sparse/reader/reader.h"

/* Where one of the matrix's columns goes. The node is -1 if it is left out. */
typedef struct column_slot {
    int32_t node, component;
} column_slot;

typedef struct reading {
    const row_reader *reader;
    const node_layout *layout;
    const matrix_form *form;
    const column_slot *slots;
} reading;

/* A wrapped matrix may repeat a column, and so may this row. */
static void read_scalar(const void *data, int64_t node, row_sum *inner, row_sum *sum)
{
    const reading *job = data;
    (void)inner;
    sum->count = reader_row(job->reader, node, sum->column, sum->value);
}

MOPLA_INLINE void read_block_row(int size, const reading *job, int64_t node, const row_sum *list,
                                 row_sum *out)
{
    row_sum sum = *out;
    const double sign = job->form->sign;
    for (int i = 0; i < size; i++) {
        const int64_t row = slot_row(job->layout, node * size + i);
        for (int k = 0, count = row < 0 ? 0 : reader_row(job->reader, row, list->column, list->value);
             k < count; k++) {
            const column_slot to = job->slots[list->column[k]];
            if (to.node >= 0)
                row_sum_at(&sum, size * size, to.node)[i * size + to.component] += sign * list->value[k];
            else if (list->column[k] == row)
                row_sum_at(&sum, size * size, (int32_t)node)[i * size + i] += fabs(list->value[k]);
        }
    }
    out->count = sum.count;
}

static void read_node(const void *data, int64_t node, row_sum *inner, row_sum *sum)
{
    const reading *job = data;
    if (job->layout->size == 3)
        read_block_row(3, job, node, inner, sum);
    else if (job->layout->size == 1)
        read_block_row(1, job, node, inner, sum);
    else
        read_block_row(job->layout->size, job, node, inner, sum);
}

static mopla_status place_columns(const row_reader *r, const node_layout *layout, const matrix_form *form,
                                  const double *global, node_space *space, column_slot **slots)
{
    mopla_context *ctx = r->A->ctx;
    PASS(HOST_NEW(ctx, r->rows + r->ghosts, slots));
    memset(*slots, -1, (size_t)(r->rows + r->ghosts) * sizeof **slots);
    for (int32_t node = 0; node < layout->count; node++)
        for (int i = 0; i < layout->size; i++) {
            const int64_t row = slot_row(layout, (int64_t)node * layout->size + i);
            if (row >= 0 && !form_is_fixed(form, row))
                (*slots)[row] = (column_slot){node, i};
        }
    for (int64_t k = r->rows; k < r->rows + r->ghosts; k++) {
        if (global[k] < 0)
            continue;
        (*slots)[k].component = (int32_t)((int64_t)global[k] % layout->size);
        PASS(space_meet(ctx, space, (int64_t)global[k] / layout->size, &(*slots)[k].node));
    }
    return MOPLA_OK;
}

static mopla_status find_slots(const row_reader *r, const node_layout *layout, const matrix_form *form,
                               node_space *space, column_slot **slots)
{
    mopla_context *ctx = r->A->ctx;
    mopla_status status;
    double *global = NULL; /* each column's slot among those of all processes */
    TRY(context_agree(ctx, HOST_NEW(ctx, r->remote_places ? r->rows + r->ghosts : 0, &global)));
    for (int64_t row = 0; r->remote_places && row < r->rows; row++)
        global[row] = -1;
    for (int64_t slot = 0; r->remote_places && slot < layout->count * layout->size; slot++)
        if (slot_row(layout, slot) >= 0 && !form_is_fixed(form, slot_row(layout, slot)))
            global[slot_row(layout, slot)] = (double)(space->nodes.first * layout->size + slot);
    TRY(reader_fill_ghosts(r, global));
    TRY(context_agree(ctx, place_columns(r, layout, form, global, space, slots)));
done:
    host_release(ctx, global);
    return status;
}

static mopla_status copy_near_null(mopla_context *ctx, const node_layout *layout, double **B)
{
    const int64_t slots = layout->count * layout->size;
    PASS(HOST_NEW(ctx, slots * layout->modes, B));
    if (layout->near_null)
        memcpy(*B, layout->near_null, (size_t)(slots * layout->modes) * sizeof **B);
    for (int64_t slot = 0, k = 0; !layout->near_null && slot < slots; slot += layout->size)
        for (int i = 0; i < layout->size; i++)
            for (int mode = 0; mode < layout->modes; mode++)
                (*B)[k++] = i == mode;
    return MOPLA_OK;
}

mopla_status draft_finest(mopla_operator *A, const node_layout *layout, const matrix_form *form, draft *d)
{
    mopla_context *ctx = A->ctx;
    mopla_status status;
    row_reader reader;
    column_slot *slots = NULL;
    *d = (draft){space_of(distribution_of_shares(ctx, layout->count)), .modes = layout->modes};
    TRY(context_agree(ctx, reader_open(A, &reader)));
    TRY(find_slots(&reader, layout, form, &d->space, &slots));
    d->A = (block_csr){layout->count, space_count(&d->space), .height = layout->size, .width = layout->size};
    /* A scalar problem's nodes and ghosts are numbered as the matrix's columns are. */
    const bool as_read = is_read_as_given(layout, form) && reader.longest <= d->A.cols;
    const row_maker maker = {as_read ? read_scalar : read_node, &(reading){&reader, layout, form, slots},
                             reader.longest, 1, .work = A->info.entries / context_ranks(ctx)};
    TRY(context_agree(ctx, blocks_make(ctx, &maker, &d->A)));
    TRY(context_agree(ctx, copy_near_null(ctx, layout, &d->B)));
done:
    reader_close(&reader);
    host_release(ctx, slots);
    return status;
}
