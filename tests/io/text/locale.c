/* Files under a Turkish locale: a decimal comma, and an I that is not the capital of i. */
#include <locale.h>
#include <unistd.h>

#include "tests/support/support.h"

static void use_turkish(void)
{
    ck_assert(system("localedef -i tr_TR -f ISO-8859-9 ./comma") == 0); // NOLINT(cert-env33-c)
    setenv("LOCPATH", getcwd(scratch(4096, 1), 4096), 1);
    ck_assert(setlocale(LC_ALL, "comma") && *localeconv()->decimal_point == ',');
}

START_TEST(files_do_not_depend_on_the_locale)
{
    use_turkish();
    mopla_csr *csr;
    OK(mopla_csr_read(
        ctx, write_file("A", "%%MATRIXMARKET MATRIX COORDINATE REAL SYMMETRIC\n1 1 1\n1 1 0.5\n"), &csr));
    OK(mopla_csr_write(ctx, "A", keep_csr(csr)));
    ck_assert(strstr(read_file("A"), "1 1 0.5\n"));

    mopla_table *table;
    int64_t column;
    double value;
    OK(mopla_table_read(ctx, write_file("sites", "x,ZINC\n1,2.5\n"), &table));
    OK(mopla_table_find(keep_table(table), "zinc", &column));
    OK(mopla_table_number(table, 0, column, &value));
    ck_assert(value == 2.5);

    OK(mopla_plan_read(ctx,
                       write_file("plan", "VERSION: 1\nbuffers: {a: {range: [0, 1.5], format: FIXED16}}")));
    OK(mopla_plan_write(ctx, "plan"));
    ck_assert(strstr(read_file("plan"), "1.5]") && strstr(read_file("plan"), "fixed16"));
    ck_assert(generated("POISSON:2")->rows == 8 && *localeconv()->decimal_point == ',');
    ck_assert(setlocale(LC_ALL, "C"));
}

TEST_FILE(host, locale)
{
    if (access("/usr/share/i18n/locales/tr_TR", R_OK) == 0)
        tcase_add_test(tests, files_do_not_depend_on_the_locale);
    else
        skip_unadded("files in a Turkish locale, as Debian's locales package is not installed");
}
