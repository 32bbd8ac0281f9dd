/* accuracy_study [SITES [REPLICAS [ACCURACY]]]: does a narrow factor change the estimates?
 *
 * For each of four Matern models it simulates fields, and fits each in FP64 and at the accuracy. It prints
 * the largest difference between the two over the spread of the estimates, and draws their box plots in
 * study.svg. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <mopla/mopla.h>

enum { MODELS = 4, PARAMETERS = 3, MOST_REPLICAS = 1000 };
static const char *const names[PARAMETERS] = {"variance", "range", "smoothness"};
static const double truths[MODELS][PARAMETERS] = {{1, 0.03, 0.5}, {1, 0.03, 1}, {1, 0.3, 0.5}, {1, 0.3, 1}};

/* By model, parameter, FP64 or narrow, and replica. */
static double estimates[MODELS][PARAMETERS][2][MOST_REPLICAS];

static bool fit(mopla_context *ctx, const mopla_sites *sites, const double *field, double accuracy,
                mopla_covariance *c)
{
    mopla_cholesky_options factoring = MOPLA_CHOLESKY_OPTIONS_INIT;
    mopla_fit_options options = MOPLA_FIT_OPTIONS_INIT;
    factoring.accuracy = accuracy;
    options.standard_errors = false;
    *c = (mopla_covariance)MOPLA_COVARIANCE_INIT;
    c->nugget = 0;
    mopla_geo *geo;
    const bool failed = mopla_geo_create(ctx, sites, field, MOPLA_MEAN_ZERO, &factoring, &geo) ||
                        mopla_geo_fit(geo, c, &options, NULL);
    mopla_geo_destroy(geo);
    return !failed;
}

static bool study(mopla_context *ctx, const mopla_sites *sites, int model, int replicas, double accuracy,
                  double *fields)
{
    const double *truth = truths[model];
    mopla_covariance c = {sizeof c, MOPLA_KERNEL_MATERN, truth[0], truth[1], truth[2], .nugget = 0};
    mopla_cholesky_options exact = MOPLA_CHOLESKY_OPTIONS_INIT;
    exact.accuracy = 0;
    if (mopla_geo_simulate(ctx, sites, &c, &exact, (uint64_t)model, replicas, fields) != MOPLA_OK)
        return false;
    for (int r = 0; r < replicas; r++)
        for (int narrow = 0; narrow < 2; narrow++) {
            if (!fit(ctx, sites, fields + r * sites->count, narrow ? accuracy : 0, &c))
                return false;
            estimates[model][0][narrow][r] = c.variance;
            estimates[model][1][narrow][r] = c.range;
            estimates[model][2][narrow][r] = c.smoothness;
        }
    return true;
}

static void print_model(int model, int replicas)
{
    for (int p = 0; p < PARAMETERS; p++) {
        const double *exact = estimates[model][p][0], *narrow = estimates[model][p][1];
        double mean = 0, squares = 0, difference = 0;
        for (int r = 0; r < replicas; r++)
            mean += exact[r] / replicas;
        for (int r = 0; r < replicas; r++) {
            squares += (exact[r] - mean) * (exact[r] - mean);
            difference = fmax(difference, fabs(narrow[r] - exact[r]));
        }
        const double spread = sqrt(squares / (replicas - 1));
        printf("%5d  %-10s %8.3g %10.4g %10.2g %21.1e\n", model + 1, names[p], truths[model][p], mean, spread,
               difference / spread);
    }
    fflush(stdout);
}

/* Needs gnuplot. */
static bool draw(int replicas, double accuracy)
{
    FILE *script = fopen("study.gp", "w");
    if (!script)
        return false;
    fprintf(script,
            "set terminal svg size 1000,1100 background 'white'\nset output 'study.svg'\nset multiplot "
            "layout %d,%d\n"
            "unset key\nset style fill solid 0.3\nset xtics ('FP64' 1, '%g' 2)\nset xrange [0.4:2.6]\n",
            MODELS, PARAMETERS, accuracy);
    for (int model = 0; model < MODELS; model++)
        for (int p = 0; p < PARAMETERS; p++) {
            fputs("$fits << END\n", script);
            for (int r = 0; r < replicas; r++)
                fprintf(script, "%.9g %.9g\n", estimates[model][p][0][r], estimates[model][p][1][r]);
            fprintf(script,
                    "END\nset title 'model %d: %s'\nplot for [k=1:2] $fits using (k):k with boxplot "
                    "pointtype 6, %g dashtype 2 linecolor 'black'\n",
                    model + 1, names[p], truths[model][p]);
        }
    fputs("unset multiplot\n", script);
    return fclose(script) == 0 &&
           system("gnuplot study.gp") == 0; // NOLINT(cert-env33-c): the command is fixed
}

int main(int argc, char **argv)
{
    const long n = argc > 1 ? strtol(argv[1], NULL, 10) : 1600,
               replicas = argc > 2 ? strtol(argv[2], NULL, 10) : 30;
    const double accuracy = argc > 3 ? strtod(argv[3], NULL) : 1e-9;
    if (argc > 4 || n < 10 || n > 1000000 || replicas < 2 || replicas > MOST_REPLICAS || !(accuracy > 0)) {
        fprintf(stderr, "usage: accuracy_study [SITES (1600) [REPLICAS (30; 2 to %d) [ACCURACY (1e-9)]]]\n",
                MOST_REPLICAS);
        return 2;
    }
    double *coordinates = malloc((size_t)(n * (2 + replicas)) * sizeof *coordinates);
    const mopla_sites sites = mopla_sites_from(n, 2, coordinates);
    mopla_context *ctx = NULL;
    bool succeeded = coordinates && mopla_context_create(NULL, &ctx) == MOPLA_OK &&
                     mopla_sites_generate(ctx, n, 2, 0.4, 1, coordinates) == MOPLA_OK;
    printf("model  parameter      true  FP64 mean     spread  difference over spread\n");
    for (int model = 0; model < MODELS && succeeded; model++)
        if ((succeeded = study(ctx, &sites, model, (int)replicas, accuracy, coordinates + 2 * n)))
            print_model(model, (int)replicas);
    if (!succeeded)
        fprintf(stderr, "%s\n", mopla_context_message(ctx));
    else if (!draw((int)replicas, accuracy))
        fprintf(stderr, "study.svg was not drawn: that needs gnuplot, and a folder that can be written\n");
    mopla_context_destroy(ctx);
    free(coordinates);
    return !succeeded;
}
