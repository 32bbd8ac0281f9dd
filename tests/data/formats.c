/* Matrix Market files from other projects, against the verdicts in their expected.tsv. */
#include "tests/support/support.h"

static void expect_numbers(const char *name, const mopla_csr *csr, char *numbers)
{
    mopla_csr_info info = MOPLA_CSR_INFO_INIT;
    OK(mopla_csr_describe(ctx, csr, &info));
    double weighted = 0, size = 0;
    for (int64_t i = 0; i < csr->rows; i++)
        for (int64_t e = row_begin(csr, i); e < row_begin(csr, i + 1); e++) {
            const double term = csr->value[e] * (double)(i + 1 + 2 * (column_at(csr, e) + 1));
            weighted += term;
            size += fabs(term);
        }
    const double found[] = {(double)csr->rows, (double)csr->cols,   (double)info.nonzeros,
                            info.sum,          info.frobenius_norm, weighted};
    for (int k = 0; k < 6; k++) {
        const double expected = strtod(numbers, &numbers),
                     slack = k < 3 ? 0 : (double)info.nonzeros * DBL_EPSILON * size;
        EXPECT(fabs(found[k] - expected) <= slack, "%s: number %d is %.17g, not %.17g", name, k + 1, found[k],
               expected);
    }
}

START_TEST(each_file_gets_its_verdict)
{
    char *table = read_file(data_path("formats", "expected.tsv"));
    int files = 0;
    strsep(&table, "\n");
    for (char *line; (line = strsep(&table, "\n")) && *line; files++) {
        const char *name = strsep(&line, "\t"), *verdict = strsep(&line, "\t");
        mopla_csr *csr;
        const mopla_status status = mopla_csr_read(ctx, data_path("formats", name), &csr);
        EXPECT(strcmp(verdict, status == MOPLA_OK ? "refuse" : "read") != 0, "%s: %s", name,
               status == MOPLA_OK ? "was read" : mopla_context_message(ctx));
        if (status == MOPLA_OK)
            expect_numbers(name, keep_csr(csr), line);
        else
            FAILS(status, MOPLA_INVALID_INPUT, strstr(name, ".rsa") ? "Harwell-Boeing" : ", line ");
    }
    ck_assert_int_gt(files, 50);
}

TEST_FILE(data, formats)
{
    tcase_add_test(tests, each_file_gets_its_verdict);
}
