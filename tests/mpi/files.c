/* Ranks that share the reading of a file get what one process gets. Each has its own copy of the file. */
#include "tests/mpi/ranks.h"
#include "tests/support/dumps.h"

#define BANNER "%%MatrixMarket matrix "

enum { N = 41, COUNT = 400, MOST_FILES = 32 };

static int64_t sum_over(int64_t count, bool only_lower_ranks)
{
    int64_t sum = 0;
    (only_lower_ranks ? MPI_Exscan : MPI_Allreduce)(&count, &sum, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    return only_lower_ranks && rank == 0 ? 0 : sum;
}

/* Returns how many files were refused. */
static int expect_as_alone(int count, const char *const *paths)
{
    mopla_csr *wholes[MOST_FILES], *csr;
    double *loads[MOST_FILES], *b;
    char messages[MOST_FILES][1024];
    int refused = 0;
    for (int k = 0; k < count; k++) {
        refused += mopla_system_read(ctx, paths[k], &wholes[k], &b) != MOPLA_OK;
        snprintf(messages[k], sizeof messages[k], "%s", mopla_context_message(ctx));
        loads[k] = b ? part_of((share){wholes[k]->rows, .own = wholes[k]->rows}, b) : NULL;
        mopla_columns_destroy(ctx, b);
    }
    use_ranks(0);
    for (int k = 0; k < count; k++) {
        if (!wholes[k]) {
            ALL_FAIL(mopla_system_read(ctx, paths[k], &csr, &b), MOPLA_INVALID_INPUT, messages[k]);
            continue;
        }
        OK(mopla_system_read(ctx, paths[k], &csr, &b));
        ck_assert_int_eq(sum_over(keep_csr(csr)->rows, false), wholes[k]->rows);
        expect_rows(csr, keep_csr(wholes[k]), sum_over(csr->rows, true));
        ck_assert(!b == !loads[k]);
        if (b)
            EXPECT_SAME(b, loads[k], wholes[k]->rows);
        mopla_columns_destroy(ctx, b);
    }
    return refused;
}

typedef struct form {
    const char *header, *line; /* the second is a format for a row, a column and a value */
    int lines;
    int odd_place; /* the line after which `odd` comes; and `last` ends the file */
    const char *odd, *last;
} form;

/* The entries are below the diagonal, in no order, and often the same. Their sums depend on their order. */
static const char *write_form(int number, form f)
{
    char *name = scratch(16, 1), *text = scratch(f.lines + 32, 64), *end = stpcpy(text, f.header);
    const bool is_array = strstr(f.header, "array");
    for (int k = 0; k < f.lines; k++) {
        const int row = 2 + (int)(random_bits() % (N - 1)),
                  column = row - 1 - (int)(random_bits() % 3) * (row / 3);
        const double value = k % 7 == 0 ? 0 : ldexp(*random_values(1), k % 40);
        end +=
            is_array ? sprintf(end, f.line, value) : sprintf(end, f.line, row, column + (column < 1), value);
        end = stpcpy(end, f.odd && k == f.odd_place ? f.odd : "");
    }
    stpcpy(end, f.last ? f.last : "");
    snprintf(name, 16, "%d.mtx", number);
    return write_file(name, text);
}

static int expect_forms_as_alone(int count, const form *forms)
{
    const char *paths[MOST_FILES];
    for (int k = 0; k < count; k++)
        paths[k] = write_form(k, forms[k]);
    return expect_as_alone(count, paths);
}

#define GENERAL BANNER "coordinate real general\n"
#define SYMMETRIC BANNER "coordinate real symmetric\n"
#define LINE "%d %d %.17g\n"
#define TEN "1.5 2.5 3.5\n4\n5\n6\n7\n8\n9\n10\n"
#define VALUES TEN TEN TEN TEN "41\n"

START_TEST(matrix_market_gives_the_bits_that_one_process_gets)
{
    static const form forms[] = {
        {GENERAL "41 41 400\n", LINE, .lines = COUNT},
        {GENERAL "41 50 401\r\n", "%d %d %.17g\r\n", COUNT, .last = "41 50 1"},
        {SYMMETRIC "41 41 401\r", "%d %d %.17g\r", COUNT, 200, "\r% note\r\r7 7 1.234\r", "% end\r"},
        {BANNER "coordinate real skew-symmetric\n41 41 400\n", "%d,%d,%.17g\n\n", .lines = COUNT},
        {BANNER "coordinate pattern symmetric\n41 41 400\n", "%d %d\n", .lines = COUNT},
        {GENERAL "41 41 402\n", "%d %d %.0f\n", COUNT, 100, "1 1 2,5\n", "1 1 1,234\n"},
        {BANNER "array real general\n20 20\n", "%.17g\n", .lines = COUNT},
        {BANNER "array real symmetric\n20 20\n", "%.17g\n", 209, 99, "1.234\n", NULL},
        {BANNER "array real skew-symmetric\n20 20\n", "%.17g\n", .lines = 190},
        {GENERAL "%%AMGX diagonal rhs solution\n41 41 400\n", LINE, COUNT, .last = VALUES VALUES VALUES},
        {SYMMETRIC "%%AMGX base0 rhs\n42 42 400\n", LINE, COUNT, .last = "42\n0\n" VALUES},
        {SYMMETRIC "41 41 3\n1 1 1\n", LINE, 0, .last = "41 41 2\n41 1 3\n"},
        {GENERAL "41 41 1\n", LINE, .lines = 1},
        {GENERAL "0 0 0", LINE, .lines = 0},
    };
    ck_assert_int_eq(expect_forms_as_alone(sizeof forms / sizeof *forms, forms), 0);
}

START_TEST(a_fault_gets_the_message_that_one_process_gives)
{
    static const form forms[] = {
        {GENERAL "41 41 401\n", LINE, .lines = COUNT},
        {GENERAL "41 41 230\n", LINE, .lines = COUNT},
        {GENERAL "41 41 400\n", LINE, COUNT, .last = "\n\n1 1 1\n"},
        {GENERAL "41 41 402\n", LINE "\n", COUNT, 311, "1 1\n", "1 1 x\n"},
        {GENERAL "41 41 402\n", LINE, COUNT, 30, "1 42 1\n1 1 nan\n", NULL},
        {SYMMETRIC "41 41 401\n", "%d %d %.17g\r", COUNT, 250, "1 2 1\n", NULL},
        {GENERAL "41 41 402\n", "%d %d %.0f\n", COUNT, 100, "1 1 1.234\n", "1 1 2,5\n"},
        {GENERAL "41 41 402\n", "%d %d %.0f\n", COUNT, 100, "1 1 2,5\n", "1 1 1.234\n"},
        {GENERAL "41 41 402\n", LINE, COUNT, 3, "41 1 1e308\n", "41 1 1e308\n"},
        {GENERAL "%%AMGX rhs\n41 41 400\n", LINE, COUNT, .last = TEN},
        {GENERAL "41 41 900000000000000000\n", LINE, .lines = COUNT},
        {GENERAL "41 41 900000000000\n", LINE, .lines = 50000},
    };
    ck_assert_int_eq(expect_forms_as_alone(sizeof forms / sizeof *forms, forms),
                     sizeof forms / sizeof *forms);
}

START_TEST(binary_gzipped_and_overlong_files_read_as_on_one_process)
{
    const mopla_csr *A = generated("transport:4");
    dump d = dump_new(8, 8), dense = dump_new(4, 8);
    dump_matrix(&d, A);
    dump_vector(&d, A->rows, random_values(A->rows));
    dump_dense(&dense, 20, 3, random_values(60));
    OK(mopla_csr_write(ctx, "A.mtx.gz", generated("elasticity:2")));
    char *text = memset(scratch(2 << 20, 1), ' ', (2 << 20) - 1);
    *stpcpy(text, GENERAL "2 2 2\n1 1 1\n") = '2';
    const char *paths[8] = {dump_save(&d, "A"), dump_save(&d, "A.gz"), dump_save(&dense, "dense"), "A.mtx.gz",
                            write_file("long", text)};
    d.bytes[8 * (4 + A->rows + row_begin(A, A->rows)) - 2] = 1;
    paths[5] = dump_save(&d, "last-column");
    d.bytes[8 * (4 + A->rows) - 1]++;
    paths[6] = dump_save(&d, "last-length");
    d.size /= 2;
    paths[7] = dump_save(&d, "half");
    ck_assert_int_eq(expect_as_alone(8, paths), 4);
}

static double weighted_sum(const mopla_edges *edges)
{
    double sum = 0;
    for (int64_t k = 0; k < edges->count; k++)
        sum += 1 + 3.0 * ((const int32_t *)edges->from)[k] + 1000.0 * ((const int32_t *)edges->to)[k];
    return sum;
}

START_TEST(each_edge_of_a_matrix_goes_to_one_rank)
{
    const char *path = write_form(0, (form){SYMMETRIC "41 41 400\n", LINE, .lines = COUNT});
    mopla_edges *whole, *edges;
    OK(mopla_edges_read(ctx, path, NULL, &whole, NULL));
    use_ranks(0);
    OK(mopla_edges_read(ctx, path, NULL, &edges, NULL));
    ck_assert_int_eq(sum_over((int64_t)weighted_sum(keep_edges(edges)), false),
                     (int64_t)weighted_sum(keep_edges(whole)));
    ck_assert_int_le(edges->count, 3 * COUNT / 2 / ranks);
}

/* By all of this process's system calls; 0 where Linux does not count them. */
static int64_t bytes_read(void)
{
    char line[64];
    FILE *file = fopen("/proc/self/io", "r");
    ck_assert(file && fgets(line, sizeof line, file) && fclose(file) == 0);
    return strtoll(line + strlen("rchar:"), NULL, 10);
}

/* Beside its share, a rank reads the first buffer; and of a symmetric text, the first piece. */
START_TEST(a_rank_reads_little_more_than_its_share)
{
    const mopla_csr *A = generated("diffusion:20");
    dump d = dump_new(4, 8);
    dump_matrix(&d, A);
    OK(mopla_csr_write(ctx, "A.mtx", A));
    const char *paths[] = {"A.mtx", dump_save(&d, "A")};
    const int64_t sizes[] = {(int64_t)strlen(read_file("A.mtx")), (int64_t)d.size};
    use_ranks(0);
    for (int k = 0; k < 2; k++) {
        mopla_csr *csr;
        const int64_t before = bytes_read();
        OK(mopla_csr_read(ctx, paths[k], &csr));
        ck_assert_int_le(bytes_read() - before, sizes[k] * 5 / 4 / ranks + 400000);
        expect_rows(keep_csr(csr), A, sum_over(csr->rows, true));
    }
}

START_TEST(ranks_with_different_files_are_refused)
{
    mopla_csr *csr;
    dump d = dump_new(4, 8);
    dump_matrix(&d, SQUARE(1, 1));
    write_file("A.mtx", GENERAL "1 1 1\n1 1 1\n");
    const char *others[] = {dump_save(&d, "A"), write_file("B.mtx", GENERAL "2 2 1\n1 1 1\n"),
                            write_file("C.mtx", GENERAL "1 1 1\n1 1 1.5\n")};
    use_ranks(0);
    for (int k = 0; k < 3 && ranks > 1; k++)
        ALL_FAIL(mopla_csr_read(ctx, rank == 1 ? others[k] : "A.mtx", &csr), MOPLA_INVALID_INPUT,
                 "same file");
}

void add_file_tests(Suite *suite)
{
    add_test(suite, matrix_market_gives_the_bits_that_one_process_gets);
    add_test(suite, a_fault_gets_the_message_that_one_process_gives);
    add_test(suite, binary_gzipped_and_overlong_files_read_as_on_one_process);
    add_test(suite, each_edge_of_a_matrix_goes_to_one_rank);
    add_test(suite, a_rank_reads_little_more_than_its_share);
    add_test(suite, ranks_with_different_files_are_refused);
}
