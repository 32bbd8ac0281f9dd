/* z = M r for block-Jacobi, a block to each SIMD lane. */
#include "cpu/kernels.h"
#include "solvers/precond/block_jacobi/packed_blocks.h"

typedef struct apply_job {
    const packed_blocks *M;
    const double *r;
    double *z;
    double *updated_r; /* r again, if r -= alpha z comes first; or NULL */
    double alpha;
} apply_job;

/* Lanes past b->lanes read their neighbours' codes. Lane 0 is written last, over what they make of them. */
MOPLA_INLINE void apply_batch(mopla_format format, int size, const block_batch *b, const char *data,
                              const double *r, double *z)
{
    const int64_t lanes = b->lanes;
    mopla_view entries = view_packed((mopla_format)b->format, 0, 1);
    entries.data = (char *)data + batch_scale_bytes(b);
    int64_t first_row[LANES];
    for (int lane = 0; lane < LANES; lane++)
        first_row[lane] = b->first_row[lane];
    vec scaled[MOPLA_MAX_JACOBI_BLOCK];
    for (int j = 0; j < size; j++)
        scaled[j] = vec_mul(vec_gather(r + j, first_row),
                            vec_widen(MOPLA_SEG16, code_address(MOPLA_SEG16, data, j * lanes)));
    for (int i = 0; i < size; i++) {
        const int64_t row = (int64_t)i * size;
        vec even = vec_splat(0), odd = even;
        int j = 0;
        for (; j + 1 < size; j += 2) {
            even = vec_fma(vec_read(format, 1, &entries, (row + j) * lanes), scaled[j], even);
            odd = vec_fma(vec_read(format, 1, &entries, (row + j + 1) * lanes), scaled[j + 1], odd);
        }
        if (j < size)
            even = vec_fma(vec_read(format, 1, &entries, (row + j) * lanes), scaled[j], even);
        const vec right = vec_widen(MOPLA_SEG16, code_address(MOPLA_SEG16, data, (size + i) * lanes));
        vec_scatter(z + i, first_row, vec_mul(vec_add(even, odd), right));
    }
}

/* Small fp16 blocks are the common ones, and have little work to hide a loop's overhead behind. */
MOPLA_INLINE void apply_by_size(mopla_format format, int planes, const block_batch *b, const char *data,
                                const double *r, double *z)
{
    (void)planes;
    if (format != MOPLA_FP16 || b->size > 3)
        apply_batch(format, b->size, b, data, r, z);
    else if (b->size == 1)
        apply_batch(format, 1, b, data, r, z);
    else if (b->size == 2)
        apply_batch(format, 2, b, data, r, z);
    else
        apply_batch(format, 3, b, data, r, z);
}

static void apply_task(const void *data, parallel_task *task)
{
    const apply_job job = *(const apply_job *)data;
    const mopla_view r = view_of_doubles(job.r), z = view_of_doubles(job.z);
    for (const row_range *range = job.M->ranges + task->begin; range < job.M->ranges + task->end; range++) {
        const int64_t first = range[0].first_row, end = range[1].first_row;
        if (job.alpha != 0)
            axpby_span(MOPLA_FP64, 1, -job.alpha, &z, first, end, 1, job.updated_r + first);
        for (const block_batch *b = job.M->batches + range[0].first_batch;
             b < job.M->batches + range[1].first_batch; b++) {
            const mopla_view entries = view_packed((mopla_format)b->format, 0, 1);
            DISPATCH_COMMON(&entries, apply_by_size, b, job.M->data + b->offset, job.r, job.z);
        }
        if (job.updated_r) {
            task->sums[0] += dot_span(MOPLA_FP64, 1, &r, first, end, job.z + first);
            task->sums[1] += dot_span(MOPLA_FP64, 1, &r, first, end, job.r + first);
        }
    }
}

void ISA_NAME(cpu_blocks_cg_update_residual)(mopla_context *ctx, const packed_blocks *M,
                                             const residual_update *d)
{
    parallel_sum(ctx, M->range_count, 1, apply_task, &(apply_job){M, d->r, d->z, d->r, ratio_value(d->alpha)},
                 d->sums, 2);
}

void ISA_NAME(cpu_blocks_apply)(mopla_context *ctx, const packed_blocks *M, const double *r, double *z)
{
    parallel_for(ctx, M->range_count, 1, apply_task, &(apply_job){M, r, z, NULL, 0});
}
