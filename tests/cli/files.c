/* No result replaces an input, or another result. */
#include "tests/support/support.h"

#define MAKE_INPUTS                                                                                      \
    "$mopla generate poisson:2 --out A.mtx --quiet && seq 8 >b.txt && printf '1 2\\n2 3\\n' >g.txt && "  \
    "echo 1 >p.txt && printf 'x,v\\n0,1\\n1,2\\n3,2\\n' >d.csv && printf 'version: 1\\n' >plan.yaml && " \
    "ln -s b.txt soft.svg && ln b.txt hard.txt && ln -s later.svg dangling && cksum *.* >sums && "

static const struct {
    const char *script, *words;
} clashes[] = {
    {"$mopla tune pagerank g.txt --max-error 1e-6 --out g.txt", "is an input"},
    {"$mopla tune solve A.mtx --rhs b.txt --out hard.txt", "is an input"},
    {"$mopla tune solve A.mtx --rhs b.txt --plot soft.svg", "is an input"},
    {"$mopla tune solve A.mtx --plan plan.yaml --out plan.yaml", "is an input"},
    {"$mopla tune solve A.mtx --out dangling --plot later.svg", "two results"},
    {"solve A.mtx --rhs b.txt --out b.txt", "is an input"},
    {"solve A.mtx --rhs b.txt --x0 b.txt --out ./b.txt", "is an input"},
    {"solve A.mtx --rhs hard.txt --plot soft.svg", "is an input"},
    {"solve A.mtx --x0 b.txt --plot soft.svg", "is an input"},
    {"solve A.mtx --coords d.csv --out d.csv", "is an input"},
    {"solve A.mtx --near-null b.txt --out hard.txt", "is an input"},
    {"solve A.mtx --fields b.txt --out hard.txt", "is an input"},
    {"solve --problem poisson:2 --schur A.mtx --out A.mtx", "is an input"},
    {"solve A.mtx --null-space b.txt --plot soft.svg", "is an input"},
    {"solve - --out A.mtx <A.mtx", "is an input"},
    {"solve A.mtx --out dangling --plot ./later.svg", "two results"},
    {"lsqr A.mtx --rhs b.txt --errors-out soft.svg", "is an input"},
    {"lsqr A.mtx --x0 b.txt --errors-out b.txt", "is an input"},
    {"lsqr A.mtx --x0 b.txt --out b.txt --errors-out hard.txt", "two results"},
    {"lsqr A.mtx --rhs b.txt --checkpoint b.txt", "is an input"},
    {"pagerank g.txt --personalize p.txt --out p.txt", "is an input"},
    {"geo fit d.csv --out d.csv", "is an input"},
    {"geo predict d.csv --at hard.txt --plot soft.svg", "is an input"},
};

START_TEST(a_clash_is_refused_before_any_work)
{
    char script[1024];
    snprintf(script, sizeof script, "%s%s", MAKE_INPUTS, clashes[_i].script);
    const run result = expect_exit(script, 2);
    EXPECT(strstr(result.err, clashes[_i].words), "%s", result.err);
    expect_exit("cksum *.* | cmp - sums", 0);
}

START_TEST(a_start_can_be_updated)
{
    expect_exit(MAKE_INPUTS "solve A.mtx --x0 b.txt --out b.txt && lsqr A.mtx --x0 b.txt --out ./b.txt && "
                            "pagerank g.txt --x0 p.txt --out p.txt",
                0);
    double x[8];
    OK(mopla_vector_read(ctx, "b.txt", 8, x));
    EXPECT_NEAR(x[7], 1, 1e-8);
}

TEST_FILE(command, files)
{
    tcase_add_loop_test(tests, a_clash_is_refused_before_any_work, 0, sizeof clashes / sizeof *clashes);
    tcase_add_test(tests, a_start_can_be_updated);
}
