/* The product of a packed block matrix. A step gathers x once for each of a block's columns, and makes one
 * widening load and FMA for each of its values. */
#include "cpu/sparse/slices.h"

typedef struct block_job {
    block_slices A;
    block_product p;
} block_job;

/* Add `count` rows of each lane's blocks to `sums`, from the value `value` on. */
MOPLA_INLINE void sum_steps(mopla_format format, int count, int height, int width, column_kind columns,
                            const mopla_view *values, const uint16_t *indices, int64_t steps, int64_t value,
                            const double *x, vec sums[6])
{
    const char *codes = code_address(format_for(format, values), values->data, value);
    const int64_t column_bytes = (int64_t)height * LANES * mopla_codec_bytes(format_for(format, values));
    __asm__("" : "+r"(x)); /* or GCC adds x's two parts to each index apart, and runs out of registers */
    for (; steps > 0; steps--, indices += columns == COLUMNS_WIDE ? 2 * LANES : LANES) {
        int64_t at[LANES];
        step_offsets(columns, 1, (const char *)indices, 0, at);
#pragma GCC unroll 8
        for (int lane = 0; lane < LANES; lane++)
            at[lane] *= width;
        for (int j = 0; j < width; j++, value += (int64_t)height * LANES, codes += column_bytes) {
            const vec operand = vec_gather(x + j, at);
            for (int byte = 0;
                 format != FORMAT_AT_RUN_TIME && byte < count * LANES * mopla_codec_bytes(format); byte += 64)
                __builtin_prefetch(bytes_on(codes, STREAM_AHEAD + byte));
#pragma GCC unroll 6
            for (int i = 0; i < count; i++)
                sums[i] = vec_fma(format == FORMAT_AT_RUN_TIME
                                      ? vec_read_any(values, value + (int64_t)i * LANES)
                                      : vec_widen(format, code_address(format, codes, (int64_t)i * LANES)),
                                  operand, sums[i]);
        }
    }
}

/* `count` rows of each lane's blocks, from row `first`. */
MOPLA_INLINE void multiply_rows(mopla_format format, int count, int height, int width, const block_job *job,
                                int64_t k, int first)
{
    const block_slice s = job->A.slices[k];
    const mopla_view values = job->A.values;
    const uint16_t *indices = job->A.indices + (int64_t)s.index_start * LANES;
    const int64_t value = ((int64_t)s.first_step * height * width + first) * LANES;
    vec sums[6];
#pragma GCC unroll 6
    for (int i = 0; i < count; i++)
        sums[i] = vec_splat(0);
    if (s.base < 0)
        sum_steps(format, count, height, width, COLUMNS_WIDE, &values, indices, s.steps, value, job->p.x,
                  sums);
    else
        sum_steps(format, count, height, width, COLUMNS_NARROW, &values, indices, s.steps, value,
                  job->p.x + (int64_t)s.base * width, sums);
    double finished[6][LANES];
#pragma GCC unroll 6
    for (int i = 0; i < count; i++)
        vec_store(finished[i], vec_mul(sums[i], vec_splat(format == FORMAT_AT_RUN_TIME ? 1 : values.scale)));
    const block_product p = job->p;
    const int64_t window = k / (WINDOW_ROWS / LANES) * WINDOW_ROWS,
                  lanes = min64(LANES, job->A.rows - k * LANES);
    for (int lane = 0; lane < lanes; lane++)
        for (int i = 0; i < count; i++)
            block_product_finish(&p, finished[i][lane], (window + s.row[lane]) * height + first + i);
}

MOPLA_INLINE void multiply_block_slices(mopla_format format, const block_job *job, int64_t begin, int64_t end)
{
    const int height = job->A.height, width = job->A.width;
    for (int64_t k = begin; k < end; k++)
        if (height == 1 && width == 1)
            multiply_rows(format, 1, 1, 1, job, k, 0);
        else if (height == 3 && width == 3 && format != FORMAT_AT_RUN_TIME)
            multiply_rows(format, 3, 3, 3, job, k, 0);
        else if (height % 6 == 0)
            for (int first = 0; first < height; first += 6)
                multiply_rows(format, 6, height, width, job, k, first);
        else if (height % 3 == 0)
            for (int first = 0; first < height; first += 3)
                multiply_rows(format, 3, height, width, job, k, first);
        else
            for (int first = 0; first < height; first++)
                multiply_rows(format, 1, height, width, job, k, first);
}

static int64_t work_before(const block_slices *A, int64_t k)
{
    return (k < A->slice_count ? A->slices[k].first_step : A->step_count) * A->height * A->width +
           SLICE_WORK * k;
}

static int64_t block_slice_at(const block_slices *A, int64_t work)
{
    int64_t low = 0, high = A->slice_count;
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        if (work_before(A, middle) < work)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void block_multiply_task(const void *data, parallel_task *task)
{
    const block_job *job = data;
    const int64_t begin = block_slice_at(&job->A, task->begin), end = block_slice_at(&job->A, task->end);
    if (job->A.values.format == MOPLA_FP16)
        multiply_block_slices(MOPLA_FP16, job, begin, end);
    else if (job->A.values.format == MOPLA_FP32)
        multiply_block_slices(MOPLA_FP32, job, begin, end);
    else if (job->A.values.format == MOPLA_FP64)
        multiply_block_slices(MOPLA_FP64, job, begin, end);
    else
        multiply_block_slices(FORMAT_AT_RUN_TIME, job, begin, end);
}

void ISA_NAME(cpu_block_multiply)(mopla_context *ctx, const block_slices *A, const block_product *p)
{
    parallel_for(ctx, work_before(A, A->slice_count), 4 * (int64_t)TASK_WORK, block_multiply_task,
                 &(block_job){*A, *p});
}
