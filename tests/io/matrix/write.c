#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/support.h"

START_TEST(a_matrix_reads_back_exactly)
{
    const char *path = _i & 1 ? "A.mtx.gz" : "A.mtx";
    const mopla_csr *csr = _i & 2 ? generated("elasticity:6") : from_dense(3, 5, random_values(15));
    mopla_csr *read;
    OK(mopla_csr_write(ctx, path, csr));
    OK(mopla_csr_read(ctx, path, &read));
    ck_assert(keep_csr(read)->rows == csr->rows && read->cols == csr->cols);
    ck_assert(memcmp(read->row_start, csr->row_start, (size_t)(csr->rows + 1) * sizeof(int64_t)) == 0);
    for (int64_t e = 0; e < row_begin(csr, csr->rows); e++)
        EXPECT(read->value[e] == csr->value[e] && column_at(read, e) == column_at(csr, e), "entry %d",
               (int)e);
    ck_assert(read_file(path)[0] == (_i & 1 ? 0x1f : '%'));
}

START_TEST(a_vector_reads_back_exactly)
{
    const double x[] = {DBL_MAX, -DBL_TRUE_MIN, 0.1, 1.0 / 3, 0, -0.0};
    double read[6];
    OK(mopla_vector_write(ctx, "x.mtx", 6, x));
    OK(mopla_vector_read(ctx, "x.mtx", 6, read));
    EXPECT_SAME(read, x, 6);
}

START_TEST(a_failed_write_leaves_the_earlier_file_and_nothing_else)
{
    write_file("x.mtx", "earlier");
    const double *x = random_values(100000);
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){_i ? 1000000 : 1000, usual.rlim_max});
    const mopla_status status = mopla_vector_write(ctx, "x.mtx", _i ? 100000 : 100, x);
    setrlimit(RLIMIT_FSIZE, &usual);
    FAILS(status, MOPLA_CANNOT_WRITE, "x.mtx: File too large");
    FAILS(mopla_vector_write(ctx, "x.mtx", 2, VECTOR(1, NAN)), MOPLA_INVALID_INPUT, "entry 2");
    FAILS(mopla_vector_write(ctx, "absent/x.mtx", 1, x), MOPLA_CANNOT_WRITE, "absent/x.mtx");
    ck_assert_str_eq(read_file("x.mtx"), "earlier");
    ck_assert_int_eq(count_files(), 1);
}

/* The limit's signal ends the process in the middle of a write, as any kill might. */
START_TEST(a_kill_while_writing_leaves_the_earlier_file)
{
    write_file("x.mtx", "earlier");
    const double *x = random_values(100000);
    if (fork() == 0) {
        signal(SIGXFSZ, SIG_DFL);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000000, 1000000});
        _exit((int)mopla_vector_write(ctx, "x.mtx", 100000, x));
    }
    int status;
    ck_assert(wait(&status) > 0 && WIFSIGNALED(status) && WTERMSIG(status) == SIGXFSZ);
    ck_assert_str_eq(read_file("x.mtx"), "earlier");
}

START_TEST(replacing_a_file_keeps_its_links_and_permissions)
{
    struct stat status;
    ck_assert(chmod(write_file("real", "earlier"), 0600) == 0 && symlink("real", "link") == 0);
    OK(mopla_file_write(ctx, "link", 3, "new"));
    ck_assert_str_eq(read_file("real"), "new");
    ck_assert(stat("real", &status) == 0 && (status.st_mode & 0777) == 0600);
    ck_assert(mkdir("folder", 0700) == 0 && symlink("future", "folder/link") == 0 &&
              symlink("loop", "loop") == 0);
    OK(mopla_file_write(ctx, "folder/link", 3, "new"));
    ck_assert_str_eq(read_file("folder/future"), "new");
    FAILS(mopla_file_write(ctx, "loop", 3, "new"), MOPLA_CANNOT_WRITE, "loop");
}

TEST_FILE(host, write)
{
    tcase_add_loop_test(tests, a_matrix_reads_back_exactly, 0, 4);
    tcase_add_test(tests, a_vector_reads_back_exactly);
    tcase_add_loop_test(tests, a_failed_write_leaves_the_earlier_file_and_nothing_else, 0, 2);
    tcase_add_test(tests, a_kill_while_writing_leaves_the_earlier_file);
    tcase_add_test(tests, replacing_a_file_keeps_its_links_and_permissions);
}
