/* C = alpha A B + beta C, in FP64 or FP32, on its task's one thread.
 *
 * A block of A is widened into panels that stay in the L2 cache, and meets each few columns of B in turn,
 * which stay in L1. B is read where it lies, unless it is transposed and has not been arranged. */
#include "cpu/dense/panels.h"

/* The most columns and bytes of a block of A, and columns of a block of B. */
enum { DEPTH = 256, BLOCK_BYTES = 288 << 10, WIDTH = 4080, ARRANGED_WIDTH = 360 };

/* For a few columns of B, laying out A costs more than it saves. A is then read in place, as many columns at
 * a time as the hardware can stream; or, if it is transposed, as dot products. */
enum { FEW_COLUMNS = 24, SHALLOW = 32, FEW_DOTS = 48 };

_Static_assert(BLOCK_BYTES + sizeof(double) * DEPTH * ARRANGED_WIDTH <= PANEL_BYTES,
               "a thread has room for both");

/* A few columns of C, as `blocks` products of a panel of A and the one panel of B. Steps are in bytes. */
typedef struct micro_product {
    const char *A, *B;
    char *C;
    int64_t A_across, A_next, B_down, B_across, C_across;
    int blocks, depth;
    double alpha;
    bool adds;         /* to C, which otherwise is not read */
    const char *ahead; /* B's next panel, as MICRO_WIDTH runs of `depth` entries */
    int64_t ahead_across;
} micro_product;

/* The micro-kernel. For each of `depth` it loads MICRO_HEIGHT + width times, for their product in FMAs. An A
 * that is not a whole panel may be in place, where the rows of a later block need fetching. */
MOPLA_INLINE void multiply_micro(mopla_format format, int width, bool is_whole, const micro_product m)
{
    reg sums[MICRO_WIDTH][MICRO_HEIGHT];
#pragma GCC unroll 24
    for (int k = 0; k < width * MICRO_HEIGHT; k++)
        sums[k / MICRO_HEIGHT][k % MICRO_HEIGHT] = reg_splat(0);
    const char *A = m.A, *B = m.B;
#pragma GCC unroll 4
    for (int k = 0; k < m.depth; k++, A += m.A_across, B += m.B_down) {
        reg column[MICRO_HEIGHT];
        for (int byte = 0; !is_whole && byte < MICRO_BYTES; byte += 64)
            __builtin_prefetch(bytes_on(A, 2 * MICRO_BYTES + byte));
#pragma GCC unroll 4
        for (int i = 0; i < MICRO_HEIGHT; i++)
            column[i] = reg_load(A + i * REGISTER_BYTES);
#pragma GCC unroll 8
        for (int j = 0; j < width; j++) {
            const reg factor = reg_broadcast(format, B + j * m.B_across);
#pragma GCC unroll 4
            for (int i = 0; i < MICRO_HEIGHT; i++)
                sums[j][i] = reg_fma(format, column[i], factor, sums[j][i]);
        }
    }
    const reg alpha = reg_splat(m.alpha);
#pragma GCC unroll 24
    for (int k = 0; k < width * MICRO_HEIGHT; k++) {
        char *place = m.C + k / MICRO_HEIGHT * m.C_across + k % MICRO_HEIGHT * REGISTER_BYTES;
        reg_store(format, place,
                  reg_fma(format, alpha, sums[k / MICRO_HEIGHT][k % MICRO_HEIGHT],
                          m.adds ? reg_load(place) : reg_splat(0)));
    }
}

/* Each block first prefetches its part of C, and a share of B's next panel. */
MOPLA_INLINE void multiply_micros(mopla_format format, int width, bool is_whole, micro_product m)
{
    const int64_t run = m.depth * mopla_codec_bytes(format);
    for (int64_t block = 0; block < m.blocks; block++, m.A += m.A_next, m.C += MICRO_BYTES) {
#pragma GCC unroll 8
        for (int j = 0; j < width; j++) {
            for (int byte = 63; byte < MICRO_BYTES; byte += 64)
                __builtin_prefetch(m.C + j * m.C_across + byte, 1);
            __builtin_prefetch(bytes_on(m.ahead, j * m.ahead_across + min64(64 * block, run)), 0, 2);
        }
        multiply_micro(format, width, is_whole, m);
    }
}

/* The steps of whole panels are constants in copies of their own. */
MOPLA_INLINE void multiply_any_micros(mopla_format format, int width, micro_product m)
{
    const int bytes = mopla_codec_bytes(format);
    const bool is_whole = width == MICRO_WIDTH && m.A_across == MICRO_BYTES;
    if (is_whole && m.B_across == bytes && m.B_down == MICRO_WIDTH * bytes) {
        multiply_micros(format, MICRO_WIDTH, true, m);
        return;
    }
    if (is_whole && m.B_down == bytes) {
        multiply_micros(format, MICRO_WIDTH, true, m);
        return;
    }
#pragma GCC unroll 8
    for (int known = 1; known <= MICRO_WIDTH; known++)
        if (width == known)
            multiply_micros(format, known, false, m);
}

__attribute__((noinline)) static void multiply_doubles(int width, const micro_product *m)
{
    multiply_any_micros(MOPLA_FP64, width, *m);
}

__attribute__((noinline)) static void multiply_floats(int width, const micro_product *m)
{
    multiply_any_micros(MOPLA_FP32, width, *m);
}

static void multiply_whole(mopla_format format, int width, const micro_product *m)
{
    (format == MOPLA_FP32 ? multiply_floats : multiply_doubles)(width, m);
}

/* A block of C with too few rows passes through the stack. */
static void multiply_low(mopla_format format, int rows, int width, micro_product m)
{
    double_register block[MICRO_WIDTH][MICRO_HEIGHT] = {0};
    char *C = m.C;
    const int64_t across = m.C_across;
    const size_t bytes = (size_t)rows * (size_t)mopla_codec_bytes(format);
    for (int j = 0; j < width && m.adds; j++)
        memcpy(block[j], C + j * across, bytes);
    m.C = (char *)block;
    m.C_across = MICRO_BYTES;
    m.blocks = 1;
    multiply_whole(format, width, &m);
    for (int j = 0; j < width; j++)
        memcpy(C + j * across, block[j], bytes);
}

/* A block of the product. */
typedef struct product_block {
    tile A, B, C;       /* A and B as in a tile_product */
    tile next_A;        /* the block to prefetch meanwhile; it may have no columns */
    const char *panels; /* A's; or only its last rows', if it is read in place */
    int depth;
    bool A_in_place, B_is_arranged;
    int skipped;      /* the columns of an arranged B that come before the block's */
    int64_t diagonal; /* the row from which C's first column is wanted; far below 0 if all of C is */
    double alpha;
    bool adds;
} product_block;

/* `width` columns of B from `col`. */
MOPLA_INLINE const char *panel_of_B(const product_block *b, int bytes, int64_t col, int width)
{
    return bytes_on(b->B.data,
                    bytes * (b->B_is_arranged ? col * b->B.cols + b->skipped * width : col * b->B.leading));
}

static void prefetch_columns(const tile *T, int first, int count)
{
    const int bytes = T->rows * mopla_codec_bytes(T->format);
    for (int col = first; col < min64(first + count, T->cols); col++)
        for (int byte = 0; byte < bytes; byte += 64)
            __builtin_prefetch((const char *)tile_column(T, col).data + byte, 0, 1);
}

MOPLA_INLINE void multiply_block(mopla_format format, const product_block b)
{
    const int bytes = mopla_codec_bytes(format), height = micro_rows(format), whole = b.C.rows / height;
    const int share = (int)divide_up(b.next_A.cols, divide_up(b.C.cols, MICRO_WIDTH));
    micro_product m = {.A_across = b.A_in_place ? b.A.leading * bytes : MICRO_BYTES,
                       .A_next = b.A_in_place ? MICRO_BYTES : b.depth * MICRO_BYTES,
                       .B_across = b.B_is_arranged ? bytes : b.B.leading * bytes,
                       .C_across = b.C.leading * bytes,
                       .depth = b.depth,
                       .alpha = b.alpha,
                       .adds = b.adds,
                       .ahead_across = (b.B_is_arranged ? b.depth : b.B.leading) * bytes};
    for (int col = 0; col < b.C.cols && b.diagonal + col < b.C.rows; col += MICRO_WIDTH) {
        const int width = (int)min64(MICRO_WIDTH, b.C.cols - col),
                  first = (int)max64(0, b.diagonal + col) / height;
        m.A = (b.A_in_place ? (const char *)b.A.data : b.panels) + first * m.A_next;
        m.B = panel_of_B(&b, bytes, col, width);
        m.B_down = b.B_is_arranged ? width * bytes : bytes;
        m.C = (char *)b.C.data + col * m.C_across + first * MICRO_BYTES;
        m.blocks = whole - first;
        m.ahead = panel_of_B(&b, bytes, col + MICRO_WIDTH < b.C.cols ? col + MICRO_WIDTH : 0, MICRO_WIDTH);
        prefetch_columns(&b.next_A, col / MICRO_WIDTH * share, share);
        multiply_whole(format, width, &m);
        if (whole * height == b.C.rows)
            continue;
        micro_product last = m;
        last.A = b.panels + (b.A_in_place ? 0 : whole * m.A_next);
        last.A_across = MICRO_BYTES;
        last.C += m.blocks * MICRO_BYTES;
        multiply_low(format, b.C.rows - whole * height, width, last);
    }
}

/* The size of nearly equal parts of `total`: a multiple of `unit`, and at most `most`, which is one too. */
static int even_part(int total, int most, int unit)
{
    return unit * (int)divide_up(divide_up(total, divide_up(total, most)), unit);
}

/* Take the blocks of A's columns from `first`, in turn, for b's columns of C, which start at `col`. */
static void multiply_down(const tile_product *p, product_block b, int first, int col, char *panels)
{
    const mopla_format format = p->C.format;
    const int height = micro_rows(format), top = p->lower ? col : 0, rows = p->C.rows - top, cols = b.C.cols;
    const int step =
        b.A_in_place
            ? (int)min64(rows, 128 * height)
            : even_part(rows, BLOCK_BYTES / MICRO_BYTES / (int)max64(b.depth, DEPTH / 2) * height, height);
    for (int row = top; row < p->C.rows; row += step) {
        b.C = tile_part(p->C, row, col, min64(step, p->C.rows - row), cols);
        b.A = p->transpose_A ? tile_part(p->A, first, row, b.depth, b.C.rows)
                             : tile_part(p->A, row, first, b.C.rows, b.depth);
        const int below = (int)min64(step, p->C.rows - row - b.C.rows),
                  beyond = (int)min64(b.depth, p->A.cols - first - b.depth);
        if (!p->transpose_A && cols > 4 * FEW_COLUMNS)
            b.next_A = below > 0 ? tile_part(p->A, row + step, first, below, b.depth)
                                 : tile_part(p->A, top, first + (beyond > 0 ? b.depth : 0), min64(step, rows),
                                             beyond);
        const int in_place = b.A_in_place ? b.C.rows / height * height : 0;
        b.diagonal = p->lower ? col - row : INT32_MIN;
        const tile rest = tile_part(b.A, in_place, 0, b.A.rows - in_place, b.A.cols);
        if (rest.rows > 0)
            ISA_NAME(cpu_widen_panels)(&rest, p->transpose_A, format, panels);
        if (format == MOPLA_FP32)
            multiply_block(MOPLA_FP32, b);
        else
            multiply_block(MOPLA_FP64, b);
    }
}

static void multiply_by_blocks(mopla_context *ctx, const tile_product *p, int inner, char *panels)
{
    const bool arranges = p->transpose_B && !p->B_is_arranged;
    const bool A_in_place = p->A.format == p->C.format && !p->transpose_A && p->C.cols <= FEW_COLUMNS;
    const int width = even_part(p->C.cols, arranges ? ARRANGED_WIDTH : WIDTH, 24),
              depth = even_part(inner,
                                A_in_place                  ? SHALLOW
                                : p->C.format == MOPLA_FP32 ? 2 * DEPTH
                                                            : DEPTH,
                                8);
    for (int col = 0; col < p->C.cols; col += width)
        for (int first = 0; first < inner; first += depth) {
            product_block b = {.C.cols = (int)min64(width, p->C.cols - col),
                               .panels = panels,
                               .depth = (int)min64(depth, inner - first),
                               .A_in_place = A_in_place,
                               .B_is_arranged = p->transpose_B,
                               .alpha = p->alpha,
                               .adds = first > 0 || p->beta != 0};
            if (arranges) {
                const tile given = tile_part(p->B, col, first, b.C.cols, b.depth);
                b.B = given;
                b.B.data = panels + BLOCK_BYTES;
                ISA_NAME(cpu_arrange)(ctx, &given, &b.B);
            } else if (p->transpose_B) {
                b.B = tile_part(p->B, (int64_t)col * inner, 0, b.C.cols, inner);
                b.skipped = first;
            } else {
                b.B = tile_part(p->B, first, col, b.depth, b.C.cols);
            }
            multiply_down(p, b, first, col, panels);
        }
}

void ISA_NAME(cpu_gemm)(mopla_context *ctx, const tile_product *p)
{
    const int inner = p->transpose_A ? p->A.rows : p->A.cols;
    const bool by_columns = p->C.format == MOPLA_FP64 && !p->transpose_B;
    if (p->C.rows == 0 || p->C.cols == 0)
        return;
    if (by_columns && p->C.cols == 1)
        ISA_NAME(cpu_multiply_column)(p);
    else if (by_columns && p->transpose_A && (p->C.cols <= FEW_DOTS || p->C.rows < micro_rows(MOPLA_FP64)))
        ISA_NAME(cpu_multiply_by_dots)(p, cpu_thread_panels(ctx));
    else
        multiply_by_blocks(ctx, p, inner, cpu_thread_panels(ctx));
}

void ISA_NAME(cpu_syrk)(mopla_context *ctx, const tile *A, const tile *D)
{
    ISA_NAME(cpu_gemm)
    (ctx, &(tile_product){*A, *A, *D, .transpose_B = true, .alpha = -1, .beta = 1, .lower = true});
}
