/* The CPU's dense products and triangular solves, against long double. */
#include "core/context.h"
#include "dense/tile/kernels.h"
#include "tests/support/support.h"

static const char *const instruction_sets[] = {"portable", "avx2", "avx512", "neon"};

/* The largest block that the registers of any instruction set hold. */
enum { SETS = 4, MOST_ROWS = 48, MOST_COLS = 8, GAP = 3 };

static bool use_instruction_set(int index)
{
    mopla_context_options options = target;
    mopla_context *made;
    options.instruction_set = instruction_sets[index];
    if (mopla_context_create(&options, &made) != MOPLA_OK) {
        mopla_context_destroy(made);
        skip_test("this CPU cannot run %s", instruction_sets[index]);
        return false;
    }
    use_made_context(made);
    OK(ctx->backend->tiles->begin(ctx, &(tile_traits){0}));
    return true;
}

static double entry_of(const tile *T, bool transposed, int64_t i, int64_t j)
{
    return mopla_decode(
        T->format, mopla_load_code(T->format, T->data, transposed ? j + i * T->leading : i + j * T->leading));
}

static void set_entry(const tile *T, int64_t i, int64_t j, double value)
{
    mopla_store_code(T->format, T->data, i + j * T->leading, mopla_encode(T->format, value));
}

/* Its memory ends with its last entry, so that the sanitizers see a read past it. The gaps are NaN. */
static tile random_tile(mopla_format format, int rows, int cols, int gap)
{
    static uint64_t state = 1;
    const int64_t entries = (int64_t)(rows + gap) * cols - gap;
    const tile T = {malloc((size_t)(entries * mopla_codec_bytes(format))), rows + gap, rows, cols, format, 1};
    for (int64_t k = 0; k < entries; k++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        set_entry(&T, k, 0, k % T.leading < rows ? (double)(state >> 11) * 0x1p-52 - 1 : NAN);
    }
    return T;
}

static tile copy_of(const tile *T)
{
    const tile copy = random_tile(T->format, T->rows, T->cols, 0);
    ctx->backend->tiles->convert(ctx, T, &copy);
    return copy;
}

static void expect_gaps_untouched(const tile *T)
{
    for (int j = 0; j + 1 < T->cols; j++)
        for (int i = T->rows; i < T->leading; i++)
            EXPECT(isnan(entry_of(T, false, i, j)), "the gap after column %d was written", j);
}

static void expect_entries(const tile_product *p, const tile *before, int inner)
{
    for (int j = 0; j < p->C.cols; j++)
        for (int i = p->lower ? j : 0; i < p->C.rows; i++) {
            long double sum = p->beta == 0 ? 0 : entry_of(before, false, i, j), size = fabsl(sum);
            for (int k = 0; k < inner; k++) {
                const long double term =
                    (long double)p->alpha * (p->C.format == MOPLA_FP64 ? p->A.scale : 1) *
                    entry_of(&p->A, p->transpose_A, i, k) * entry_of(&p->B, p->transpose_B, k, j);
                sum += term;
                size += fabsl(term);
            }
            EXPECT(fabsl(entry_of(&p->C, false, i, j) - sum) <=
                       (inner + 2) * mopla_format_roundoff(p->C.format) * size,
                   "entry (%d, %d) of %d x %d x %d from %s", i, j, p->C.rows, p->C.cols, inner,
                   mopla_format_name(p->A.format));
        }
}

enum { A_TRANSPOSED = 1, B_TRANSPOSED = 2, ARRANGED = 4, LAYOUTS = 6, ADDS = 8, LOWER_ONLY = 16 };

static void check_product_of(mopla_format stored, mopla_format sums, int rows, int cols, int inner, int how)
{
    const bool on_A = how & A_TRANSPOSED, on_B = how & (B_TRANSPOSED | ARRANGED);
    tile_product p = {random_tile(stored, on_A ? inner : rows, on_A ? rows : inner, GAP),
                      random_tile(sums, on_B ? cols : inner, on_B ? inner : cols, GAP),
                      random_tile(sums, rows, cols, GAP),
                      on_A,
                      on_B,
                      -0.75,
                      how & ADDS ? 1 : 0,
                      .lower = how & LOWER_ONLY};
    p.A.scale = mopla_codec_is_scaled(stored) ? 0.25 : 1;
    const tile before = copy_of(&p.C), arranged = copy_of(&p.B);
    for (int k = 0; k < rows * cols && p.beta == 0; k++)
        set_entry(&p.C, k % rows, k / rows, NAN);
    tile_product given = p;
    if ((given.B_is_arranged = how & ARRANGED)) {
        ctx->backend->tiles->arrange(ctx, &p.B, &arranged);
        given.B = arranged;
    }
    ctx->backend->tiles->gemm(ctx, &given);
    expect_entries(&p, &before, inner);
    expect_gaps_untouched(&p.C);
    void *const memory[] = {p.A.data, p.B.data, p.C.data, before.data, arranged.data};
    for (int k = 0; k < 5; k++)
        free(memory[k]);
}

static bool is_readable(mopla_format stored, mopla_format sums)
{
    return stored == sums || mopla_codec_bytes(stored) < mopla_codec_bytes(sums);
}

START_TEST(products_are_right_at_every_edge_and_in_every_format)
{
    if (!use_instruction_set(_i / 2))
        return;
    const mopla_format sums = _i % 2 ? MOPLA_FP32 : MOPLA_FP64;
    for (mopla_format stored = MOPLA_FP64; mopla_format_name(stored); stored++) {
        if (!is_readable(stored, sums) || stored == MOPLA_FIXED16 || stored == MOPLA_FIXED32)
            continue;
        for (int rows = 1; rows <= MOST_ROWS + 1; rows++)
            for (int cols = 1; cols <= MOST_COLS + 1; cols++)
                for (int layout = 0; layout < LAYOUTS; layout++)
                    check_product_of(stored, sums, rows, cols, 1 + (rows + 2 * cols) % 9,
                                     layout | (rows + cols) % 2 * ADDS);
    }
}

/* Each shape is cut into blocks along one side. */
START_TEST(products_are_right_across_blocks)
{
    static const int shapes[][3] = {{601, 7, 70}, {51, 53, 1031}, {50, 9, 1031}, {49, 4099, 2}, {3, 1, 1031}};
    if (!use_instruction_set(_i / 2))
        return;
    const mopla_format sums = _i % 2 ? MOPLA_FP32 : MOPLA_FP64;
    for (int k = 0; k < 5; k++)
        for (int layout = 0; layout < LAYOUTS; layout++)
            check_product_of((k + layout) % 3 ? sums : MOPLA_FP16, sums, shapes[k][0], shapes[k][1],
                             shapes[k][2], layout | (k + layout / 2) % 2 * ADDS);
    for (int order = 1; order < 700; order += 1 + order)
        check_product_of(sums, sums, order + order % 4 * 5, order, 5, B_TRANSPOSED | ADDS | LOWER_ONLY);
}

/* Entry (i, j) of the matrix that multiplies the unknowns of one right-hand side. */
static double coefficient(triangle_use use, const tile *T, int i, int j)
{
    const bool transposed = is_transposed(use) && use != RIGHT_TRANSPOSED;
    return i == j && has_unit_diagonal(use)                     ? 1
           : i == j || (i > j) == (is_upper(use) == transposed) ? entry_of(T, transposed, i, j)
                                                                : 0;
}

/* Substitution meets |b - T x| <= n u |T| |x| (Higham 2002, theorem 8.5). */
static void check_solve(triangle_use use, mopla_format stored, mopla_format format, int order, int sides)
{
    const bool right = use == RIGHT_TRANSPOSED;
    const tile T = random_tile(stored, order, order, GAP),
               X = random_tile(format, right ? sides : order, right ? order : sides, GAP), B = copy_of(&X);
    for (int j = 0; j < order; j++)
        for (int i = 0; i < order; i++)
            set_entry(&T, i, j,
                      i == j ? (has_unit_diagonal(use) ? NAN : 1.5 + entry_of(&T, false, i, j))
                      : (i < j) == is_upper(use) ? entry_of(&T, false, i, j) / 4
                                                 : NAN);
    ctx->backend->tiles->trsm(ctx, use, &T, &X);
    for (int side = 0; side < sides; side++)
        for (int i = 0; i < order; i++) {
            long double residual = entry_of(&B, right, i, side), size = 0;
            for (int j = 0; j < order; j++) {
                const long double term =
                    (long double)coefficient(use, &T, i, j) * entry_of(&X, right, j, side);
                residual -= term;
                size += fabsl(term);
            }
            EXPECT(fabsl(residual) <= (order + 1) * mopla_format_roundoff(format) * size,
                   "equation %d of %d, side %d of %d, use %d", i, order, side, sides, use);
        }
    expect_gaps_untouched(&X);
    free(T.data);
    free(X.data);
    free(B.data);
}

START_TEST(triangular_solves_have_the_backward_error_of_substitution)
{
    static const int shapes[][2] = {{1, 1},  {15, 3}, {16, 64}, {17, 65},
                                    {33, 1}, {97, 1}, {97, 19}, {18, 970}};
    if (!use_instruction_set(_i / 2))
        return;
    const mopla_format format = _i % 2 ? MOPLA_FP32 : MOPLA_FP64;
    for (triangle_use use = LEFT_PLAIN; use <= LEFT_UPPER_TRANSPOSED; use++)
        for (int k = 0; k < 8; k++)
            check_solve(use, k % 2 && use != RIGHT_TRANSPOSED ? MOPLA_FP16 : format, format, shapes[k][0],
                        shapes[k][1]);
}

TEST_FILE(unit, products)
{
    tcase_add_loop_test(tests, products_are_right_at_every_edge_and_in_every_format, 0, 2 * SETS);
    tcase_add_loop_test(tests, products_are_right_across_blocks, 0, 2 * SETS);
    tcase_add_loop_test(tests, triangular_solves_have_the_backward_error_of_substitution, 0, 2 * SETS);
}
