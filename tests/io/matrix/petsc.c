#include "tests/support/dumps.h"

#define ENTRIES 4, -2, 0, -1, 5, -2, 0, -1, 6

static void expect_system(const char *path, const mopla_csr *A, const double *b)
{
    mopla_csr *csr;
    double *found, *alone = filled(A->rows, NAN);
    OK(mopla_system_read(ctx, path, &csr, &found));
    ck_assert_int_eq(keep_csr(csr)->rows, A->rows);
    expect_rows(csr, A, 0);
    ck_assert(!found == !b);
    if (!b)
        return;
    EXPECT_SAME(found, b, A->rows);
    mopla_columns_destroy(ctx, found);
    OK(mopla_vector_read(ctx, path, A->rows, alone));
    EXPECT_SAME(alone, b, A->rows);
}

/* PETSc 3.26 wrote the first two, and its PetscBinaryIO.py the others. */
START_TEST(files_that_petsc_wrote_are_read_or_named)
{
#define WRITTEN STORED_FILES "/../fuzz/seeds/system/"
    mopla_csr *csr;
    expect_system(WRITTEN "petsc", SQUARE(3, ENTRIES), VECTOR(0, 3, 16));
    expect_system(WRITTEN "petsc-dense", SQUARE(3, ENTRIES), VECTOR(0, 3, 16));
    expect_system(WRITTEN "petsc-64", SQUARE(3, ENTRIES), VECTOR(0, 3, 16));
    FAILS(mopla_csr_read(ctx, WRITTEN "bad-single", &csr), MOPLA_INVALID_INPUT, "single precision");
    FAILS(mopla_csr_read(ctx, WRITTEN "bad-complex", &csr), MOPLA_INVALID_INPUT, "complex");
}

START_TEST(a_system_of_many_buffers_reads_with_either_index_and_gzipped)
{
    const mopla_csr *A = generated("diffusion:14");
    const double *b = random_values(A->rows);
    const char *name = _i & 2 ? "A.gz" : "A";
    dump d = dump_new(_i & 1 ? 8 : 4, 8);
    dump_matrix(&d, A);
    expect_system(dump_save(&d, name), A, NULL);
    dump_vector(&d, A->rows, b);
    dump_vector(&d, 2, VECTOR(1, 2));
    expect_system(dump_save(&d, name), A, b);
}

START_TEST(the_first_matrix_and_vector_are_found_among_other_objects)
{
    dump d = dump_new(4, 8);
    for (int k = 0; k < 4; k++)
        dump_integer(&d, k == 0 ? PETSC_INDEX_SET : 2);
    dump_vector(&d, 2, VECTOR(7, 8));
    matrix *unsorted = matrix_new(2, 3, 3);
    matrix_add(unsorted, 0, 2, 1);
    matrix_add(unsorted, 0, 0, 5);
    matrix_add(unsorted, 0, 2, 2);
    dump_matrix(&d, matrix_done(unsorted));
    dump_matrix(&d, SQUARE(1, 9));
    dump_integer(&d, PETSC_BAG);
    dump_integer(&d, -5);
    expect_system(dump_save(&d, "A"), from_dense(2, 3, VECTOR(5, 0, 3, 0, 0, 0)), VECTOR(7, 8));
}

static void expect_columns(const char *path, const double *expected)
{
    int64_t count;
    double *columns;
    OK(mopla_columns_read(ctx, path, 3, &count, &columns));
    ck_assert_int_eq(count, 2);
    EXPECT_SAME(columns, expected, 6);
    mopla_columns_destroy(ctx, columns);
}

START_TEST(vectors_and_dense_matrices_serve_as_columns)
{
    double x[3];
    mopla_csr *csr;
    mopla_points *points;
    dump d = dump_new(8, 8), dense = dump_new(4, 8);
    dump_vector(&d, 3, VECTOR(1, 0, 3));
    OK(mopla_vector_read(ctx, dump_save(&d, "b"), 3, x));
    EXPECT_SAME(x, VECTOR(1, 0, 3), 3);
    FAILS(mopla_vector_read(ctx, "b", 2, x), MOPLA_INVALID_INPUT, "has 3 values, but 2");
    FAILS(mopla_csr_read(ctx, "b", &csr), MOPLA_INVALID_INPUT, "no matrix");
    dump_vector(&d, 3, VECTOR(4, 5, 6));
    expect_columns(dump_save(&d, "b"), VECTOR(1, 0, 3, 4, 5, 6));
    FAILS(mopla_vector_read(ctx, "b", 3, x), MOPLA_INVALID_INPUT, "has 2 vectors");
    dump_vector(&d, 1, VECTOR(4));
    FAILS(mopla_vector_read(ctx, dump_save(&d, "b"), 3, x), MOPLA_INVALID_INPUT, "differ in length");
    dump_dense(&dense, 3, 2, VECTOR(1, 4, 0, 5, 3, 6));
    expect_columns(dump_save(&dense, "B"), VECTOR(1, 0, 3, 4, 5, 6));
    OK(mopla_points_read(ctx, "B", 3, &points));
    EXPECT_SAME(points->coordinates, VECTOR(1, 4, 0, 5, 3, 6), 6);
    mopla_points_destroy(points);
}

/* Each is 64-bit integers, among which a small number stands for a value. */
#define INFINITE 0x7ff0000000000000
static const struct {
    int count;
    int64_t numbers[12];
    const char *words;
} faults[] = {
    {3, {PETSC_MATRIX, 1, 1}, "matrix at byte 0: the file ends within it"},
    {6, {PETSC_MATRIX, 1, 1, 1, 1, 0}, "is it truncated?"},
    {6, {PETSC_MATRIX, 2000000000, 2000000000, INT64_MAX, 1, 0}, "is it truncated?"},
    {5, {PETSC_MATRIX, 2000000000, 2000000000, -1, 1}, "is it truncated?"},
    {4, {PETSC_MATRIX, 2000000000, 0, -1}, "rows empty"},
    {4, {PETSC_MATRIX, -1, 1, 0}, "each dimension"},
    {4, {PETSC_MATRIX, 1, 1, -2}, "is negative"},
    {8, {PETSC_MATRIX, 2, 2, 1, 2, -1, 0, 1}, "row 2 has a negative length"},
    {8, {PETSC_MATRIX, 2, 2, 1, INT64_MAX, INT64_MAX, 0, 1}, "do not add up to the 1 entries"},
    {8, {PETSC_MATRIX, 2, 2, 1, 0, 0, 0, 1}, "do not add up"},
    {8, {PETSC_MATRIX, 2, 2, 1, 0, 1, 2, 1}, "row 2 has the column index 2"},
    {8, {PETSC_MATRIX, 2, 2, 1, 0, 1, -1, 1}, "column index -1"},
    {7, {PETSC_MATRIX, 1, 1, 1, 1, 0, INFINITE}, "row 1, column 1 is infinite"},
    {8, {PETSC_MATRIX, 1, 1, -1, 1, 5, 5, 5}, "no object of PETSc's follows"},
    {7, {PETSC_MATRIX, 1, 1, -1, 1, PETSC_VECTOR, INT64_MAX}, "vector at byte 40: the file ends"},
    {8, {PETSC_MATRIX, 1, 1, -1, 1, PETSC_VECTOR, 1, INFINITE}, "value 1 of vector 1 is not finite"},
    {9, {PETSC_MATRIX, 1, 1, -1, 1, PETSC_VECTOR, 2, 1, 1}, "no right-hand side for the 1 rows"},
    {2, {PETSC_BAG, 1}, "no Mat or Vec"},
};

START_TEST(a_bad_file_is_refused_with_its_cause)
{
    mopla_csr *csr;
    double *b;
    dump d = dump_new(8, 8);
    for (int k = 0; k < faults[_i].count; k++)
        dump_integer(&d, faults[_i].numbers[k]);
    FAILS(mopla_system_read(ctx, dump_save(&d, "A.dat"), &csr, &b), MOPLA_INVALID_INPUT, faults[_i].words);
    ck_assert(!csr && !b && strstr(mopla_context_message(ctx), "A.dat"));
}

/* In single precision, this matrix and its vector are as long as the matrix would be in double. */
START_TEST(other_precisions_are_named)
{
    mopla_csr *csr;
    dump d = dump_new(_i & 1 ? 8 : 4, _i & 2 ? 16 : 4);
    dump_matrix(&d, SQUARE(2, 1, 2, 3, 4));
    if (_i & 4)
        dump_vector(&d, 2, VECTOR(5, 6));
    FAILS(mopla_csr_read(ctx, dump_save(&d, "A"), &csr), MOPLA_INVALID_INPUT, _i & 2 ? "complex" : "single");
}

START_TEST(columns_are_not_guessed_among_matrices)
{
    dump d = dump_new(4, 8);
    dump_matrix(&d, SQUARE(1, 2));
    dump_matrix(&d, SQUARE(1, 3));
    FAILS(mopla_vector_read(ctx, dump_save(&d, "AB"), 1, VECTOR(0)), MOPLA_INVALID_INPUT, "has 2 matrices");
}

START_TEST(other_readers_name_the_format)
{
    mopla_edges *edges;
    mopla_table *table;
    const char *path = WRITTEN "petsc";
    FAILS(mopla_edges_read(ctx, path, NULL, &edges, NULL), MOPLA_INVALID_INPUT, "PETSc's binary");
    FAILS(mopla_table_read(ctx, path, &table), MOPLA_INVALID_INPUT, "PETSc's binary");
}

static mopla_status read_written(job *j)
{
    double *b;
    STEP(mopla_context_create(&target, &j->ctx));
    STEP(mopla_system_read(j->ctx, WRITTEN "petsc", &j->read, &b));
    mopla_columns_destroy(j->ctx, b);
    STEP(mopla_system_read(j->ctx, WRITTEN "amgx", &j->made, &b));
    mopla_columns_destroy(j->ctx, b);
    return mopla_vector_read(j->ctx, WRITTEN "petsc-dense", 3, VECTOR(0, 0, 0));
}

START_TEST(each_failed_allocation_leaks_nothing)
{
    expect_clean_failures(read_written, 15);
}

TEST_FILE(host, petsc)
{
    tcase_add_test(tests, files_that_petsc_wrote_are_read_or_named);
    tcase_add_loop_test(tests, a_system_of_many_buffers_reads_with_either_index_and_gzipped, 0, 4);
    tcase_add_test(tests, the_first_matrix_and_vector_are_found_among_other_objects);
    tcase_add_test(tests, vectors_and_dense_matrices_serve_as_columns);
    tcase_add_loop_test(tests, a_bad_file_is_refused_with_its_cause, 0, sizeof faults / sizeof *faults);
    tcase_add_loop_test(tests, other_precisions_are_named, 0, 8);
    tcase_add_test(tests, columns_are_not_guessed_among_matrices);
    tcase_add_test(tests, other_readers_name_the_format);
    tcase_add_test(tests, each_failed_allocation_leaks_nothing);
}
