/* astrometry [STARS]: a small sphere reconstruction on the run matrix.
 *
 * A scanning telescope measures each star's position along its scan, 60 times in five years. The unknowns are
 * five for each star, and the telescope's own pointing error, a line between knots in time. A last row fixes
 * the pointing error's mean. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <mopla/mopla.h>

enum { VISITS = 60, STAR = 5, KNOTS = 40, WIDTH = STAR + 2, PARALLAX = 2 };
static const double turn = 6.283185307179586, noise = 0.1; /* milliarcseconds */

/* Park and Miller's generator, so that every machine observes the same sky. */
static double uniform(void)
{
    static int64_t seed = 1;
    seed = seed * 48271 % 2147483647;
    return (double)seed / 2147483647;
}

/* One star's rows, and what the telescope measured. */
static void observe(int64_t star, int64_t first_knot, const double *truth, int64_t indices[VISITS][2],
                    double values[VISITS][WIDTH], double *b)
{
    const double longitude = turn * uniform();
    for (int visit = 0; visit < VISITS; visit++) {
        const double time = uniform(), years = 5 * (time - 0.5), angle = turn * uniform();
        const double knot = floor(time * (KNOTS - 1)), past = time * (KNOTS - 1) - knot;
        const double row[WIDTH] = {sin(angle),
                                   cos(angle),
                                   sin(turn * years - longitude - angle),
                                   years * sin(angle),
                                   years * cos(angle),
                                   1 - past,
                                   past};
        indices[visit][0] = STAR * star;
        indices[visit][1] = first_knot + (int64_t)knot;
        b[visit] = noise * sqrt(12) * (uniform() - 0.5);
        for (int k = 0; k < WIDTH; k++) {
            values[visit][k] = row[k];
            b[visit] += row[k] * truth[k < STAR ? indices[visit][0] + k : indices[visit][1] + k - STAR];
        }
    }
}

static bool build(mopla_context *ctx, int64_t stars, const double *truth, mopla_operator **A, double *b)
{
    const int64_t first_knot = STAR * stars, cols = first_knot + KNOTS;
    const mopla_section sections[] = {mopla_section_runs(1, STAR, 0), mopla_section_runs(1, 2, 0)};
    mopla_run_builder *builder;
    bool failed = mopla_run_builder_create(ctx, VISITS * stars + 1, cols, 2, sections, NULL, &builder);
    for (int64_t star = 0; star < stars && !failed; star++) {
        int64_t indices[VISITS][2];
        double values[VISITS][WIDTH];
        observe(star, first_knot, truth, indices, values, b + VISITS * star);
        failed = mopla_run_builder_append(builder, VISITS, &indices[0][0], &values[0][0]);
    }
    int64_t columns[KNOTS];
    double ones[KNOTS];
    for (int k = 0; k < KNOTS; k++) {
        columns[k] = first_knot + k;
        ones[k] = 1;
        b[VISITS * stars] += truth[first_knot + k];
    }
    const int64_t row_start[] = {0, KNOTS};
    const mopla_csr constraint = mopla_csr_from_int64(1, cols, row_start, columns, ones);
    failed =
        failed || mopla_run_builder_append_csr(builder, &constraint) || mopla_run_builder_finish(builder, A);
    mopla_run_builder_destroy(builder);
    return !failed;
}

int main(int argc, char **argv)
{
    const int64_t stars = argc > 1 ? strtol(argv[1], NULL, 10) : 1000;
    if (stars < 1 || stars > 10000000) {
        fprintf(stderr, "usage: astrometry [STARS], from 1 to 10000000\n");
        return EXIT_FAILURE;
    }
    const int64_t m = VISITS * stars + 1, n = STAR * stars + KNOTS, chosen = PARALLAX;
    double *b = calloc((size_t)(m + 2 * n), sizeof *b), error = 0;
    if (!b)
        return EXIT_FAILURE;
    double *x = b + m, *truth = x + n;
    for (int64_t j = 0; j < n; j++)
        truth[j] = 10 * uniform();

    mopla_context *ctx;
    mopla_operator *A = NULL;
    mopla_lsqr *lsqr = NULL;
    mopla_lsqr_report report = MOPLA_LSQR_REPORT_INIT;
    const bool failed = mopla_context_create(NULL, &ctx) || !build(ctx, stars, truth, &A, b) ||
                        mopla_lsqr_create(A, NULL, &lsqr) || mopla_lsqr_solve(lsqr, b, x, &report) ||
                        mopla_lsqr_exact_errors(lsqr, 1, &chosen, &error);
    if (failed)
        fprintf(stderr, "%s\n", mopla_context_message(ctx));
    else
        printf("after %d iterations the first star's parallax is %.3f +- %.3f mas; the truth is %.3f\n",
               (int)report.iterations, x[PARALLAX], error, truth[PARALLAX]);
    mopla_lsqr_destroy(lsqr);
    mopla_operator_destroy(A);
    mopla_context_destroy(ctx);
    free(b);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
