/* The tile kernels that read and write entries themselves. Each runs on its task's one thread. */
#include "cpu/dense/host.h"
#include "cpu/kernels.h"

enum { CHUNK = 256 }; /* rows at a time, on the stack */

/* to = alpha from + beta to. */
MOPLA_INLINE void add_columns(mopla_format format, int planes, double alpha, const tile from, double beta,
                              const tile to)
{
    for (int col = 0; col < to.cols; col++) {
        const mopla_view x = tile_column(&from, col);
        double *y = tile_column(&to, col).data;
        prefetch_later_column(&from, col, 0, to.rows);
        if (beta == 0)
            axpby_span(format, planes, alpha, &x, 0, to.rows, 0, y);
        else
            axpby_span(format, planes, alpha, &x, 0, to.rows, beta, y);
    }
}

static void add(mopla_context *ctx, double alpha, const tile *from, double beta, const tile *to)
{
    (void)ctx;
    const mopla_view x = tile_column(from, 0);
    DISPATCH(&x, add_columns, alpha, *from, beta, *to);
}

/* The hardware rounds to fp32 as the codec does, and the compiler can vectorise that. */
MOPLA_INLINE void store_rows(mopla_format format, int planes, const mopla_view to, int first, int count,
                             const double *values)
{
    (void)planes;
    for (int i = 0; i < count; i++)
        if (format == MOPLA_FP32)
            ((float *)to.data)[first + i] = (float)values[i];
        else
            mopla_store_code(format, to.data, first + i, mopla_encode(format, values[i]));
}

void ISA_NAME(cpu_convert)(mopla_context *ctx, const tile *from, const tile *to)
{
    if (to->format == MOPLA_FP64 && from->format == MOPLA_FP64 && to->rows == 1) {
        for (int col = 0; col < to->cols; col++)
            ((double *)to->data)[col * to->leading] = ((const double *)from->data)[col * from->leading];
        return;
    }
    if (to->format == from->format && to->scale == from->scale) {
        for (int col = 0; col < to->cols; col++)
            memmove(tile_column(to, col).data, tile_column(from, col).data,
                    (size_t)to->rows * (size_t)mopla_codec_bytes(to->format));
        return;
    }
    if (to->format == MOPLA_FP64) {
        add(ctx, 1, from, 0, to);
        return;
    }
    double values[CHUNK] = {0};
    for (int col = 0; col < to->cols; col++) {
        const mopla_view column = tile_column(to, col);
        if (from->format == MOPLA_FP64 && to->scale == 1) {
            DISPATCH(&column, store_rows, column, 0, to->rows, tile_column(from, col).data);
            continue;
        }
        for (int first = 0; first < to->rows; first += CHUNK) {
            const int count = (int)min64(CHUNK, to->rows - first);
            const tile part = tile_part(*from, first, col, count, 1),
                       wide = tile_of_doubles(values, count, 1, count);
            prefetch_later_column(from, col, first, count);
            add(ctx, 1 / to->scale, &part, 0, &wide);
            DISPATCH(&column, store_rows, column, first, count, values);
        }
    }
}

static void set_upper(mopla_context *ctx, const tile *D, bool mirrored)
{
    (void)ctx;
    double *entries = D->data;
    for (int64_t j = 1; j < D->cols && !mirrored; j++)
        memset(entries + j * D->leading, 0, (size_t)j * sizeof *entries);
    for (int64_t first = 0; first < D->cols && mirrored;
         first += 2 * LANES) /* few enough columns to stream */
        for (int64_t j = first + 1; j < D->cols; j++)
            for (int64_t i = first; i < min64(j, first + 2 * LANES); i++)
                entries[i + j * D->leading] = entries[j + i * D->leading];
}

/* Four accumulators hide the FMA latency. */
static void measure(mopla_context *ctx, const tile *T, double scale, double *squares)
{
    (void)ctx;
    const int whole = T->rows / (4 * LANES) * 4 * LANES;
    for (int col = 0; col < T->cols; col++) {
        const double *entries = tile_column(T, col).data;
        vec sums[4] = {vec_splat(0), vec_splat(0), vec_splat(0), vec_splat(0)};
        for (int row = 0; row < whole; row += 4 * LANES)
#pragma GCC unroll 4
            for (int k = 0; k < 4; k++) {
                const vec scaled = vec_mul(vec_splat(scale), vec_load(entries + row + k * LANES));
                sums[k] = vec_fma(scaled, scaled, sums[k]);
            }
        squares[col] = vec_sum(vec_add(vec_add(sums[0], sums[1]), vec_add(sums[2], sums[3]))) +
                       squares_span(scale, entries + whole, T->rows - whole);
    }
}

static void take_sizes(mopla_context *ctx, const tile *from, const size_floor *given, const tile *to)
{
    (void)ctx;
    const size_floor floor = *given;
    for (int col = 0, rows = to->rows; col < to->cols; col++) {
        const double *entries = tile_column(from, col).data;
        double *sizes = tile_column(to, col).data;
        for (int row = 0; row < rows; row++)
            sizes[row] = floored_size(entries[row], &floor, row);
    }
}

static void sift(mopla_context *ctx, const tile *T, double tolerance, const tile *sizes)
{
    (void)ctx;
    for (int col = 0, rows = T->rows; col < T->cols; col++) {
        const double *entries = tile_column(T, col).data;
        double *results = tile_column(sizes, col).data;
        for (int row = 0; row < rows; row++)
            results[row] = sifted(entries[row], results[row], tolerance);
    }
}

const tile_kernels ISA_NAME(cpu_tiles) = {
    .begin = cpu_begin_tiles,
    .batch = cpu_batch,
    .batch_with_urgent = cpu_batch,
    .convert = ISA_NAME(cpu_convert),
    .arrange = ISA_NAME(cpu_arrange),
    .add = add,
    .gemm = ISA_NAME(cpu_gemm),
    .syrk = ISA_NAME(cpu_syrk),
    .potrf = cpu_potrf,
    .getrf = cpu_getrf,
    .reserve_getrf = cpu_reserve_getrf,
    .trsm = ISA_NAME(cpu_trsm),
    .set_upper = set_upper,
    .measure = measure,
    .bound_rows = ISA_NAME(cpu_bound_rows),
    .bound_columns = ISA_NAME(cpu_bound_columns),
    .scale = ISA_NAME(cpu_scale_tile),
    .take_sizes = take_sizes,
    .sift = sift,
    .move_rows = ISA_NAME(cpu_move_rows),
    .randomise = ISA_NAME(cpu_randomise_tile),
};
