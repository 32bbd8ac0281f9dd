/* Making a matrix whose rows' lengths are not known, in one pass. Each thread takes a share of the rows, and
 * gets room for them by a sample. If that proves too little it goes on counting, and the pass is made again.
 */
#include "sparse/block/block_csr.h"

#include "core/memory.h"
#include "core/parallel.h"

enum { SAMPLES = 512, SAMPLE_STRIDE = 23, LEAST_WORK = 8192 /* for a share */ };

typedef struct share {
    row_sum inner, sum;
    int64_t first, room, needed; /* in entries */
} share;

typedef struct making {
    const row_maker *maker;
    block_csr *A;
    int64_t count, stride; /* of the shares, and of the sampled rows */
    share *shares;
} making;

void blocks_release(mopla_context *ctx, block_csr *A)
{
    host_release(ctx, A->start);
    host_release(ctx, A->length);
    host_release(ctx, A->column);
    host_release(ctx, A->value);
    *A = (block_csr){A->rows, A->cols, 0, A->height, A->width, .start = NULL};
}

mopla_status blocks_allocate_rows(mopla_context *ctx, block_csr *A)
{
    PASS(HOST_NEW(ctx, A->rows, &A->start));
    return HOST_NEW(ctx, A->rows, &A->length);
}

static mopla_status take_room(mopla_context *ctx, int64_t entries, block_csr *A)
{
    host_release(ctx, A->value);
    A->value = NULL;
    entries += ROW_CHUNK;
    PASS(HOST_RESIZE(ctx, 0, entries, &A->column));
    return HOST_NEW(ctx, entries * A->height * A->width, &A->value);
}

mopla_status blocks_allocate_entries(mopla_context *ctx, block_csr *A)
{
    A->entries = 0;
    for (int64_t row = 0; row < A->rows; A->entries += A->length[row++])
        A->start[row] = A->entries;
    return take_room(ctx, A->entries, A);
}

static mopla_status row_sum_create(mopla_context *ctx, int64_t cols, int size, row_sum *s)
{
    PASS(HOST_NEW(ctx, 2 * cols + 1, &s->place));
    s->column = s->place + cols;
    return HOST_NEW(ctx, (cols + 1) * size, &s->value);
}

static void sample_task(const void *data, parallel_task *task)
{
    const making *m = data;
    share s = m->shares[task->begin];
    const int64_t begin = m->A->rows * task->begin / m->count, end = m->A->rows * task->end / m->count;
    int64_t longest = 0;
    for (int64_t k = 0; m->maker->is_dense && k < m->maker->inner_cols; k++)
        s.inner.value[k] = -0.0;
    memset(s.inner.place, -1, m->maker->is_dense ? 0 : (size_t)m->maker->inner_cols * sizeof *s.inner.place);
    memset(s.sum.place, -1, (size_t)m->A->cols * sizeof *s.sum.place);
    for (int64_t row = divide_up(begin, m->stride) * m->stride; row < end; row += m->stride) {
        m->maker->make(m->maker->job, row, &s.inner, &s.sum);
        task->sums[0] += (double)(s.sum.count * m->stride);
        longest = max64(longest, s.sum.count);
        row_sum_clear(&s.sum);
    }
    m->shares[task->begin].needed = (int64_t)(1.3 * task->sums[0]) + m->stride * longest;
}

static void make_task(const void *data, parallel_task *task)
{
    const making *m = data;
    const block_csr A = *m->A;
    const int64_t size = (int64_t)A.height * A.width;
    share s = m->shares[task->begin];
    int64_t used = 0;
    for (int64_t row = A.rows * task->begin / m->count, end = A.rows * task->end / m->count; row < end;
         row++) {
        m->maker->make(m->maker->job, row, &s.inner, &s.sum);
        const int64_t start = A.start[row] = s.first + used, count = A.length[row] = s.sum.count;
        used += count;
        if (used <= s.room) {
            memcpy(A.column + start, s.sum.column, (size_t)count * sizeof *A.column);
            memcpy(A.value + start * size, s.sum.value, (size_t)(count * size) * sizeof *A.value);
        }
        row_sum_clear(&s.sum);
    }
    m->shares[task->begin].needed = used;
    task->sums[0] = (double)used;
    task->sums[1] = used > s.room;
}

static mopla_status make_rows(mopla_context *ctx, const making *m)
{
    double totals[2];
    PASS(blocks_allocate_rows(ctx, m->A));
    do {
        int64_t room = 0;
        for (share *s = m->shares; s < m->shares + m->count; s++) {
            s->first = room;
            room += s->room = s->needed;
        }
        PASS(take_room(ctx, room, m->A));
        parallel_sum(ctx, m->count, 1, make_task, m, totals, 2);
    } while (totals[1] > 0);
    m->A->entries = (int64_t)totals[0];
    return MOPLA_OK;
}

mopla_status blocks_make(mopla_context *ctx, const row_maker *maker, block_csr *A)
{
    const int64_t most = 1 + maker->work / (A->cols + maker->inner_cols + LEAST_WORK);
    making m = {maker, A, min64(min64(ctx->threads, MAX_TASKS), most),
                max64(SAMPLE_STRIDE, A->rows / SAMPLES) | 1, NULL};
    mopla_status status;
    double expected;
    PASS(HOST_NEW(ctx, m.count, &m.shares));
    memset(m.shares, 0, (size_t)m.count * sizeof *m.shares);
    for (share *s = m.shares; s < m.shares + m.count; s++) {
        TRY(row_sum_create(ctx, maker->inner_cols, maker->inner_size, &s->inner));
        TRY(row_sum_create(ctx, A->cols, A->height * A->width, &s->sum));
    }
    parallel_sum(ctx, m.count, 1, sample_task, &m, &expected, 1);
    status =
        maker->most_entries > 0 && expected > (double)maker->most_entries ? MOPLA_OK : make_rows(ctx, &m);
done:
    for (share *s = m.shares; s < m.shares + m.count; s++) {
        void *const arrays[] = {s->inner.place, s->inner.value, s->sum.place, s->sum.value};
        for (size_t k = 0; k < sizeof arrays / sizeof *arrays; k++)
            host_release(ctx, arrays[k]);
    }
    host_release(ctx, m.shares);
    return status;
}
