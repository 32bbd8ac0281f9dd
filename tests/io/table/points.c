/* The points of a mesh, from files and from generated problems. */
#include "tests/support/support.h"

#define ARRAY "%%MatrixMarket matrix array real general\n"

static mopla_points *points_of(const char *text, int64_t unknowns, int64_t count, int64_t dimensions)
{
    mopla_points *points;
    OK(mopla_points_read(ctx, write_file("points", text), unknowns, &points));
    ck_assert(points->count == count && points->dimensions == dimensions);
    return points;
}

static const char *const same_points[] = {
    ARRAY "3 3\n0.5\n3\n6\n1\n4\n7\n2\n-5\n0\n",
    "A bracket\r\n" ARRAY "% in metres\n3 3\n0.5\n3\n6\n1\n4\n7\n2\n-5\n0\n",
    "0.5 1 2\n3 4 -5\n6 7 0\n",
    "east;north;up\n0,5;1;2\n3;4;-5\n6;7;0\n",
    "node,X,Y,Z,set\n7,0.5,1,2,tip\n8,3,4,-5,\n12,6,7,0,wall\n",
    "z\ty\tx\n2\t1\t0.5\n-5\t4\t3\n0\t7\t6\n",
    ",a,b,c\n0,0.5,1,2\n1,3,4,-5\n2,6,7,0\n",
    ",0.5,1,2,\n,3,4,-5,\n,6,7,0,\n",
};

START_TEST(points_read_alike_however_they_were_saved)
{
    mopla_points *points = points_of(same_points[_i], 9, 3, 3);
    EXPECT_SAME(points->coordinates, VECTOR(0.5, 1, 2, 3, 4, -5, 6, 7, 0), 9);
    ck_assert(!points->components);
    mopla_points_destroy(points);
}

static const char *const plane_unknowns[] = {
    "2 3 9 0\n2 3 9 1\n5 4 9 1\n",
    "2 3 9 1\n2 3 9 2\n5 4 9 2\n",
    "component,x,y\n0,2,3\n1,2,3\n1,5,4\n",
    ARRAY "3 4\n2\n2\n5\n3\n3\n4\n0\n0\n0\n0\n1\n1\n",
};

START_TEST(components_count_from_zero_and_a_plane_loses_its_z)
{
    mopla_points *points = points_of(plane_unknowns[_i], 3, 3, 2);
    EXPECT_SAME(points->coordinates, VECTOR(2, 3, 2, 3, 5, 4), 6);
    ck_assert_mem_eq(points->components, ((int32_t[]){0, 1, 1}), 3 * sizeof(int32_t));
    mopla_points_destroy(points);
}

START_TEST(only_nodes_of_two_unknowns_lose_a_constant_z)
{
    mopla_points_destroy(points_of("2 3 0\n5 4 0\n", 4, 2, 2));
    mopla_points_destroy(points_of("2 3 0\n2 3 0\n5 4 0\n5 4 0\n", 4, 4, 2));
    mopla_points_destroy(points_of("2 3 0\n5 4 0\n", 12, 2, 3));
    mopla_points_destroy(points_of("2 3 0\n5 4 1\n", 4, 2, 3));
}

static const struct {
    const char *text;
    int64_t unknowns;
    const char *words;
} refusals[] = {
    {"1.5\n2.5\n", 2, "has 1 column, but a row is a point"},
    {"5 2 3 4 0\n7 2 3 4 1\n", 2, "has 5 columns"},
    {"5 2\n7 2\n", 5, "2 points for 5 unknowns"},
    {"5 2\n7 2\n", 26, "2 points for 26 unknowns"},
    {"5 2\n7 2\n", 0, "2 points for 0 unknowns"},
    {"5 2 3 0\n7 2 3 0\n", 6, "a component needs a row for each unknown"},
    {"5 2 3 0\n7 2 3 0.5\n", 2, "line 2: the component is 0.5"},
    {"5 2 3 12\n7 2 3 0\n", 2, "line 1: the component is 12"},
    {ARRAY "1 4\n1\n2\n3\n-1\n", 1, "row 1: the component is -1"},
    {"x,y\n5,2\n7,NA\n", 2, "line 3: column 2 has no value"},
    {"1 0.5 2\n2 0.7 2\n3 0.1 4\n", 6, "may only number the rows"},
    {"x,y\nmm,mm\n5,2\n7,1\n", 2, "line 2: 'mm' is not a number"},
    {"", 2, "is empty"},
};

START_TEST(doubtful_points_are_refused)
{
    mopla_points *points;
    FAILS(mopla_points_read(ctx, write_file("points", refusals[_i].text), refusals[_i].unknowns, &points),
          MOPLA_INVALID_INPUT, refusals[_i].words);
    ck_assert(!points);
}

/* Away from the fixed face, a turn about any axis strains nothing. */
START_TEST(generated_elasticity_has_the_points_of_its_nodes)
{
    const mopla_csr *A = generated("elasticity:3");
    mopla_points *points;
    OK(mopla_problem_points(ctx, "poisson:3", &points));
    ck_assert(!points);
    OK(mopla_problem_points(ctx, "elasticity:3", &points));
    ck_assert_int_eq(3 * points->count, A->rows);
    double *turn = filled(A->rows, 0);
    for (int64_t row = 0; row < A->rows; row += 3) {
        turn[row + _i] = -points->coordinates[row + (_i + 1) % 3];
        turn[row + (_i + 1) % 3] = points->coordinates[row + _i];
    }
    mopla_points_destroy(points);
    const double *forces = reference_product(A, turn, false), *sizes = reference_product(A, turn, true);
    for (int64_t row = A->rows / 3; row < A->rows; row++)
        EXPECT_NEAR(forces[row], 0, 81 * 0x1p-52 * sizes[row]);
}

TEST_FILE(host, points)
{
    tcase_add_loop_test(tests, points_read_alike_however_they_were_saved, 0,
                        sizeof same_points / sizeof *same_points);
    tcase_add_loop_test(tests, components_count_from_zero_and_a_plane_loses_its_z, 0,
                        sizeof plane_unknowns / sizeof *plane_unknowns);
    tcase_add_test(tests, only_nodes_of_two_unknowns_lose_a_constant_z);
    tcase_add_loop_test(tests, doubtful_points_are_refused, 0, sizeof refusals / sizeof *refusals);
    tcase_add_loop_test(tests, generated_elasticity_has_the_points_of_its_nodes, 0, 3);
}
