/* Vector kernels. Each task copies its view and scalars into locals: a store might otherwise alias them. */
#include "accessor/value_stats.h"
#include "core/random.h"
#include "cpu/kernels.h"

/* Each kernel uses the fields that its comment in core/backend.h names. */
typedef struct vector_job {
    mopla_view view;
    double alpha, beta;
    const double *in;
    double *out, *second_out;
    uint64_t stream;
    int64_t first;
} vector_job;

void ISA_NAME(cpu_value_stats)(mopla_context *ctx, int64_t n, const double *x, value_stats *result)
{
    *result = stats_on_host(ctx, n, x);
}

MOPLA_INLINE void pack_span(mopla_format format, int planes, const vector_job job, const parallel_task *task)
{
    for (int64_t i = task->begin, end = task->end; i < end; i++)
        mopla_store(format, planes, &job.view, i, job.in[i]);
}

static void pack_task(const void *data, parallel_task *task)
{
    const vector_job *job = data;
    DISPATCH(&job->view, pack_span, *job, task);
}

void ISA_NAME(cpu_pack)(mopla_context *ctx, int64_t n, const double *x, const mopla_view *to)
{
    parallel_for(ctx, n, VECTOR_GRAIN, pack_task, &(vector_job){.view = *to, .in = x});
}

MOPLA_INLINE void unpack_span(mopla_format format, int planes, const vector_job job,
                              const parallel_task *task)
{
    int64_t i = task->begin;
    for (const int64_t end = task->end; i + LANES <= end; i += LANES)
        vec_store(job.out + i, vec_read(format, planes, &job.view, i));
    for (; i < task->end; i++)
        job.out[i] = mopla_load(format, planes, &job.view, i);
}

static void unpack_task(const void *data, parallel_task *task)
{
    const vector_job *job = data;
    DISPATCH(&job->view, unpack_span, *job, task);
}

void ISA_NAME(cpu_unpack)(mopla_context *ctx, int64_t n, const mopla_view *from, double *x)
{
    parallel_for(ctx, n, VECTOR_GRAIN, unpack_task, &(vector_job){.view = *from, .out = x});
}

static void axpby_task(const void *data, parallel_task *task)
{
    const vector_job job = *(const vector_job *)data;
    DISPATCH(&job.view, axpby_span, job.alpha, &job.view, task->begin, task->end, job.beta,
             job.out + task->begin);
}

static void axpby(mopla_context *ctx, int64_t n, double alpha, const mopla_view *x, double beta, double *y)
{
    parallel_for(ctx, n, VECTOR_GRAIN, axpby_task,
                 &(vector_job){.view = *x, .alpha = alpha, .beta = beta, .out = y});
}

static void dot_task(const void *data, parallel_task *task)
{
    const vector_job job = *(const vector_job *)data;
    DISPATCH(&job.view, task->sums[0] = dot_span, &job.view, task->begin, task->end, job.in + task->begin);
}

static void dot(mopla_context *ctx, int64_t n, const mopla_view *x, const double *y, double *result)
{
    parallel_sum(ctx, n, VECTOR_GRAIN, dot_task, &(vector_job){.view = *x, .in = y}, result, 1);
}

static void squares_task(const void *data, parallel_task *task)
{
    const vector_job *job = data;
    task->sums[0] = squares_span(job->alpha, job->in + task->begin, task->end - task->begin);
}

static void sum_squares(mopla_context *ctx, int64_t n, double scale, const double *x, double *result)
{
    parallel_sum(ctx, n, VECTOR_GRAIN, squares_task, &(vector_job){.alpha = scale, .in = x}, result, 1);
}

static void fill_task(const void *data, parallel_task *task)
{
    const vector_job job = *(const vector_job *)data;
    for (int64_t i = task->begin; i < task->end; i++)
        job.out[i] = job.alpha;
}

static void fill(mopla_context *ctx, int64_t n, double value, double *x)
{
    parallel_for(ctx, n, VECTOR_GRAIN, fill_task, &(vector_job){.alpha = value, .out = x});
}

static void invert_task(const void *data, parallel_task *task)
{
    double *x = ((const vector_job *)data)->out;
    for (int64_t i = task->begin; i < task->end; i++)
        x[i] = 1 / x[i];
}

static void invert(mopla_context *ctx, int64_t n, double *x)
{
    parallel_for(ctx, n, VECTOR_GRAIN, invert_task, &(vector_job){.out = x});
}

static void randomise_task(const void *data, parallel_task *task)
{
    const vector_job job = *(const vector_job *)data;
    for (int64_t i = task->begin; i < task->end; i++)
        job.out[i] = random_probe(job.stream, job.first + i, job.in ? job.in[i] : 1);
}

static void randomise(mopla_context *ctx, int64_t n, uint64_t stream, int64_t first, const double *weight,
                      double *x)
{
    parallel_for(ctx, n, VECTOR_GRAIN, randomise_task,
                 &(vector_job){.stream = stream, .first = first, .in = weight, .out = x});
}

typedef struct indexed_job {
    const int32_t *places;
    mopla_format format;
    const void *from;
    void *to;
    product p;
} indexed_job;

MOPLA_INLINE void gather_span(mopla_format format, const indexed_job job, const parallel_task *task)
{
    for (int64_t k = task->begin, end = task->end; k < end; k++)
        mopla_store_code(format, job.to, k, mopla_load_code(format, job.from, job.places[k]));
}

static void gather_task(const void *data, parallel_task *task)
{
    const indexed_job *job = data;
    DISPATCH_WIDTH(job->format, gather_span, *job, task);
}

static void gather(mopla_context *ctx, int64_t n, const int32_t *places, mopla_format format,
                   const void *from, void *to)
{
    parallel_for(ctx, n, VECTOR_GRAIN, gather_task, &(indexed_job){places, format, from, .to = to});
}

static void scatter_task(const void *data, parallel_task *task)
{
    const indexed_job job = *(const indexed_job *)data;
    double dot = 0;
    for (int64_t k = task->begin, end = task->end; k < end; k++)
        dot += product_add(&job.p, ((const double *)job.from)[k], job.places[k]);
    task->sums[0] = dot;
}

static void scatter(mopla_context *ctx, int64_t n, const int32_t *places, const double *terms,
                    const product *p)
{
    double dot;
    parallel_sum(ctx, n, VECTOR_GRAIN, scatter_task, &(indexed_job){places, .from = terms, .p = *p}, &dot, 1);
    if (p->dot)
        *p->dot += dot;
}

static void update_direction_task(const void *data, parallel_task *task)
{
    const vector_job *job = data;
    update_direction_entries(job->alpha, job->beta, job->in, job->out, job->second_out, task->begin,
                             task->end);
}

static void cg_update_direction(mopla_context *ctx, int64_t n, device_ratio alpha, device_ratio beta,
                                const double *z, double *p, double *x)
{
    parallel_for(
        ctx, n, VECTOR_GRAIN, update_direction_task,
        &(vector_job){
            .alpha = ratio_value(alpha), .beta = ratio_value(beta), .in = z, .out = p, .second_out = x});
}

/* Reads 16 bytes a row and the diagonal, and writes 16. No planes stands for the identity. */
MOPLA_INLINE void update_residual_span(mopla_format format, int planes, const vector_job job,
                                       parallel_task *task)
{
    const double alpha = job.alpha;
    double *r = job.out, *z = job.second_out;
    vec rz = vec_splat(0), rr = rz;
    int64_t i = task->begin;
    for (const int64_t end = task->end; i + LANES <= end; i += LANES) {
        const vec residual =
            alpha != 0 ? vec_fma(vec_splat(-alpha), vec_load(z + i), vec_load(r + i)) : vec_load(r + i);
        const vec scaled = planes ? vec_mul(vec_read(format, planes, &job.view, i), residual) : residual;
        __builtin_prefetch(bytes_on(r + i, VECTOR_AHEAD));
        __builtin_prefetch(bytes_on(z + i, VECTOR_AHEAD));
        vec_store(r + i, residual);
        vec_store(z + i, scaled);
        rz = vec_fma(residual, scaled, rz);
        rr = vec_fma(residual, residual, rr);
    }
    task->sums[0] = vec_sum(rz);
    task->sums[1] = vec_sum(rr);
    for (; i < task->end; i++) {
        r[i] -= alpha != 0 ? alpha * z[i] : 0;
        z[i] = planes ? mopla_load(format_for(format, &job.view), planes, &job.view, i) * r[i] : r[i];
        task->sums[0] += r[i] * z[i];
        task->sums[1] += r[i] * r[i];
    }
}

static void update_residual_task(const void *data, parallel_task *task)
{
    const vector_job *job = data;
    if (job->view.planes == 0)
        update_residual_span(MOPLA_FP64, 0, *job, task);
    else
        DISPATCH_COMMON(&job->view, update_residual_span, *job, task);
}

static void diagonal_cg_update_residual(mopla_context *ctx, int64_t n, const mopla_view *diagonal,
                                        const residual_update *d)
{
    vector_job job = {.alpha = ratio_value(d->alpha), .out = d->r, .second_out = d->z};
    if (diagonal)
        job.view = *diagonal;
    parallel_sum(ctx, n, VECTOR_GRAIN, update_residual_task, &job, d->sums, 2);
}

MOPLA_INLINE void scale_span(mopla_format format, int planes, const vector_job job, const parallel_task *task)
{
    int64_t i = task->begin;
    for (const int64_t end = task->end; i + LANES <= end; i += LANES)
        vec_store(job.out + i, vec_mul(vec_read(format, planes, &job.view, i), vec_load(job.in + i)));
    for (; i < task->end; i++)
        job.out[i] = mopla_load(format_for(format, &job.view), planes, &job.view, i) * job.in[i];
}

static void scale_task(const void *data, parallel_task *task)
{
    const vector_job *job = data;
    DISPATCH_COMMON(&job->view, scale_span, *job, task);
}

static void diagonal_apply(mopla_context *ctx, int64_t n, const mopla_view *diagonal, const double *r,
                           double *z)
{
    parallel_for(ctx, n, VECTOR_GRAIN, scale_task, &(vector_job){.view = *diagonal, .in = r, .out = z});
}

const vector_kernels ISA_NAME(cpu_vector) = {
    .axpby = axpby,
    .dot = dot,
    .sum_squares = sum_squares,
    .fill = fill,
    .invert = invert,
    .randomise = randomise,
    .gather = gather,
    .scatter = scatter,
    .cg_update_direction = cg_update_direction,
    .diagonal_cg_update_residual = diagonal_cg_update_residual,
    .diagonal_apply = diagonal_apply,
};
