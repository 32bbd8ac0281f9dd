/* A program's own kernels on planned buffers: a Jacobi stencil, a convolution, and A'(A x).
 *
 *     planned open|closed|tune|speed|PLAN.yaml [N [DEVICE]]
 *
 * Each mode compares its results with those from FP64 buffers. `closed` and `tune` print their plan, and
 * `speed` times the stencil on the CPU against plain doubles. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "planned.h"

enum { SWEEPS = 10, MOST_N = 16384, SPAN = 512 };
enum { HEAT, OLD_HEAT, IMAGE, BLURRED, DESIGN, X, AX, Y, BUFFERS };

static const struct {
    const char *id;
    bool is_vector, is_input, is_output;
    double lowest, highest, tolerance, absolute_tolerance;
} buffers[BUFFERS] = {
    [HEAT] = {"heat", false, true, true, 0, 120, NAN, 0.01},
    [OLD_HEAT] = {"heat", false, false, false, 0, 120, NAN, 0.01},
    [IMAGE] = {"image", false, true, false, 0.01, 1000, 5e-4, NAN},
    [BLURRED] = {"blurred", false, false, true, 0.01, 1000, 5e-4, NAN},
    [DESIGN] = {"A", false, true, false, 0, 1, NAN, 1e-4},
    [X] = {"x", true, true, false, 0, 1, 5e-4, NAN},
    [AX] = {"Ax", true, false, false, 0, 1, 5e-4, NAN},
    [Y] = {"y", true, false, true, 0, 1, 5e-4, NAN},
};

/* The CPU's kernels go through spans of doubles that stay in the cache. */

#if defined(__x86_64__) && !defined(__clang__)
#define VECTORISED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define VECTORISED
#endif

/* With a constant format the values are widened in registers. The scale is a power of two, and can wait. */
MOPLA_INLINE void relax_span(mopla_format format, mopla_buffer_view from, int64_t n, int64_t first,
                             int64_t count, double *restrict out)
{
    for (int64_t k = first; k < first + count; k++)
        out[k - first] =
            (mopla_get_unscaled(format, &from, k - n) + mopla_get_unscaled(format, &from, k + n) +
             mopla_get_unscaled(format, &from, k - 1) + mopla_get_unscaled(format, &from, k + 1)) *
                (from.scale / 4) +
            HEAT_SOURCE;
}

VECTORISED static void relax_row(const operands *o, int64_t i, double *room)
{
    for (int64_t first = i * o->n, end = first + o->n; first < end; first += SPAN) {
        const int64_t count = end - first < SPAN ? end - first : SPAN;
#define RELAX_AS(format) relax_span(format, o->from, o->n, first, count, room)
        MOPLA_SWITCH(o->from.format, RELAX_AS);
        room[0] = first == i * o->n ? mopla_get(&o->from, first) : room[0];
        room[count - 1] = first + count == end ? mopla_get(&o->from, end - 1) : room[count - 1];
        mopla_put_span(&o->to, first, count, room);
    }
}

static void relax_rows(const operands *o, int64_t first, int64_t end, double *room)
{
    for (int64_t i = first; i < end; i++)
        relax_row(o, i, room);
}

/* Rows take turns in the three places after the first of `room`. */
MOPLA_INLINE const double *ring_row(const operands *o, int64_t i, double *room)
{
    return mopla_get_span(&o->from, i * o->n, o->n, room + (1 + i % 3) * o->n);
}

VECTORISED static void blur_rows(const operands *o, int64_t first, int64_t end, double *room)
{
    const int64_t n = o->n;
    if (first >= end)
        return;
    const double *row = ring_row(o, first - 1, room), *down = ring_row(o, first, room);
    for (int64_t i = first; i < end; i++) {
        const double *up = row;
        row = down;
        down = ring_row(o, i + 1, room);
        for (int64_t j = 1; j < n - 1; j++)
            room[j] = (up[j - 1] + up[j + 1] + down[j - 1] + down[j + 1] +
                       2 * (up[j] + down[j] + row[j - 1] + row[j + 1]) + 4 * row[j]) /
                      16;
        room[0] = row[0];
        room[n - 1] = row[n - 1];
        mopla_put_span(&o->to, i * n, n, room);
    }
}

/* The first and last rows are copied. */
static void filter_rows(kernel which, const operands *o, int64_t first, int64_t end, double *room)
{
    const int64_t n = o->n, top = first > 0 ? first : 1, bottom = end < n ? end : n - 1;
    for (int64_t i = 0; i < n; i += n - 1)
        if (i >= first && i < end)
            mopla_put_span(&o->to, i * n, n, mopla_get_span(&o->from, i * n, n, room));
    if (top < bottom)
        (which == RELAX ? relax_rows : blur_rows)(o, top, bottom, room);
}

VECTORISED static void multiply_rows(const operands *o, int64_t first, int64_t end, double *room)
{
    double *sums = memset(room + o->n, 0, (size_t)o->n * sizeof *sums);
    for (int64_t j = 0; j < o->n; j++) {
        const double x = mopla_get(&o->from, j) / (double)o->n;
        const double *column = mopla_get_span(&o->A, j * o->n + first, end - first, room);
        for (int64_t i = 0; i < end - first; i++)
            sums[i] += column[i] * x;
    }
    mopla_put_span(&o->to, first, end - first, sums);
}

VECTORISED static void multiply_columns(const operands *o, int64_t first, int64_t end, double *room)
{
    const double *x = mopla_get_span(&o->from, 0, o->n, room + o->n);
    for (int64_t j = first; j < end; j++) {
        const double *column = mopla_get_span(&o->A, j * o->n, o->n, room);
        double sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int64_t i = 0; i < o->n; i++)
            sum += column[i] * x[i];
        mopla_put(&o->to, j, sum / (double)o->n);
    }
}

static void run_on_cpu(kernel which, const operands *o)
{
#pragma omp parallel
    {
        _Alignas(64) double room[4 * MOST_N];
        const int64_t first = o->n * omp_get_thread_num() / omp_get_num_threads(),
                      end = o->n * (omp_get_thread_num() + 1) / omp_get_num_threads();
        if (which == RELAX || which == BLUR)
            filter_rows(which, o, first, end, room);
        else
            (which == MULTIPLY ? multiply_rows : multiply_columns)(o, first, end, room);
    }
}

/* The program, which is the same in every mode. */

typedef struct program {
    mopla_context *ctx;
    int64_t n;
    mopla_buffer *buffer[BUFFERS];
    mopla_buffer_view view[BUFFERS];
    double *values, *reference[BUFFERS];
    /* Of the last run. */
    double seconds, error;
    int64_t bytes, bytes_moved;
} program;

static int64_t length_of(const program *p, int k)
{
    return buffers[k].is_vector ? p->n : p->n * p->n;
}

static mopla_status load_inputs(program *p)
{
    for (int k = 0; k < BUFFERS; k++) {
        p->view[k] = (mopla_buffer_view)MOPLA_BUFFER_VIEW_INIT;
        CHECKED(mopla_buffer_create(p->ctx, buffers[k].id, length_of(p, k), &p->buffer[k]));
        CHECKED(mopla_buffer_get_view(p->buffer[k], MOPLA_SIDE_DEVICE, &p->view[k]));
        for (int64_t i = 0; buffers[k].is_input && i < length_of(p, k); i++) {
            const double noise = (double)((uint32_t)i * 2654435761u) / 4294967296.0;
            p->values[i] = k == HEAT    ? 20 + 80 * noise
                           : k == IMAGE ? 0.02 + 900 * noise * noise * noise
                                        : noise;
        }
        if (k == HEAT) /* a hot spot, which the source heats further */
            for (int64_t i = 0; i < length_of(p, k) / 2; i++)
                p->values[i] = 100;
        if (buffers[k].is_input)
            CHECKED(mopla_buffer_pack(p->buffer[k], p->values));
        else if (buffers[k].is_output) /* so that taking the host's side is not timed */
            CHECKED(mopla_buffer_get_view(p->buffer[k], MOPLA_SIDE_HOST, NULL));
    }
    return MOPLA_OK;
}

static mopla_status launch(const program *p, kernel which, int from, int to)
{
    const operands o = {p->view[from], p->view[to], p->view[DESIGN], p->n};
#ifdef WITH_GPU
    if (mopla_context_gpu(p->ctx) >= 0)
        return launch_on_gpu(which, o) ? MOPLA_OK : MOPLA_DEVICE_ERROR;
#endif
    run_on_cpu(which, &o);
    return MOPLA_OK;
}

static mopla_status relax(const program *p)
{
    for (int sweep = 0; sweep < SWEEPS; sweep++)
        CHECKED(sweep % 2 ? launch(p, RELAX, OLD_HEAT, HEAT) : launch(p, RELAX, HEAT, OLD_HEAT));
    return MOPLA_OK;
}

static mopla_status compute(program *p)
{
    const double start = omp_get_wtime();
    for (int k = 0; k < BUFFERS; k++)
        CHECKED(buffers[k].is_input ? mopla_buffer_upload(p->buffer[k]) : MOPLA_OK);
    CHECKED(relax(p));
    CHECKED(launch(p, BLUR, IMAGE, BLURRED));
    CHECKED(launch(p, MULTIPLY, X, AX));
    CHECKED(launch(p, MULTIPLY_TRANSPOSED, AX, Y));
    for (int k = 0; k < BUFFERS; k++)
        CHECKED(buffers[k].is_output ? mopla_buffer_download(p->buffer[k]) : MOPLA_OK);
    p->seconds = omp_get_wtime() - start;
    return MOPLA_OK;
}

/* The error is the largest of the three results' mean relative errors. */
static mopla_status compare(program *p, bool is_reference)
{
    p->error = 0;
    p->bytes = p->bytes_moved = 0;
    for (int k = 0; k < BUFFERS; k++) {
        p->bytes += mopla_buffer_bytes(p->buffer[k]);
        p->bytes_moved += mopla_buffer_bytes_moved(p->buffer[k]);
        if (!buffers[k].is_output)
            continue;
        CHECKED(mopla_buffer_unpack(p->buffer[k], is_reference ? p->reference[k] : p->values));
        double sum = 0;
        for (int64_t i = 0; !is_reference && i < length_of(p, k); i++)
            sum += fabs(p->values[i] / p->reference[k][i] - 1);
        p->error = fmax(p->error, sum / (double)length_of(p, k));
    }
    return MOPLA_OK;
}

static void drop_buffers(program *p)
{
    for (int k = 0; k < BUFFERS; k++) {
        mopla_buffer_destroy(p->buffer[k]);
        p->buffer[k] = NULL;
    }
}

static mopla_status run(program *p, bool is_reference)
{
    mopla_status status = load_inputs(p);
    status = status == MOPLA_OK ? compute(p) : status;
    status = status == MOPLA_OK ? compare(p, is_reference) : status;
    drop_buffers(p);
    return status;
}

/* The modes. */

static mopla_status declare(mopla_context *ctx, bool with_ranges)
{
    for (int k = 0; k < BUFFERS; k++) {
        mopla_plan_entry entry = MOPLA_PLAN_ENTRY_INIT;
        entry.lowest = with_ranges ? buffers[k].lowest : NAN;
        entry.highest = with_ranges ? buffers[k].highest : NAN;
        entry.tolerance = buffers[k].tolerance;
        entry.absolute_tolerance = buffers[k].absolute_tolerance;
        CHECKED(mopla_plan_declare(ctx, buffers[k].id, &entry));
    }
    return MOPLA_OK;
}

static mopla_status close_the_loop(program *p)
{
    mopla_plan_info heat = MOPLA_PLAN_INFO_INIT;
    CHECKED(declare(p->ctx, false));
    CHECKED(mopla_plan_begin_recording(p->ctx));
    CHECKED(run(p, false));
    CHECKED(mopla_plan_end_recording(p->ctx, 0.1));
    CHECKED(mopla_plan_describe(p->ctx, "heat", &heat));
    printf("# heat was %.1f to %.1f on the host, and %.1f to %.1f on the device\n",
           heat.recorded_lowest[MOPLA_SIDE_HOST], heat.recorded_highest[MOPLA_SIDE_HOST],
           heat.recorded_lowest[MOPLA_SIDE_DEVICE], heat.recorded_highest[MOPLA_SIDE_DEVICE]);
    return MOPLA_OK;
}

static mopla_status run_trial(void *user, mopla_trial *trial)
{
    program *p = user;
    const mopla_status status = run(p, trial->is_reference);
    trial->error = p->error;
    trial->seconds = p->seconds;
    return status;
}

static mopla_status make_plan(program *p, const char *mode)
{
    mopla_tune_options options = MOPLA_TUNE_OPTIONS_INIT;
    options.max_error = 1e-3;
    if (strcmp(mode, "closed") == 0) {
        CHECKED(close_the_loop(p));
    } else if (strcmp(mode, "tune") == 0) {
        CHECKED(mopla_tune(p->ctx, run_trial, p, &options, NULL));
    } else {
        CHECKED(declare(p->ctx, true));
        return strcmp(mode, "open") == 0 ? MOPLA_OK : mopla_plan_read(p->ctx, mode);
    }
    fflush(stdout);
    return mopla_plan_write(p->ctx, "-");
}

static mopla_status compare_with_fp64(program *p, const char *mode)
{
    CHECKED(run(p, true)); /* the plan is still empty */
    const program wide = *p;
    CHECKED(make_plan(p, mode));
    CHECKED(run(p, false));
    if (*mopla_plan_remark(p->ctx))
        fprintf(stderr, "warning: %s\n", mopla_plan_remark(p->ctx));
    printf("# %.2f of FP64's memory, at %.2f times its speed\n", (double)p->bytes / (double)wide.bytes,
           wide.seconds / p->seconds);
    if (wide.bytes_moved > 0)
        printf("# %.2f of FP64's transfers\n", (double)p->bytes_moved / (double)wide.bytes_moved);
    printf("# the mean relative error is %.1e, which is %s 0.1%%\n", p->error,
           p->error < 1e-3 ? "below" : "not below");
    return MOPLA_OK;
}

VECTORISED static void relax_plain_row(int64_t n, int64_t i, const double *from, double *restrict to)
{
    from += i * n;
    to += i * n;
    if (i == 0 || i == n - 1) {
        memcpy(to, from, (size_t)n * sizeof *to);
        return;
    }
    for (int64_t j = 0; j < n; j++)
        to[j] = (from[j - n] + from[j + n] + from[j - 1] + from[j + 1]) / 4 + HEAT_SOURCE;
    to[0] = from[0];
    to[n - 1] = from[n - 1];
}

static mopla_status time_stencil(program *p)
{
    double *grids[2] = {NULL, NULL};
    CHECKED(declare(p->ctx, true));
    mopla_status status = load_inputs(p);
    for (int k = 0; k < 2 && status == MOPLA_OK; k++)
        status = mopla_vector_create(p->ctx, p->n * p->n, &grids[k]);
    status = status == MOPLA_OK ? mopla_buffer_unpack(p->buffer[HEAT], grids[0]) : status;
    for (int turn = 0; turn < 5 && status == MOPLA_OK; turn++) {
        const double start = omp_get_wtime();
        for (int sweep = 0; sweep < SWEEPS; sweep++)
#pragma omp parallel for schedule(static)
            for (int64_t i = 0; i < p->n; i++)
                relax_plain_row(p->n, i, grids[sweep % 2], grids[1 - sweep % 2]);
        const double middle = omp_get_wtime();
        status = relax(p);
        const double end = omp_get_wtime();
        printf("a sweep takes %.1f ms on plain doubles and %.1f ms in %s: %.2f times as fast\n",
               1e3 * (middle - start) / SWEEPS, 1e3 * (end - middle) / SWEEPS,
               mopla_format_name(p->view[HEAT].format), (middle - start) / (end - middle));
    }
    mopla_vector_destroy(p->ctx, grids[0]);
    mopla_vector_destroy(p->ctx, grids[1]);
    drop_buffers(p);
    return status == MOPLA_OK ? mopla_plan_check(p->ctx) : status;
}

int main(int argc, char **argv)
{
    program p = {.n = argc > 2 ? strtol(argv[2], NULL, 10) : 4096};
    mopla_context_options options = MOPLA_CONTEXT_OPTIONS_INIT;
    bool lacks_device = argc > 3 && strcmp(argv[3], "cpu") != 0;
#ifdef WITH_GPU
    options.device = argc > 3 ? argv[3] : NULL;
    lacks_device &= argc > 3 && strcmp(argv[1], "speed") == 0;
#endif
    if (argc < 2 || p.n < 3 || p.n > MOST_N || lacks_device) {
        fprintf(stderr,
                "usage: planned open|closed|tune|speed|PLAN.yaml [N, from 3 to %d [cpu|cuda]]\n"
                "cuda needs a build with planned_gpu.cu, and is not for speed.\n",
                MOST_N);
        return EXIT_FAILURE;
    }
    if (!(p.values = malloc((size_t)(3 * p.n * p.n + p.n) * sizeof *p.values)))
        return EXIT_FAILURE;
    p.reference[HEAT] = p.values + p.n * p.n;
    p.reference[BLURRED] = p.values + 2 * p.n * p.n;
    p.reference[Y] = p.values + 3 * p.n * p.n;
    mopla_status status = mopla_context_create(&options, &p.ctx);
    if (status == MOPLA_OK)
        status = strcmp(argv[1], "speed") == 0 ? time_stencil(&p) : compare_with_fp64(&p, argv[1]);
    if (status != MOPLA_OK)
        fprintf(stderr, "%s: %s\n", mopla_status_name(status), mopla_context_message(p.ctx));
    mopla_context_destroy(p.ctx);
    free(p.values);
    return status != MOPLA_OK;
}
