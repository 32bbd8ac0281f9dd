/* Incomplete elimination by rows: ILU(0), and ILUT (Saad 1994). For each k < i in turn,
 *
 *     l_ik = w_k / u_kk,    w -= l_ik (row k of U),    where w starts as row i of A.
 *
 * Fill that would join two tiles of one stage is dropped, so threads can take a stage's tiles at once. */
#include "core/heap.h"
#include "core/memory.h"
#include "core/parallel.h"
#include "solvers/precond/ilu/ilu.h"

enum {
    SPARE_ENTRIES = 8, /* of room in each row of ILUT */
    WORKING_GROWTH = 8 /* a row as it is summed, over its room */
};

/* Beside a diagonal of 1. A smaller pivot is mostly rounding, or would make the solves unstable. */
static const double least_pivot = 1e-10;

/* One thread's row w. */
typedef struct working_row {
    int32_t *place; /* of each column in the lists, or -1 */
    int32_t *column, count;
    double *value;
    heap queue;
} working_row;

typedef struct eliminating {
    const host_csr *A;
    const schedule *s;
    const ilu_design *design;
    double shift;
    elimination *e;
    int64_t stage, shares;
    working_row *rows;
} eliminating;

void elimination_release(mopla_context *ctx, elimination *e)
{
    host_release(ctx, e->start);
    host_release(ctx, e->middle);
    host_release(ctx, e->column);
    host_release(ctx, e->value);
    *e = (elimination){0};
}

/* The pattern is A's, whose rows are sorted, so w can be the row's own room. Column i has the place of the
 * pivot, at its end. */
static void eliminate_in_pattern(const eliminating *job, int32_t *place, int32_t i, double diagonal)
{
    const host_csr A = *job->A;
    const elimination E = *job->e;
    int32_t *column = E.column + E.start[i], count = 0, middle = 0;
    double *w = E.value + E.start[i];
    for (int64_t e = A.start[i]; e < A.start[i + 1]; e++)
        if (A.column[e] != i) {
            middle += A.column[e] < i;
            w[count] = A.value[e];
            place[column[count] = A.column[e]] = count;
            count++;
        }
    w[place[i] = count] = diagonal;
    for (int32_t at = 0; at < middle; at++) {
        const int32_t k = column[at];
        const double l = w[at] /= E.pivot[k];
        for (int64_t e = E.start[k] + E.middle[k], end = E.start[k] + E.length[k]; e < end; e++)
            w[place[E.column[e]] >= 0 ? place[E.column[e]] : count + 1] -= l * E.value[e];
    }
    for (int32_t at = 0; at < count; at++)
        place[column[at]] = -1;
    place[i] = -1;
    E.middle[i] = middle;
    E.length[i] = count;
    E.pivot[i] = w[count];
}

static void add_entry(working_row *w, int32_t i, int32_t column, double value)
{
    w->place[w->column[w->count] = column] = w->count;
    w->value[w->count++] = value;
    if (column < i)
        heap_push(&w->queue, column, column);
}

/* Move the largest of w's entries in one triangle to the factors, and return how many. */
static int32_t keep_largest(const eliminating *job, working_row *w, int32_t i, int triangle, int64_t first,
                            int64_t most)
{
    const elimination E = *job->e;
    for (int32_t at = 1; at < w->count; at++) {
        const double size = fabs(w->value[at]);
        if ((w->column[at] > i) != triangle || !(size >= job->design->drop))
            continue;
        heap_push(&w->queue, size, at);
        if (w->queue.count > most)
            heap_pop(&w->queue);
    }
    const int32_t count = (int32_t)w->queue.count;
    for (int32_t k = 0; k < count; k++) {
        const int32_t at = w->queue.items[k].item;
        E.column[first + k] = w->column[at];
        E.value[first + k] = triangle == LOWER ? w->value[at] / E.pivot[w->column[at]] : w->value[at];
    }
    w->queue.count = 0;
    return count;
}

static void eliminate_with_fill(const eliminating *job, working_row *w, int64_t t, int32_t i, double diagonal)
{
    const host_csr A = *job->A;
    const elimination E = *job->e;
    const int32_t *tile_start = job->s->tile_start, *stage = job->s->stage_start + job->stage;
    const int32_t stage_begin = tile_start[stage[0]], begin = tile_start[t], end = tile_start[t + 1],
                  stage_end = tile_start[stage[1]];
    const int64_t room = E.start[i + 1] - E.start[i];
    const double drop = job->design->drop;
    add_entry(w, i, i, diagonal);
    for (int64_t e = A.start[i]; e < A.start[i + 1]; e++)
        if (A.column[e] != i)
            add_entry(w, i, A.column[e], A.value[e]);
    while (w->queue.count > 0) {
        const int32_t k = heap_pop(&w->queue).item;
        if (!(fabs(w->value[w->place[k]]) >= drop))
            continue;
        const double l = w->value[w->place[k]] / E.pivot[k];
        for (int64_t e = E.start[k] + E.middle[k], last = E.start[k] + E.length[k]; e < last; e++) {
            const int32_t j = E.column[e];
            if (w->place[j] >= 0)
                w->value[w->place[j]] -= l * E.value[e];
            else if (fabs(l * E.value[e]) >= drop / 8 && w->count < WORKING_GROWTH * room &&
                     (j < stage_begin || j >= stage_end || (j >= begin && j < end)))
                add_entry(w, i, j, -l * E.value[e]);
        }
    }
    int64_t upper = 0;
    for (int32_t at = 1; at < w->count; at++)
        upper += w->column[at] > i && fabs(w->value[at]) >= drop;
    E.pivot[i] = w->value[0];
    E.middle[i] = keep_largest(job, w, i, LOWER, E.start[i], max64(room / 2, room - upper));
    E.length[i] = E.middle[i] + keep_largest(job, w, i, UPPER, E.start[i] + E.middle[i], room - E.middle[i]);
    while (w->count > 0)
        w->place[w->column[--w->count]] = -1;
}

/* Counts the tiles that met a bad pivot. */
static void stage_task(const void *data, parallel_task *task)
{
    const eliminating *job = data;
    const schedule *s = job->s;
    working_row w = job->rows[task->begin];
    if (job->stage == 0)
        memset(w.place, -1, (size_t)job->A->rows * sizeof *w.place);
    for (int64_t t = s->stage_start[job->stage] + task->begin; t < s->stage_start[job->stage + 1];
         t += job->shares)
        for (int32_t i = s->tile_start[t]; i < s->tile_start[t + 1]; i++) {
            const double given = row_entry(job->A, i, i), sign = copysign(1, given),
                         diagonal = given + sign * job->shift;
            if (job->design->drop > 0)
                eliminate_with_fill(job, &w, t, i, diagonal);
            else
                eliminate_in_pattern(job, w.place, i, diagonal);
            const double pivot = job->design->is_definite ? sign * job->e->pivot[i] : fabs(job->e->pivot[i]);
            if (!(pivot > least_pivot && pivot < 1 / least_pivot)) {
                task->sums[0]++;
                return;
            }
        }
}

/* A row of ILU(0) also has room for its pivot, and for a sum of the updates that it drops. */
static mopla_status take_room(mopla_context *ctx, const host_csr *A, const ilu_design *design, elimination *e,
                              int64_t *widest)
{
    const int64_t n = A->rows;
    PASS(HOST_NEW(ctx, n + 1, &e->start));
    e->start[0] = *widest = 0;
    for (int64_t i = 0; i < n; i++) {
        const int64_t length = row_length(A, i),
                      room = design->drop > 0
                                 ? (int64_t)fmin(design->fill * (double)length + SPARE_ENTRIES, (double)n)
                                 : length + 2;
        e->start[i + 1] = e->start[i] + room;
        *widest = max64(*widest, room);
    }
    PASS(host_check_capacity(ctx, "the incomplete factorisation", 12 * (double)e->start[n]));
    PASS(HOST_NEW(ctx, 2 * n, &e->middle));
    PASS(HOST_NEW(ctx, e->start[n], &e->column));
    PASS(HOST_NEW(ctx, e->start[n] + n, &e->value));
    e->length = e->middle + n;
    e->pivot = e->value + e->start[n];
    for (int64_t i = 0; design->drop == 0 && i < n; i++)
        e->value[e->start[i + 1] - 1] = e->value[e->start[i + 1] - 2] = 0;
    return MOPLA_OK;
}

mopla_status eliminate(mopla_context *ctx, const host_csr *A, const schedule *s, const ilu_design *design,
                       double shift, elimination *e, bool *is_sound)
{
    mopla_status status;
    eliminating job = {A,     s, design,
                       shift, e, .shares = min64(min64(ctx->threads, MAX_TASKS), s->tile_count)};
    int64_t widest;
    double failures = 0;
    PASS(take_room(ctx, A, design, e, &widest));
    PASS(HOST_NEW(ctx, job.shares, &job.rows));
    memset(job.rows, 0, (size_t)job.shares * sizeof *job.rows);
    const int64_t most = design->drop > 0 ? min64(WORKING_GROWTH * widest, A->rows) + 1 : 0;
    status = MOPLA_OK;
    for (working_row *w = job.rows; w < job.rows + job.shares; w++) {
        TRY(HOST_NEW(ctx, A->rows + most, &w->place));
        w->column = w->place + A->rows;
        TRY(HOST_NEW(ctx, most, &w->value));
        TRY(HOST_NEW(ctx, most, &w->queue.items));
    }
    for (; job.stage < s->stage_count && failures == 0; job.stage++)
        parallel_sum(ctx, job.shares, 1, stage_task, &job, &failures, 1);
    *is_sound = failures == 0;
done:
    for (working_row *w = job.rows; w < job.rows + job.shares; w++) {
        host_release(ctx, w->place);
        host_release(ctx, w->value);
        host_release(ctx, w->queue.items);
    }
    host_release(ctx, job.rows);
    return status;
}
