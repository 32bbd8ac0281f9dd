/* mpiexec -n P*Q mopla_tests_mpi P Q DEVICE */
#include "tests/mpi/ranks.h"

enum { MOST_TESTS = 128 };

int rank, ranks;
mopla_mpi_options grid = MOPLA_MPI_OPTIONS_INIT;

static const char *names[MOST_TESTS];
static int tests;

void use_ranks(int64_t largest_message)
{
    mopla_context *made;
    mopla_mpi_options options = grid;
    options.largest_message = largest_message;
    EXPECT(mopla_mpi_context_create(MPI_COMM_WORLD, &target, &options, &made) == MOPLA_OK, "%s",
           mopla_context_message(made));
    use_made_context(made);
}

void expect_same_on_all(const void *bytes, size_t count)
{
    void *first = memcpy(scratch((int64_t)count, 1), bytes, count);
    MPI_Bcast(first, (int)count, MPI_BYTE, 0, MPI_COMM_WORLD);
    EXPECT(memcmp(first, bytes, count) == 0, "rank %d differs from the first", rank);
}

void expect_one_message(const mopla_context *failed)
{
    char message[1024] = "";
    strncpy(message, mopla_context_message(failed), sizeof message - 1);
    expect_same_on_all(message, sizeof message);
}

void add_test(Suite *suite, const TTest *test)
{
    TCase *one = tcase_create(names[tests++] = test->name);
    tcase_add_checked_fixture(one, test_begin, test_end);
    tcase_add_test(one, test);
    suite_add_tcase(suite, one);
}

int main(int argc, char **argv)
{
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    grid.grid_rows = argc == 4 ? (int)strtol(argv[1], NULL, 10) : 0;
    grid.grid_cols = argc == 4 ? (int)strtol(argv[2], NULL, 10) : 0;
    if (grid.grid_rows * grid.grid_cols != ranks) {
        fprintf(stderr, "usage: mpiexec -n P*Q mopla_tests_mpi P Q DEVICE, with the mpiexec of this MPI\n");
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
    target.device = argv[3];
    target.threads = 1;

    Suite *suite = suite_create("mpi");
    add_dense_tests(suite);
    add_geo_tests(suite);
    add_sparse_tests(suite);
    add_mesh_tests(suite);
    add_multigrid_tests(suite);
    add_form_tests(suite);
    add_least_squares_tests(suite);
    add_graph_tests(suite);
    add_file_tests(suite);
    add_failure_tests(suite);
    SRunner *runner = srunner_create(suite);
    srunner_set_fork_status(runner, CK_NOFORK);
    for (int k = 0; k < tests; k++) {
        srunner_run(runner, NULL, names[k], CK_SILENT);
        if (srunner_ntests_failed(runner) > 0 || srunner_ntests_run(runner) != k + 1) {
            srunner_print(runner, CK_NORMAL);
            fflush(stdout);
            MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
        }
    }
    if (rank == 0)
        srunner_print(runner, CK_NORMAL);
    srunner_free(runner);
    return MPI_Finalize();
}
