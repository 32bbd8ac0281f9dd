/* Aggregates. A node none of whose strong neighbours is taken becomes a root, and takes them. Every other
 * node then joins the aggregate that it depends on most. Only the choice of roots is sequential, and it
 * seldom reads a whole row. */
#include "core/memory.h"
#include "core/parallel.h"
#include "solvers/precond/amg/draft.h"

enum { LEFT_OUT = -1, FREE = -2 };

/* A link is strong if its coupling is this share of the strongest at either end. The larger share copes
 * better with stretched elements and jumps. A scalar problem's finest level takes the smaller, since its next
 * level is most of the set-up. */
static const double strong_share = 0.2, finest_scalar_share = 0.1;

/* A node whose couplings add up to less than this, beside its diagonal of 1, is left to the smoother. */
static const double least_dependence = 0.25;

typedef struct aggregating {
    const draft *d;
    double *sizes;    /* the norm of each node's block of B, unless that is a single value */
    float *strongest; /* of each node's couplings to own nodes */
    int32_t *of, *joined;
    double share;
} aggregating;

/* How much A's block e ties node i to its column. A single entry that pushes them apart does not. */
MOPLA_INLINE double coupling(bool scalar, const aggregating *job, int64_t i, int64_t e)
{
    const block_csr *A = &job->d->A;
    const int64_t size = (int64_t)A->height * A->width;
    if (scalar)
        return -A->value[e] * copysign(1, job->d->B[i] * job->d->B[A->column[e]]);
    double squares = 0;
    for (int k = 0; k < size; k++)
        squares += A->value[e * size + k] * A->value[e * size + k];
    return sqrt(squares / A->height);
}

static bool is_scalar(const draft *d)
{
    return d->A.height == 1 && d->modes == 1;
}

MOPLA_INLINE double mode_size(bool scalar, const aggregating *job, int64_t node)
{
    return scalar ? fabs(job->d->B[node]) : job->sizes[node];
}

static void size_task(const void *data, parallel_task *task)
{
    const aggregating *job = data;
    const int64_t values = (int64_t)job->d->A.height * job->d->modes;
    for (int64_t node = task->begin; node < task->end; node++) {
        double squares = 0;
        for (int64_t k = node * values; k < (node + 1) * values; k++)
            squares += job->d->B[k] * job->d->B[k];
        job->sizes[node] = sqrt(squares);
    }
}

MOPLA_INLINE void measure_nodes(bool scalar, const aggregating *job, const parallel_task *task)
{
    const block_csr A = job->d->A;
    for (int64_t i = task->begin; i < task->end; i++) {
        double strongest = 0, dependence = 0;
        for (int64_t e = A.start[i], end = e + A.length[i]; e < end; e++) {
            const double any = scalar || A.column[e] != i ? coupling(scalar, job, i, e) : 0,
                         c = (any + fabs(any)) / 2;
            dependence += c * mode_size(scalar, job, A.column[e]);
            if (A.column[e] < A.rows)
                strongest = c > strongest ? c : strongest;
        }
        job->strongest[i] = (float)strongest;
        job->of[i] = dependence > least_dependence * mode_size(scalar, job, i) ? FREE : LEFT_OUT;
    }
}

static void measure_task(const void *data, parallel_task *task)
{
    if (is_scalar(((const aggregating *)data)->d))
        measure_nodes(true, data, task);
    else
        measure_nodes(false, data, task);
}

MOPLA_INLINE bool is_strong(bool scalar, const aggregating *job, int64_t i, int64_t e)
{
    const int64_t j = job->d->A.column[e];
    const double c = coupling(scalar, job, i, e);
    return c > job->share * job->strongest[i] && c > job->share * job->strongest[j];
}

MOPLA_INLINE int32_t choose_roots(bool scalar, const aggregating *job)
{
    const block_csr A = job->d->A;
    int32_t *of = job->of, count = 0;
    for (int64_t i = 0; i < A.rows; i++) {
        const int64_t end = A.start[i] + A.length[i];
        bool is_root = of[i] == FREE;
        for (int64_t e = A.start[i]; e < end && is_root; e++)
            is_root = A.column[e] >= A.rows || of[A.column[e]] < 0 || !is_strong(scalar, job, i, e);
        for (int64_t e = A.start[i]; e < end && is_root; e++)
            if (A.column[e] < A.rows && A.column[e] != i && of[A.column[e]] == FREE &&
                is_strong(scalar, job, i, e))
                of[i] = of[A.column[e]] = count;
        count += of[i] == count;
    }
    return count;
}

/* The own neighbour on which node i depends most, among those in an aggregate, and those that are free too if
 * `or_free`; or -1. */
MOPLA_INLINE int64_t best_neighbour(bool scalar, const aggregating *job, const int32_t *of, int64_t i,
                                    bool or_free)
{
    const block_csr A = job->d->A;
    double most = 0;
    int64_t best = -1;
    for (int64_t e = A.start[i], end = e + A.length[i]; e < end; e++) {
        const int64_t j = A.column[e];
        if (j >= A.rows || j == i || of[j] == LEFT_OUT || (of[j] == FREE && !or_free))
            continue;
        const double dependence = coupling(scalar, job, i, e) * mode_size(scalar, job, j);
        best = dependence > most ? j : best;
        most = dependence > most ? dependence : most;
    }
    return best;
}

static void join_task(const void *data, parallel_task *task)
{
    const aggregating *job = data;
    for (int64_t i = task->begin; i < task->end; i++) {
        const int64_t j = job->of[i] != FREE  ? -1
                          : is_scalar(job->d) ? best_neighbour(true, job, job->of, i, false)
                                              : best_neighbour(false, job, job->of, i, false);
        job->joined[i] = job->of[j < 0 ? i : j];
    }
}

/* The few nodes that touch no root's aggregate. */
static int32_t join_the_rest(const aggregating *job, int32_t count)
{
    int32_t *of = job->joined;
    for (int64_t i = 0; i < job->d->A.rows; i++)
        if (of[i] == FREE) {
            const int64_t best = best_neighbour(is_scalar(job->d), job, of, i, true), j = best < 0 ? i : best;
            of[i] = of[j] = of[j] >= 0 ? of[j] : count++;
        }
    return count;
}

mopla_status draft_aggregate(mopla_context *ctx, const draft *d, bool is_finest, aggregation *a)
{
    const int64_t nodes = d->A.rows, sized = is_scalar(d) ? 0 : space_count(&d->space);
    mopla_status status;
    aggregating job = {d, .share = is_finest && is_scalar(d) ? finest_scalar_share : strong_share};
    TRY(HOST_NEW(ctx, sized, &job.sizes));
    TRY(HOST_NEW(ctx, nodes, &job.strongest));
    TRY(HOST_NEW(ctx, nodes, &job.of));
    TRY(HOST_NEW(ctx, nodes, &job.joined));
    parallel_for(ctx, sized, 1024, size_task, &job);
    parallel_for(ctx, nodes, 512, measure_task, &job);
    const int32_t roots = is_scalar(d) ? choose_roots(true, &job) : choose_roots(false, &job);
    parallel_for(ctx, nodes, 512, join_task, &job);
    *a = (aggregation){job.joined, join_the_rest(&job, roots)};
done:
    host_release(ctx, job.sizes);
    host_release(ctx, job.strongest);
    host_release(ctx, job.of);
    return status;
}
