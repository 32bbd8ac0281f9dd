/* Laying out the factors of a product as panels. A packed A is decoded on the way, so each entry is moved
 * once. */
#include "cpu/dense/panels.h"

enum { RUN = 8, CHUNK = 240 /* rows at a time, on the stack: whole panels of B' */ };

MOPLA_INLINE void put_entry(mopla_format format, char *place, double value)
{
    if (format == MOPLA_FP32)
        *(float *)place = (float)value;
    else
        *(double *)place = value;
}

/* A whole column of a panel, from codes of A. */
MOPLA_INLINE void widen_micro_column(mopla_format stored, mopla_format format, double scale,
                                     const char *codes, char *place)
{
    if (stored == format) {
#pragma GCC unroll 4
        for (int byte = 0; byte < MICRO_BYTES; byte += REGISTER_BYTES)
            copy_register(codes + byte, place + byte);
        return;
    }
    for (int i = 0; i < micro_rows(format); i += LANES) {
        const vec values = vec_widen(stored, code_address(stored, codes, i));
        if (format == MOPLA_FP64) {
            vec_store((double *)place + i,
                      mopla_codec_is_scaled(stored) ? vec_mul(values, vec_splat(scale)) : values);
            continue;
        }
        double lanes[LANES];
        vec_store(lanes, values);
#pragma omp simd
        for (int lane = 0; lane < LANES; lane++)
            ((float *)place)[i + lane] = (float)lanes[lane];
    }
}

/* A few columns at a time, so that each panel is written in runs of several cache lines. */
MOPLA_INLINE void widen_columns(mopla_format stored, mopla_format format, const tile A, char *panels)
{
    const int rows = micro_rows(format), whole = A.rows / rows * rows;
    const int64_t across = A.leading * mopla_codec_bytes(stored);
    for (int first = 0; first < A.cols; first += RUN) {
        const int count = (int)min64(RUN, A.cols - first);
        for (int row = 0; row < whole; row += rows) {
            const char *codes = code_address(stored, A.data, row + first * A.leading);
            char *place = panels + (row / rows * A.cols + first) * MICRO_BYTES;
            for (int col = 0; col < count; col++, codes += across, place += MICRO_BYTES) {
                __builtin_prefetch(bytes_on(codes, RUN * across));
                widen_micro_column(stored, format, A.scale, codes, place);
            }
        }
    }
    for (int col = 0; col < A.cols && whole < A.rows; col++) {
        char *place = panels + (whole / rows * A.cols + col) * MICRO_BYTES;
        memset(place, 0, MICRO_BYTES);
        for (int i = 0; whole + i < A.rows; i++)
            put_entry(format, place + i * mopla_codec_bytes(format),
                      (format == MOPLA_FP64 ? A.scale : 1) *
                          mopla_decode(stored, mopla_load_code(stored, A.data, whole + i + col * A.leading)));
    }
}

MOPLA_INLINE void widen_into(mopla_format stored, int planes, mopla_format format, const tile *A,
                             char *panels)
{
    (void)planes;
    if (format == MOPLA_FP64)
        widen_columns(stored, MOPLA_FP64, *A, panels);
    else
        widen_columns(stored, MOPLA_FP32, *A, panels);
}

/* Each column of A is a row of a panel. */
static void widen_transposed(const tile *A, mopla_format format, char *panels)
{
    const int rows = micro_rows(format), bytes = mopla_codec_bytes(format);
    if (A->cols % rows)
        memset(panels + A->cols / rows * A->rows * MICRO_BYTES, 0, (size_t)A->rows * MICRO_BYTES);
    for (int col = 0; col < A->cols; col++)
        for (int first = 0; first < A->rows; first += CHUNK) {
            double wide[CHUNK];
            tile part = tile_part(*A, first, col, min64(CHUNK, A->rows - first), 1);
            const double *values = A->format == MOPLA_FP64 ? part.data : wide;
            const tile widened = tile_of_doubles(wide, part.rows, 1, CHUNK);
            part.scale = format == MOPLA_FP64 ? A->scale : 1;
            prefetch_later_column(A, col, first, part.rows);
            if (values == wide)
                ISA_NAME(cpu_convert)(NULL, &part, &widened);
            char *place = panels + (col / rows * A->rows + first) * MICRO_BYTES + col % rows * bytes;
#pragma GCC unroll 4
            for (int k = 0; k < part.rows; k++)
                put_entry(format, place + k * MICRO_BYTES, values[k]);
        }
}

void ISA_NAME(cpu_widen_panels)(const tile *A, bool transposed, mopla_format format, char *panels)
{
    const mopla_view codes = tile_column(A, 0);
    if (transposed)
        widen_transposed(A, format, panels);
    else
        DISPATCH(&codes, widen_into, format, A, panels);
}

/* Deal a few columns of some rows, which start at row `first` and column `col`, to their panels. The last
 * panel may be lower. */
MOPLA_INLINE void deal_columns(int bytes, const tile part, int first, int col, const tile to)
{
    const int64_t across = part.leading * bytes;
    for (int row = 0; row < part.rows; row += MICRO_WIDTH) {
        const int height = (int)min64(MICRO_WIDTH, part.rows - row);
        const char *entries = (const char *)part.data + row * bytes;
        char *place = (char *)to.data + ((int64_t)(first + row) * to.cols + col * height) * bytes;
        if (height == MICRO_WIDTH)
            for (int k = 0; k < part.cols; k++)
                memcpy(place + k * MICRO_WIDTH * bytes, entries + k * across, MICRO_WIDTH * (size_t)bytes);
        else
            for (int k = 0; k < part.cols; k++)
                memcpy(place + k * height * bytes, entries + k * across, (size_t)height * (size_t)bytes);
    }
}

void ISA_NAME(cpu_arrange)(mopla_context *ctx, const tile *from, const tile *to)
{
    const bool converts = from->format != to->format || from->scale != to->scale;
    double chunk[RUN * CHUNK];
    for (int col = 0; col < to->cols; col += RUN)
        for (int first = 0; first < to->rows; first += CHUNK) {
            const tile given = tile_part(*from, first, col, min64(CHUNK, to->rows - first),
                                         min64(RUN, to->cols - col)),
                       converted = {chunk, CHUNK, given.rows, given.cols, to->format, to->scale};
            if (converts)
                ISA_NAME(cpu_convert)(ctx, &given, &converted);
            if (to->format == MOPLA_FP32)
                deal_columns(sizeof(float), converts ? converted : given, first, col, *to);
            else
                deal_columns(sizeof(double), converts ? converted : given, first, col, *to);
        }
}
