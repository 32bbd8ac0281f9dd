#include "tests/support/support.h"

typedef struct shaped {
    int count;
    mopla_section sections[12];
    int64_t rows, cols, index_count, width;
    int64_t *indices;
    const mopla_csr *csr; /* with the builder's order of values, and two dense rows of constraints last */
} shaped;

/* A section's indices are sorted, as a star's are; or anywhere; or all the same. */
static shaped random_rows(shaped s)
{
    for (const mopla_section *p = s.sections; p < s.sections + s.count; p++) {
        s.index_count += p->indices;
        s.width += p->indices * p->runs * p->length;
    }
    matrix *A = matrix_new(s.rows + 2, s.cols, s.rows * s.width + 100);
    const double *values = random_values(s.rows * s.width + 100);
    int64_t *index = s.indices = scratch(s.rows * s.index_count, sizeof *index);
    for (int64_t row = 0; row < s.rows; row++)
        for (int k = 0; k < s.count; k++) {
            const mopla_section *p = &s.sections[k];
            const int64_t places = s.cols - (p->runs - 1) * p->stride - p->length + 1;
            for (int i = 0; i < p->indices; i++, index++) {
                *index = k == 0   ? row / 21 * 21 * places / s.rows
                         : k == 3 ? places - 1
                                  : (int64_t)(random_bits() % (uint64_t)places);
                for (int64_t e = 0; e < p->runs * p->length; e++)
                    matrix_add(A, row, *index + e / p->length * p->stride + e % p->length, *values++);
            }
        }
    for (int e = 0; e < 100; e++)
        matrix_add(A, s.rows + e / 50, e % 50 * (s.cols / 50), *values++);
    s.csr = matrix_done(A);
    return s;
}

enum { SHAPES = 4 };

static shaped shape(int index)
{
    const mopla_section one = mopla_section_listed(1), pair = mopla_section_runs(1, 2, 0);
    const shaped shapes[SHAPES] = {
        {4,
         {mopla_section_runs(1, 5, 0), mopla_section_runs(3, 4, 9), mopla_section_listed(6), one},
         .rows = on_slow_gpu() ? 203 : 3003,
         .cols = 500},
        {2, {mopla_section_runs(2, 11, 11), mopla_section_runs(2, 3, 30000)}, .rows = 77, .cols = 200000},
        {11,
         {one, pair, one, one, pair, one, one, one, pair, one, {sizeof one, 2, 2, 4, 5}},
         .rows = on_slow_gpu() ? 40 : 4000,
         .cols = 50},
        {1, {mopla_section_runs(1, 8, 0)}, .rows = 1, .cols = 50}};
    return random_rows(shapes[index]);
}

static mopla_run_builder *builder_for(const shaped *s, mopla_sparse_options options)
{
    mopla_run_builder *builder;
    OK(mopla_run_builder_create(ctx, s->csr->rows, s->cols, s->count, s->sections, &options, &builder));
    return builder;
}

static mopla_operator *finished(mopla_run_builder *builder, const shaped *s)
{
    const int64_t at = s->rows * s->width, start[] = {0, 50, 100};
    const mopla_csr constraints =
        mopla_csr_from_int64(2, s->cols, start, (const int64_t *)s->csr->column + at, s->csr->value + at);
    mopla_operator *A;
    OK(mopla_run_builder_append_csr(builder, &constraints));
    OK(mopla_run_builder_finish(builder, &A));
    mopla_run_builder_destroy(builder);
    return keep_operator(A);
}

static mopla_operator *built(const shaped *s, mopla_format storage, int64_t block)
{
    mopla_run_builder *builder = builder_for(s, storing_as(storage));
    for (int64_t row = 0; row < s->rows; row += block)
        OK(mopla_run_builder_append(builder, block < s->rows - row ? block : s->rows - row,
                                    s->indices + row * s->index_count, s->csr->value + row * s->width));
    return finished(builder, s);
}

START_TEST(every_shape_multiplies_both_ways_in_every_format)
{
    use_threads(3);
    const shaped s = shape(_i);
    const double *x = random_values(s.cols), *u = random_values(s.csr->rows);
    for (int format = FIRST_FORMAT; format < FORMATS_END; format++) {
        mopla_operator *A = built(&s, (mopla_format)format, 13);
        expect_product(s.csr, x, applied(A, x), 0);
        expect_product(decoded(s.csr, (mopla_format)format), x, applied_narrow(A, x), 0);
        if (!on_slow_gpu() || format == MOPLA_SEG32)
            expect_product(transposed(s.csr), u, applied_transposed(A, u), 0);
    }
}

START_TEST(the_matrix_does_not_depend_on_its_blocks)
{
    const shaped s = shape(0);
    const double *x = random_values(s.cols);
    mopla_operator *whole = built(&s, MOPLA_AUTO, s.rows), *by_rows = built(&s, MOPLA_AUTO, 1);
    EXPECT_SAME(applied_narrow(by_rows, x), applied_narrow(whole, x), s.csr->rows);
    ck_assert(info_of(whole).bytes == info_of(by_rows).bytes &&
              info_of(whole).entries == s.rows * s.width + 100);
}

START_TEST(constraints_may_come_between_runs)
{
    const mopla_section section = mopla_section_runs(1, 2, 0);
    mopla_run_builder *builder;
    mopla_operator *A;
    OK(mopla_run_builder_create(ctx, 4, 3, 1, &section, NULL, &builder));
    for (int64_t first = 0; first < 2; first++) {
        OK(mopla_run_builder_append_csr(builder, from_dense(1, 3, VECTOR(7, 0, (double)first))));
        OK(mopla_run_builder_append(builder, 1, &first, VECTOR(1, first ? 0.1 : 2)));
    }
    OK(mopla_run_builder_finish(builder, &A));
    mopla_run_builder_destroy(builder);
    double *y = on_device(4, VECTOR(1, 1, 1, 1));
    OK(mopla_apply(keep_operator(A), 2, on_device(3, VECTOR(1, 10, 20)), -1, y));
    EXPECT_SAME(on_host(4, y), VECTOR(13, 41, 53, 23), 4);
}

/* On a CPU these are two parts, and the values take 0.66 and 0.33 of CSR. */
START_TEST(gaia_in_runs_is_gaia_in_a_fraction_of_the_memory)
{
    const char *problem = on_slow_gpu() ? "gaia:12" : "gaia:500";
    const mopla_csr *csr = generated(problem);
    const double *x = random_values(csr->cols), *u = random_values(csr->rows);
    mopla_operator *A = gaia_runs(problem, MOPLA_AUTO), *rounded;
    expect_product(csr, x, applied(A, x), 0);
    expect_product(transposed(csr), u, applied_transposed(A, u), 0);
    ck_assert_double_le(info_of(A).bytes, 0.76 * (double)info_of(A).fp64_bytes);
    mopla_sparse_options options = storing_as(MOPLA_FP32);
    options.discard_exact = true;
    OK(mopla_problem_create_runs(ctx, problem, &options, &rounded));
    ck_assert_double_le(info_of(keep_operator(rounded)).bytes, 0.42 * (double)info_of(A).fp64_bytes);
    expect_product(csr, x, applied(rounded, x), mopla_format_roundoff(MOPLA_FP32));
}

START_TEST(a_bad_section_is_named)
{
    const struct {
        mopla_section section;
        const char *words;
    } cases[] = {{mopla_section_runs(3, 4, 5000), "section 2 spans 10004 columns, and so runs past the last"},
                 {mopla_section_runs(INT64_MAX, 1, INT64_MAX), "section 2 spans"},
                 {mopla_section_runs(2, 4, 3), "section 2 overlap"},
                 {mopla_section_listed(0), "section 2 needs"},
                 {mopla_section_listed(INT64_MAX), "limit of 4096"},
                 {mopla_section_runs(1, 4096, 0), "limit of 4096"}};
    mopla_run_builder *builder;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        FAILS(mopla_run_builder_create(ctx, 1, 10000, 2,
                                       (mopla_section[]){mopla_section_listed(1), cases[i].section}, NULL,
                                       &builder),
              MOPLA_INVALID_INPUT, cases[i].words);
    FAILS(mopla_run_builder_create(ctx, 1, 1, 0, NULL, NULL, &builder), MOPLA_INVALID_INPUT, "one section");
    if (!on_gpu())
        FAILS(mopla_run_builder_create(ctx, INT32_MAX, 10000, 1, &cases[5].section, NULL, &builder),
              MOPLA_OUT_OF_MEMORY, "GB");
}

START_TEST(a_bad_block_is_named_and_changes_nothing)
{
    const shaped s = shape(1);
    double *values = (double *)s.csr->value;
    mopla_run_builder *builder = builder_for(&s, storing_as(MOPLA_AUTO));
    mopla_operator *A;
    OK(mopla_run_builder_append(builder, 2, s.indices, values));
    int64_t *indices = s.indices + 2 * s.index_count;
    values += 2 * s.width;
    const int64_t index = indices[3];
    indices[3] = s.cols - 30002;
    FAILS(mopla_run_builder_append(builder, 5, indices, values), MOPLA_INVALID_INPUT,
          "row 4, section 2 runs past the last column");
    indices[3] = -1;
    FAILS(mopla_run_builder_append(builder, 5, indices, values), MOPLA_INVALID_INPUT,
          "row 4, section 2 starts before");
    indices[3] = index;
    const double value = values[s.width + 6];
    values[s.width + 6] = NAN;
    FAILS(mopla_run_builder_append(builder, 5, indices, values), MOPLA_INVALID_INPUT, "value 7 of row 4");
    values[s.width + 6] = value;
    FAILS(mopla_run_builder_append(builder, 78, indices, values), MOPLA_INVALID_INPUT,
          "77 x 200000 that is left");
    FAILS(mopla_run_builder_append(builder, 1, NULL, values), MOPLA_INVALID_INPUT, "host memory");
    FAILS(mopla_run_builder_append_csr(builder, SQUARE(1, 1)), MOPLA_INVALID_INPUT, "1 x 1 block");
    FAILS(mopla_run_builder_finish(builder, &A), MOPLA_INVALID_INPUT, "only 2 of its 79");
    OK(mopla_run_builder_append(builder, 75, indices, values));
    const double *x = random_values(s.cols);
    expect_product(s.csr, x, applied(finished(builder, &s), x), 0);
}

START_TEST(a_matrix_may_have_no_rows)
{
    const mopla_section section = mopla_section_listed(2);
    mopla_run_builder *builder;
    mopla_operator *A, *again;
    OK(mopla_run_builder_create(ctx, 0, 2, 1, &section, NULL, &builder));
    OK(mopla_run_builder_append(builder, 0, NULL, NULL));
    OK(mopla_run_builder_finish(builder, &A));
    FAILS(mopla_run_builder_finish(builder, &again), MOPLA_INVALID_INPUT, "has finished");
    mopla_run_builder_destroy(builder);
    EXPECT_SAME(applied_transposed(keep_operator(A), VECTOR(0)), VECTOR(0, 0), 2);
}

TEST_FILE(kernels, runs)
{
    tcase_add_loop_test(tests, every_shape_multiplies_both_ways_in_every_format, 0, SHAPES);
    tcase_add_test(tests, the_matrix_does_not_depend_on_its_blocks);
    tcase_add_test(tests, constraints_may_come_between_runs);
    tcase_add_test(tests, gaia_in_runs_is_gaia_in_a_fraction_of_the_memory);
    tcase_add_test(tests, a_bad_section_is_named);
    tcase_add_test(tests, a_bad_block_is_named_and_changes_nothing);
    tcase_add_test(tests, a_matrix_may_have_no_rows);
}
