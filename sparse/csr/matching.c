/* The matching that maximises the product of the diagonal's magnitudes (Olschowka and Neumaier 1996; Duff and
 * Koster 2001). With costs c_ij = -log |a_ij| it is an assignment problem, which is solved by shortest
 * augmenting paths. Its duals keep c_ij - u_i - v_j >= 0, with equality on the matching, so exp(u) and exp(v)
 * scale no entry above 1. */
#include "sparse/csr/matching.h"

#include "core/heap.h"
#include "core/memory.h"
#include "core/parallel.h"
#include "sparse/csr/algebra.h"

/* Beside a unit diagonal, a larger entry calls for a matching. */
static const double most_entry = 4;

/* Beside entries of at most 1. */
static const double tiny_entry = 1e-3;

typedef struct assignment {
    const host_csr *A;
    double *cost, *u, *v;
    int32_t *row_of, *column_of; /* or -1 */
    /* One search: each column's distance, the row from which it was reached, and the columns that it has met.
     */
    double *distance;
    int32_t *from, *met;
    int64_t met_count;
    heap queue;
} assignment;

static double slack(const assignment *a, int64_t row, int64_t e)
{
    return fmax(a->cost[e] - a->u[row] - a->v[a->A->column[e]], 0);
}

/* Feasible duals, and the matches that cost nothing under them, with the diagonal first. */
static void start(assignment *a)
{
    const host_csr A = *a->A;
    for (int64_t j = 0; j < A.rows; j++) {
        a->v[j] = a->distance[j] = INFINITY;
        a->row_of[j] = a->column_of[j] = -1;
    }
    for (int64_t i = 0; i < A.rows; i++) {
        a->u[i] = INFINITY;
        for (int64_t e = A.start[i]; e < A.start[i + 1]; e++)
            a->u[i] = fmin(a->u[i], a->cost[e] = -log(fabs(A.value[e])));
        a->u[i] = isinf(a->u[i]) ? 0 : a->u[i];
        for (int64_t e = A.start[i]; e < A.start[i + 1]; e++)
            a->v[A.column[e]] = fmin(a->v[A.column[e]], a->cost[e] - a->u[i]);
    }
    for (int64_t j = 0; j < A.rows; j++)
        a->v[j] = isinf(a->v[j]) ? 0 : a->v[j];
    for (int anywhere = 0; anywhere < 2; anywhere++)
        for (int32_t i = 0; i < A.rows; i++)
            for (int64_t e = A.start[i]; e < A.start[i + 1] && a->column_of[i] < 0; e++)
                if ((anywhere || A.column[e] == i) && a->row_of[A.column[e]] < 0 && slack(a, i, e) == 0)
                    a->row_of[a->column_of[i] = A.column[e]] = i;
}

/* Dijkstra's method, from a row with no match. Returns the nearest free column, or -1. */
static int32_t search(assignment *a, int32_t row)
{
    const host_csr A = *a->A;
    int32_t nearest = -1;
    a->met_count = a->queue.count = 0;
    for (heap_item next = {0, -1};; row = a->row_of[next.item]) {
        for (int64_t e = A.start[row]; e < A.start[row + 1]; e++) {
            const int32_t j = A.column[e];
            const double distance = next.key + slack(a, row, e);
            if (!(distance < a->distance[j]) || (nearest >= 0 && distance >= a->distance[nearest]))
                continue;
            if (isinf(a->distance[j]))
                a->met[a->met_count++] = j;
            a->distance[j] = distance;
            a->from[j] = row;
            if (a->row_of[j] < 0)
                nearest = j;
            else
                heap_push(&a->queue, distance, j);
        }
        do {
            if (a->queue.count == 0 || (nearest >= 0 && a->queue.items->key >= a->distance[nearest]))
                return nearest;
            next = heap_pop(&a->queue);
        } while (next.key > a->distance[next.item]);
    }
}

/* The columns that a failed search has met lead to no free one, so they keep a distance that no later search
 * can better. */
static void augment(assignment *a, int32_t row)
{
    const int32_t end = search(a, row);
    const double length = end < 0 ? 0 : a->distance[end];
    a->u[row] += length;
    for (int64_t k = 0; k < a->met_count; k++) {
        const int32_t j = a->met[k];
        if (a->distance[j] < length && a->row_of[j] >= 0) {
            a->v[j] -= length - a->distance[j];
            a->u[a->row_of[j]] += length - a->distance[j];
        }
        a->distance[j] = end < 0 ? -1 : INFINITY;
    }
    for (int32_t j = end, before; j >= 0; j = before) {
        before = a->column_of[a->from[j]];
        a->column_of[a->row_of[j] = a->from[j]] = j;
    }
}

static double scale_of(double logarithm)
{
    return exp(fmax(-700, fmin(logarithm, 700)));
}

static bool is_diagonal_tiny(const assignment *a)
{
    int64_t tiny = 0;
    for (int64_t i = 0; i < a->A->rows; i++)
        tiny += !(log(fabs(row_entry(a->A, i, i))) + a->u[i] + a->v[i] > log(tiny_entry));
    return 100 * tiny > a->A->rows;
}

static mopla_status assign(mopla_context *ctx, exchange when, const host_csr *A, matching *m)
{
    const int64_t n = A->rows;
    mopla_status status;
    assignment a = {A, .v = m->right, .row_of = m->row_of};
    TRY(HOST_NEW(ctx, rows_entries(A) + 2 * n, &a.cost));
    a.u = a.cost + rows_entries(A);
    a.distance = a.u + n;
    TRY(HOST_NEW(ctx, 3 * n, &a.column_of));
    a.from = a.column_of + n;
    a.met = a.from + n;
    TRY(HOST_NEW(ctx, rows_entries(A), &a.queue.items));
    start(&a);
    for (int32_t i = 0; i < n; i++)
        if (a.column_of[i] < 0)
            augment(&a, i);
    const bool stays = when == EXCHANGE_IF_TINY && !is_diagonal_tiny(&a);
    for (int32_t j = 0, spare = 0; j < n; j++) {
        a.row_of[j] = stays ? j : a.row_of[j];
        for (; a.row_of[j] < 0; spare++)
            a.row_of[j] = a.column_of[spare] < 0 ? spare : -1;
        m->is_identity &= a.row_of[j] == j;
        m->left[j] = scale_of(a.u[a.row_of[j]]);
        m->right[j] = scale_of(a.v[j]);
    }
done:
    host_release(ctx, a.cost);
    host_release(ctx, a.column_of);
    host_release(ctx, a.queue.items);
    return status;
}

typedef struct scaling {
    const host_csr *A;
    const matching *m;
} scaling;

static void diagonal_task(const void *data, parallel_task *task)
{
    const scaling *job = data;
    for (int64_t i = task->begin; i < task->end; i++) {
        const double diagonal = fabs(row_entry(job->A, i, i));
        job->m->row_of[i] = (int32_t)i;
        job->m->left[i] = job->m->right[i] = diagonal > 0 ? 1 / sqrt(diagonal) : 1;
        task->sums[0] += diagonal == 0;
    }
}

static int64_t find_weak_row(const void *data, int64_t begin, int64_t end)
{
    const host_csr A = *((const scaling *)data)->A;
    const double *scale = ((const scaling *)data)->m->right;
    for (int64_t i = begin; i < end; i++)
        for (int64_t e = A.start[i]; e < A.start[i + 1]; e++)
            if (fabs(scale[i] * A.value[e] * scale[A.column[e]]) > most_entry)
                return i;
    return -1;
}

static void scale_task(const void *data, parallel_task *task)
{
    const host_csr A = *((const scaling *)data)->A;
    const matching m = *((const scaling *)data)->m;
    for (int64_t i = task->begin; i < task->end; i++)
        for (int64_t e = A.start[i]; e < A.start[i + 1]; e++)
            A.value[e] = m.left[i] * A.value[e] * m.right[A.column[e]];
}

mopla_status csr_match(mopla_context *ctx, exchange when, host_csr *A, matching *m)
{
    const scaling job = {A, m};
    double zeros;
    *m = (matching){.is_identity = true};
    PASS(HOST_NEW(ctx, A->rows, &m->row_of));
    PASS(HOST_NEW(ctx, 2 * A->rows, &m->left));
    m->right = m->left + A->rows;
    parallel_sum(ctx, A->rows, 4096, diagonal_task, &job, &zeros, 1);
    if (when != EXCHANGE_NEVER && (zeros > 0 || parallel_find(ctx, A->rows, 4096, find_weak_row, &job) >= 0))
        PASS(assign(ctx, when, A, m));
    if (!m->is_identity) {
        host_csr given = *A;
        const mopla_status status = csr_permute(ctx, &given, m->row_of, NULL, A);
        rows_release(ctx, &given);
        PASS(status);
    }
    parallel_for(ctx, A->rows, 4096, scale_task, &job);
    return MOPLA_OK;
}

void matching_release(mopla_context *ctx, matching *m)
{
    host_release(ctx, m->row_of);
    host_release(ctx, m->left);
    *m = (matching){0};
}
