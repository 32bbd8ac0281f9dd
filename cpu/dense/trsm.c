/* Triangular solves in FP64 or FP32, on their task's one thread. The triangle is halved until it is small, so
 * nearly all the work is products (Gustavson 1997). */
#include "cpu/dense/panels.h"

enum { LEAF = 16, HEIGHT = 4, BYTES = HEIGHT * REGISTER_BYTES };

/* Every use is a forward substitution T x = b for many b, given the steps in bytes through T, from one
 * unknown to the next, and from one b to the next. Steps are negative for a backward one. */
typedef struct leaf_solve {
    const char *T;
    char *B;
    int64_t down, across, next_unknown, next_side;
    int order, sides;
    bool is_unit;
} leaf_solve;

/* Copy an unknown of `count` right-hand sides to or from the lanes of registers. */
MOPLA_INLINE void copy_lanes(int bytes, int count, const char *from, int64_t from_step, char *to,
                             int64_t to_step)
{
    if (count * bytes == BYTES && from_step == to_step) {
#pragma GCC unroll 4
        for (int byte = 0; byte < BYTES; byte += REGISTER_BYTES)
            copy_register(from + byte, to + byte);
        return;
    }
#pragma GCC unroll 4
    for (int lane = 0; lane < count; lane++)
        memcpy(to + lane * to_step, from + lane * from_step, (size_t)bytes);
}

/* Each lane has a right-hand side. Unknowns that are solved are kept negated. */
MOPLA_INLINE void substitute(mopla_format format, const leaf_solve *s, double_register x[LEAF][HEIGHT])
{
    double_register solved[LEAF][HEIGHT];
    for (int i = 0; i < s->order; i++) {
        const char *row = s->T + i * s->down;
        reg sum[HEIGHT];
#pragma GCC unroll 4
        for (int h = 0; h < HEIGHT; h++)
            sum[h] = reg_load(&x[i][h]);
        for (int j = 0; j < i; j++) {
            const reg factor = reg_broadcast(format, row + j * s->across);
#pragma GCC unroll 4
            for (int h = 0; h < HEIGHT; h++)
                sum[h] = reg_fma(format, factor, reg_load(&solved[j][h]), sum[h]);
        }
#pragma GCC unroll 4
        for (int h = 0; h < HEIGHT; h++) {
            const reg value =
                s->is_unit ? sum[h] : reg_divide(sum[h], reg_broadcast(format, row + i * s->across));
            reg_store(format, &x[i][h], value);
            reg_store(format, &solved[i][h], reg_negate(value));
        }
    }
}

MOPLA_INLINE void solve_sides(mopla_format format, const leaf_solve s)
{
    const int bytes = mopla_codec_bytes(format), lanes = BYTES / bytes;
    double_register x[LEAF][HEIGHT] = {0};
    for (int side = 0; side < s.sides; side += lanes) {
        const int count = (int)min64(lanes, s.sides - side);
        char *B = s.B + side * s.next_side;
        for (int i = 0; i < s.order; i++)
            copy_lanes(bytes, count, B + i * s.next_unknown, s.next_side, (char *)x[i], bytes);
        substitute(format, &s, x);
        for (int i = 0; i < s.order; i++)
            copy_lanes(bytes, count, (char *)x[i], bytes, B + i * s.next_unknown, s.next_side);
    }
}

static bool is_on_right(triangle_use use)
{
    return use == RIGHT_TRANSPOSED;
}

/* Whether the unknowns' equations have T's rows, and not its columns. */
static bool reads_rows(triangle_use use)
{
    return is_on_right(use) || !is_transposed(use);
}

static bool is_forward(triangle_use use)
{
    return reads_rows(use) != is_upper(use);
}

static void solve_leaf(triangle_use use, const tile *T, const tile *B)
{
    const int64_t bytes = mopla_codec_bytes(B->format), step = is_forward(use) ? bytes : -bytes,
                  first = is_forward(use) ? 0 : T->rows - 1;
    const leaf_solve s = {.T = tile_part(*T, first, first, 1, 1).data,
                          .B = (char *)B->data + first * bytes,
                          .down = reads_rows(use) ? step : step * T->leading,
                          .across = reads_rows(use) ? step * T->leading : step,
                          .next_unknown = is_on_right(use) ? step * B->leading : step,
                          .next_side = is_on_right(use) ? bytes : bytes * B->leading,
                          .order = T->rows,
                          .sides = is_on_right(use) ? B->rows : B->cols,
                          .is_unit = has_unit_diagonal(use)};
    if (B->format == MOPLA_FP32)
        solve_sides(MOPLA_FP32, s);
    else
        solve_sides(MOPLA_FP64, s);
}

static tile unknowns(triangle_use use, const tile *B, int first, int count)
{
    return is_on_right(use) ? tile_part(*B, 0, first, B->rows, count)
                            : tile_part(*B, first, 0, count, B->cols);
}

static void solve(mopla_context *ctx, triangle_use use, const tile *T, const tile *B)
{
    if (T->rows <= LEAF) {
        double entries[LEAF * LEAF];
        const tile widened = {entries, LEAF, T->rows, T->rows, B->format, 1};
        if (T->format != B->format)
            ISA_NAME(cpu_convert)(ctx, T, &widened);
        solve_leaf(use, T->format == B->format ? T : &widened, B);
        return;
    }
    const int head = LEAF * (int)divide_up(T->rows / 2, LEAF), tail = T->rows - head,
              first = !is_forward(use);
    const tile corners[] = {tile_part(*T, 0, 0, head, head), tile_part(*T, head, head, tail, tail)},
               halves[] = {unknowns(use, B, 0, head), unknowns(use, B, head, tail)},
               side = is_upper(use) ? tile_part(*T, 0, head, head, tail) : tile_part(*T, head, 0, tail, head);
    const tile_product update =
        is_on_right(use)
            ? (tile_product){halves[0], side, halves[1], .transpose_B = true, .alpha = -1, .beta = 1}
            : (tile_product){side, halves[first], halves[!first], is_transposed(use), .alpha = -1, .beta = 1};
    solve(ctx, use, &corners[first], &halves[first]);
    ISA_NAME(cpu_gemm)(ctx, &update);
    solve(ctx, use, &corners[!first], &halves[!first]);
}

/* The right-hand sides are taken in groups that stay in the cache. */
void ISA_NAME(cpu_trsm)(mopla_context *ctx, triangle_use use, const tile *T, const tile *B)
{
    enum { GROUP = 480 };
    const int sides = is_on_right(use) ? B->rows : B->cols;
    for (int first = 0, count; first < sides; first += count) {
        count = sides - first < 2 * GROUP ? sides - first : GROUP;
        const tile group = is_on_right(use) ? tile_part(*B, first, 0, count, B->cols)
                                            : tile_part(*B, 0, first, B->rows, count);
        solve(ctx, use, T, &group);
    }
}
