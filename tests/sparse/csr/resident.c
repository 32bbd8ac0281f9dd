/* CSR arrays in the back end's memory: wrapped, packed, or as new values. */
#include "tests/support/support.h"

static const struct {
    int row_start_bits, column_bits, base;
} forms[] = {{32, 32, 0}, {64, 64, 1}, {64, 32, 0}, {32, 64, 1}};
enum { FORMS = sizeof forms / sizeof *forms };

static const mopla_csr *in_form(const mopla_csr *csr, int form)
{
    return csr_on_device(csr, forms[form].row_start_bits, forms[form].column_bits, forms[form].base);
}

/* [4 1; 1 3], with row 1 backwards and its 4 in two parts. */
static const mopla_csr *untidy(void)
{
    matrix *A = matrix_new(2, 2, 5);
    matrix_add(A, 0, 1, 1);
    matrix_add(A, 0, 0, 1.5);
    matrix_add(A, 0, 0, 2.5);
    matrix_add(A, 1, 0, 1);
    matrix_add(A, 1, 1, 3);
    return matrix_done(A);
}

START_TEST(a_wrapped_matrix_solves_with_the_blocks_of_a_packed_one)
{
    const mopla_csr *csr = generated("elasticity:4");
    mopla_operator *A = wrapped_matrix(in_form(csr, _i)), *M = blocks_of(A, 0, MOPLA_AUTO);
    const double *b = random_values(csr->rows);
    expect_product(csr, b, applied(A, b), 0);
    ck_assert_int_eq(info_of(M).largest_block, 3);
    EXPECT_SAME(applied(M, b), applied(blocks_of(packed(csr, MOPLA_AUTO), 0, MOPLA_AUTO), b), csr->rows);
    double *x = filled(csr->rows, 0);
    OK(solved(A, M, NULL, b, x).status);
    ck_assert_double_le(true_residual(csr, b, x), 1.01e-10);
}

START_TEST(a_wrapped_matrix_follows_its_values_on_vectors_of_any_alignment)
{
    const mopla_csr *csr = in_form(from_dense(2, 3, VECTOR(1, 0, 2, 0, 3, 0)), 0);
    mopla_operator *A = wrapped_matrix(csr);
    OK(mopla_vector_upload(ctx, 3, VECTOR(2, 4, 8), (double *)csr->value));
    double *x = on_device(4, VECTOR(1, 1, 1, 1)), *y = on_device(3, VECTOR(1, 1, 1));
    OK(mopla_apply(A, 2, x + _i, -1, y + _i));
    EXPECT_SAME(on_host(2, y + _i), VECTOR(11, 15), 2);
}

START_TEST(untidy_and_empty_arrays_serve_every_call)
{
    const mopla_csr *csr = in_form(untidy(), _i);
    mopla_operator *replaced = packed(SQUARE(2, 9, 9, 9, 9), MOPLA_AUTO);
    OK(mopla_sparse_replace_values(replaced, csr));
    mopla_operator *const all[] = {wrapped_matrix(csr), packed(csr, MOPLA_AUTO), replaced};
    for (int i = 0; i < 3; i++) {
        EXPECT_SAME(applied(all[i], VECTOR(1, 10)), VECTOR(14, 31), 2);
        ck_assert(applied(blocks_of(all[i], 1, MOPLA_FP64), VECTOR(1, 0))[0] == 0.25);
    }
    EXPECT_SAME(applied(wrapped_matrix(in_form(SQUARE(2, 0, 0, 0, 0), _i)), VECTOR(1, 1)), VECTOR(0, 0), 2);
    ck_assert_int_eq(info_of(wrapped_matrix(in_form(matrix_done(matrix_new(0, 0, 0)), _i))).rows, 0);
}

START_TEST(resident_arrays_pack_as_the_hosts_do)
{
    const mopla_csr *csr = generated(_i % 2 ? "unstructured:700" : "elasticity:4");
    const double *x = random_values(csr->rows);
    mopla_csr ones = *csr, mixed = *csr;
    ones.value = filled(row_begin(csr, csr->rows), 1);
    mixed.value = on_device(row_begin(csr, csr->rows), csr->value);
    const mopla_csr *const sources[] = {in_form(csr, _i % FORMS), &mixed};
    for (int source = 0; source < 2; source++) {
        mopla_operator *A = packed(&ones, (mopla_format)_i), *expected = packed(csr, (mopla_format)_i);
        OK(mopla_sparse_replace_values(A, sources[source]));
        EXPECT_SAME(applied(A, x), applied(expected, x), csr->rows);
        EXPECT_SAME(applied_narrow(A, x), applied_narrow(expected, x), csr->rows);
        EXPECT_SAME(applied(packed(sources[source], (mopla_format)_i), x), applied(expected, x), csr->rows);
    }
}

START_TEST(bad_arrays_are_refused_by_name_and_never_read_out_of_bounds)
{
    static const struct {
        int64_t start[4], column[3];
        double value[3];
        const char *words;
    } cases[] = {{{0, 1, 2, 3}, {0, 3, 2}, {1, 1, 1}, "row 2 has the column index 3"},
                 {{0, 1, 2, 3}, {0, 1, INT64_MIN}, {1, 1, 1}, "row 3 has the column index"},
                 {{0, 900000, 2, 3}, {0, 1, 2}, {1, 1, 1}, "row 2 ends before it starts"},
                 {{0, 1, 2, -3}, {0, 1, 2}, {1, 1, 1}, "row 3 ends before it starts"},
                 {{1, 1, 2, 3}, {0, 1, 2}, {1, 1, 1}, "begins with 1"},
                 {{0, 1, 2, 3}, {0, 1, 2}, {1, NAN, 1}, "row 2, column 2 is NaN"}};
    mopla_operator *A = packed(SQUARE(3, 2, 0, 0, 0, 2, 0, 0, 0, 2), MOPLA_AUTO), *refused;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const mopla_csr csr = mopla_csr_from_int64(3, 3, bytes_on_device(sizeof cases->start, cases[i].start),
                                                   bytes_on_device(sizeof cases->column, cases[i].column),
                                                   on_device(3, cases[i].value));
        FAILS(mopla_sparse_wrap(ctx, &csr, &refused), MOPLA_INVALID_INPUT, cases[i].words);
        FAILS(mopla_sparse_replace_values(A, &csr), MOPLA_INVALID_INPUT, cases[i].words);
    }
    mopla_csr csr = *in_form(SQUARE(3, 1, 0, 0, 1, 1, 0, 0, 1, 1), 0);
    FAILS(mopla_sparse_replace_values(A, &csr), MOPLA_INVALID_INPUT, "row 2, column 1 is not in");
    EXPECT_SAME(applied(A, VECTOR(1, 2, 3)), VECTOR(2, 4, 6), 3);
    const mopla_solver_options cg = using_method(MOPLA_METHOD_CG);
    FAILS(solved(wrapped_matrix(&csr), NULL, &cg, VECTOR(1, 1, 1), VECTOR(0, 0, 0)).status,
          MOPLA_NOT_SYMMETRIC, "not symmetric");
    csr.triangles = MOPLA_TRIANGLES_ONE;
    FAILS(mopla_sparse_wrap(ctx, &csr, &refused), MOPLA_INVALID_INPUT, "one triangle");
    EXPECT_SAME(applied(packed(&csr, MOPLA_AUTO), VECTOR(1, 2, 3)), VECTOR(3, 6, 5), 3);
}

TEST_FILE(kernels, resident)
{
    tcase_add_loop_test(tests, a_wrapped_matrix_solves_with_the_blocks_of_a_packed_one, 0, FORMS);
    tcase_add_loop_test(tests, a_wrapped_matrix_follows_its_values_on_vectors_of_any_alignment, 0, 2);
    tcase_add_loop_test(tests, untidy_and_empty_arrays_serve_every_call, 0, FORMS);
    tcase_add_loop_test(tests, resident_arrays_pack_as_the_hosts_do, MOPLA_AUTO, FORMATS_END);
    tcase_add_test(tests, bad_arrays_are_refused_by_name_and_never_read_out_of_bounds);
}
