/* Scaling a level to identity blocks on its diagonal. */
#include "core/memory.h"
#include "core/parallel.h"
#include "solvers/precond/amg/draft.h"

/* Relative to its diagonal entry, a pivot within this of zero is rounding. */
static const double lost_pivot = 1e-12;

typedef struct factoring {
    int size;
    double floor;
    double *L, *W;
} factoring;

/* A block that is not symmetric is taken as its symmetric part. False if it has a negative pivot. */
MOPLA_INLINE bool factor_block(int n, double floor, double *L, double *W)
{
    bool definite = true;
    for (int k = 0; k < n; k++) {
        const double rounding = lost_pivot * fabs(L[k * n + k]);
        double pivot = L[k * n + k];
        for (int j = 0; j < k; j++)
            pivot -= L[k * n + j] * L[k * n + j];
        definite &= pivot >= -rounding;
        const double inverse = pivot > floor && pivot > rounding ? 1 / sqrt(pivot) : 0;
        L[k * n + k] = pivot * inverse;
        for (int i = k + 1; i < n; i++) {
            double sum = (L[i * n + k] + L[k * n + i]) / 2;
            for (int j = 0; j < k; j++)
                sum -= L[i * n + j] * L[k * n + j];
            L[i * n + k] = sum * inverse;
            L[k * n + i] = 0;
        }
        for (int j = 0; j < n; j++) {
            double sum = j == k;
            for (int i = j; i < k; i++)
                sum -= L[k * n + i] * W[i * n + j];
            W[k * n + j] = sum * inverse;
        }
    }
    return definite;
}

static int64_t factor_range(const void *data, int64_t begin, int64_t end)
{
    const factoring job = *(const factoring *)data;
    int64_t first = -1;
    for (int64_t k = begin, size = (int64_t)job.size * job.size; k < end; k++)
        if (!(job.size == 1 ? factor_block(1, job.floor, job.L + k, job.W + k)
                            : factor_block(job.size, job.floor, job.L + k * size, job.W + k * size)) &&
            first < 0)
            first = k;
    return first;
}

int64_t factor_blocks(const mopla_context *ctx, int64_t count, int size, double floor, double *L, double *W)
{
    return parallel_find(ctx, count, 1024, factor_range, &(factoring){size, floor, L, W});
}

typedef struct scaling {
    const draft *d;
    double *L, *B;
} scaling;

static bool has_entries_in(const block_csr *A, int64_t node, int i)
{
    for (int64_t e = A->start[node]; e < A->start[node] + A->length[node]; e++)
        for (int j = 0; j < A->width; j++)
            if (A->value[(e * A->height + i) * A->width + j] != 0)
                return true;
    return false;
}

/* Returns the first node that has a zero on the diagonal of a row with entries. */
static int64_t copy_diagonal(const void *data, int64_t begin, int64_t end)
{
    const scaling *job = data;
    const block_csr A = job->d->A;
    const int64_t size = (int64_t)A.height * A.height;
    int64_t first = -1;
    memset(job->L + begin * size, 0, (size_t)((end - begin) * size) * sizeof *job->L);
    for (int64_t node = begin; node < end; node++) {
        double *block = job->L + node * size;
        for (int64_t e = A.start[node], last = e + A.length[node]; e < last; e++)
            for (int k = 0; A.column[e] == node && k < size; k++)
                block[k] += A.value[e * size + k];
        for (int i = 0; i < A.height && first < 0; i++)
            first = block[i * A.height + i] == 0 && has_entries_in(&A, node, i) ? node : -1;
    }
    return first;
}

/* An empty row passes its value on, as in block-Jacobi. A cycle that dropped it would hide that part of the
 * residual from a solver which tests the preconditioned norm. */
static void pass_empty_rows(const block_csr *A, double *W)
{
    const int n = A->height;
    for (int64_t node = 0; node < A->rows; node++)
        for (int i = 0; i < n; i++)
            if (W[(node * n + i) * n + i] == 0 && !has_entries_in(A, node, i))
                W[(node * n + i) * n + i] = 1;
}

/* B = L' B. */
static void scale_modes(const void *data, parallel_task *task)
{
    const scaling *job = data;
    const int64_t n = job->d->A.height, modes = job->d->modes;
    for (int64_t node = task->begin; node < task->end; node++)
        for (int i = 0; i < n; i++)
            for (int mode = 0; mode < modes; mode++) {
                double sum = 0;
                for (int k = i; k < n; k++)
                    sum += job->L[(node * n + k) * n + i] * job->d->B[(node * n + k) * modes + mode];
                job->B[(node * n + i) * modes + mode] = sum;
            }
}

mopla_status draft_scale(mopla_context *ctx, draft *d, double floor, double **W, int64_t *faulty)
{
    const int size = d->A.height;
    const int64_t own = d->A.rows, all = space_count(&d->space);
    mopla_status status;
    scaling job = {d, NULL, NULL};
    TRY(context_agree(ctx, HOST_NEW(ctx, own * size * size, &job.L)));
    TRY(context_agree(ctx, HOST_NEW(ctx, all * size * size, W)));
    TRY(context_agree(ctx, HOST_NEW(ctx, all * size * d->modes, &job.B)));
    const int64_t hollow = parallel_find(ctx, own, 1024, copy_diagonal, &job),
                  negative = factor_blocks(ctx, own, size, floor, job.L, *W);
    *faulty = hollow >= 0 ? hollow : negative;
    if (floor == 0)
        pass_empty_rows(&d->A, *W);
    parallel_for(ctx, own, 1024, scale_modes, &job);
    TRY(space_fill_ghosts(ctx, &d->space, size * size, *W));
    TRY(space_fill_ghosts(ctx, &d->space, size * d->modes, job.B));
    blocks_scale(ctx, *W, *W, &d->A);
    double *unscaled = d->B;
    d->B = job.B;
    job.B = unscaled;
done:
    host_release(ctx, job.L);
    host_release(ctx, job.B);
    return status;
}
