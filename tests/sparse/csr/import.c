#include "tests/support/support.h"

#define INT32(...) ((const int32_t[]){__VA_ARGS__})
#define INT64(...) ((const int64_t[]){__VA_ARGS__})

/* Each is [4 1 0; 1 3 2; 0 2 5]. */
START_TEST(every_form_of_csr_gives_the_same_matrix)
{
    mopla_csr forms[] = {
        mopla_csr_from_int32(3, 3, INT32(0, 2, 5, 7), INT32(0, 1, 0, 1, 2, 1, 2),
                             VECTOR(4, 1, 1, 3, 2, 2, 5)),
        mopla_csr_from_int64(3, 3, INT64(0, 3, 6, 9), INT64(0, 1, 0, 2, 1, 0, 2, 2, 1),
                             VECTOR(1, 1, 3, 2, 3, 1, 7, -2, 2)),
        mopla_csr_from_int32(3, 3, INT32(1, 3, 6, 8), INT32(1, 2, 1, 2, 3, 2, 3),
                             VECTOR(4, 1, 1, 3, 2, 2, 5)),
        mopla_csr_from_int64(3, 3, INT64(1, 2, 4, 6), INT64(1, 2, 1, 2, 3), VECTOR(4, 3, 1, 2, 5)),
        mopla_csr_from_int32(3, 3, INT32(0, 2, 4, 5), INT32(0, 1, 1, 2, 2), VECTOR(4, 1, 3, 2, 5)),
    };
    forms[2].base = forms[3].base = 1;
    forms[3].triangles = forms[4].triangles = MOPLA_TRIANGLES_ONE;
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        mopla_operator *A = packed(&forms[i], MOPLA_AUTO);
        EXPECT_SAME(applied(A, VECTOR(1, 10, 100)), VECTOR(14, 231, 520), 3);
        OK(mopla_sparse_replace_values(A, &forms[(i + 1) % 5]));
        EXPECT_SAME(applied(A, VECTOR(1, 10, 100)), VECTOR(14, 231, 520), 3);
        mopla_csr_info info = MOPLA_CSR_INFO_INIT;
        OK(mopla_csr_describe(ctx, &forms[i], &info));
        ck_assert(info.nonzeros == 7 && info.sum == 18 && info.frobenius_norm == sqrt(60) && info.symmetric);
    }
}

START_TEST(a_long_unsorted_row_with_duplicates_is_summed)
{
    matrix *row = matrix_new(1, 1000, 3000);
    double *x = filled(1000, 0), expected = 0;
    for (int k = 0; k < 3000; k++) {
        const int column = (int)(random_bits() % 1000);
        matrix_add(row, 0, column, k);
        x[column] = column;
        expected += (double)k * column;
    }
    ck_assert(applied(packed(matrix_done(row), MOPLA_AUTO), x)[0] == expected);
}

static void expect_refusal(mopla_csr csr, const char *words)
{
    mopla_operator *A;
    FAILS(mopla_sparse_create(ctx, &csr, NULL, &A), MOPLA_INVALID_INPUT, words);
    ck_assert_ptr_null(A);
}

START_TEST(bad_csr_is_refused_with_its_cause)
{
    expect_refusal(mopla_csr_from_int32(2, 2, INT32(1, 2, 3), INT32(1, 2), VECTOR(1, 1)), "base is 0");
    expect_refusal(mopla_csr_from_int32(2, 2, INT32(0, 2, 1), INT32(0, 1), VECTOR(1, 1)),
                   "row 2 ends before");
    expect_refusal(mopla_csr_from_int32(2, 2, INT32(0, 1, 2), INT32(0, 2), VECTOR(1, 1)),
                   "row 2 has the column index 2");
    expect_refusal(mopla_csr_from_int32(2, 2, INT32(0, 1, 2), INT32(-1, 0), VECTOR(1, 1)), "index -1");
    expect_refusal(mopla_csr_from_int64(1, 2, INT64(0, 1), INT64(1LL << 32), VECTOR(1)), "4294967296");
    expect_refusal(mopla_csr_from_int32(2, 2, INT32(0, 1, 2), INT32(0, 0), VECTOR(1, NAN)),
                   "row 2, column 1 is NaN");
    expect_refusal(mopla_csr_from_int32(1, 1, INT32(0, 2), INT32(0, 0), VECTOR(1e308, 1e308)), "infinite");
    expect_refusal(mopla_csr_from_int32(1LL << 31, 1, INT32(0), NULL, NULL), "each dimension");
    expect_refusal(mopla_csr_from_int32(1, 1, INT32(0, 1), NULL, NULL), "NULL");
    expect_refusal((mopla_csr){0}, "not initialised");
    mopla_csr both = *SQUARE(2, 2, 1, 1, 2);
    both.triangles = MOPLA_TRIANGLES_ONE;
    expect_refusal(both, "above the diagonal");
}

START_TEST(a_description_survives_extreme_values)
{
    mopla_csr_info info = MOPLA_CSR_INFO_INIT;
    OK(mopla_csr_describe(ctx, SQUARE(2, 0x3p900, 1, -0x3p900, 0), &info));
    ck_assert(info.sum == 1 && info.frobenius_norm == sqrt(2 * 1.5 * 1.5) * 0x1p901 && !info.symmetric);
}

TEST_FILE(host, import)
{
    tcase_add_test(tests, every_form_of_csr_gives_the_same_matrix);
    tcase_add_test(tests, a_long_unsorted_row_with_duplicates_is_summed);
    tcase_add_test(tests, bad_csr_is_refused_with_its_cause);
    tcase_add_test(tests, a_description_survives_extreme_values);
}
