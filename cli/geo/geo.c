#include "cli/geo/geo.h"

#include <stdlib.h>
#include <string.h>

#include "cli/common/files.h"
#include "cli/common/flags.h"
#include "cli/common/messages.h"
#include "cli/common/print.h"
#include "cli/common/ranks.h"
#include "cli/common/trial.h"
#include "cli/plot/maps.h"
#include "cli/plot/plot.h"

enum { USUAL_NEIGHBOURS = 30 };

static int check_request(const invocation *run, const geo_request *request)
{
    const bool has_targets = request->action == PREDICT || request->action == SIMULATE;
    if (!request->data && request->action != SIMULATE)
        return print_error(EXIT_BAD_INPUT, "geo needs a table of data: see mopla geo --help");
    if (!request->data && !request->at && request->sites == 0)
        return print_error(EXIT_BAD_INPUT, "geo simulate needs sites: --sites N, or a table of them");
    if ((request->at || request->sites > 0) && !has_targets)
        return print_error(EXIT_BAD_INPUT, "--at and --sites are for predict and simulate");
    if (request->at && request->sites > 0)
        return print_error(EXIT_BAD_INPUT, "give either --at or --sites");
    if (request->replicas > 1 && request->action != SIMULATE)
        return print_error(EXIT_BAD_INPUT, "--replicas is for simulate");
    if (request->folds > 0 && request->action != VALIDATE)
        return print_error(EXIT_BAD_INPUT, "--folds is for validate");
    if (request->lonlat && request->planar)
        return print_error(EXIT_BAD_INPUT, "give either --lonlat or --planar");
    if (request->model && request->action == FIT)
        return print_error(EXIT_BAD_INPUT, "fit writes a model with --out; --model is for the other actions");
    const char *inputs[] = {request->data, request->at, request->model},
               *outputs[] = {request->out, request->plot};
    PASS_EXIT(
        check_files(run, inputs, sizeof inputs / sizeof *inputs, outputs, sizeof outputs / sizeof *outputs));
    return check_plot_path(request->plot);
}

/* The flags, then the model, then the defaults. */
static int settle_request(geo_request *r)
{
    const double *given = r->parameters;
    r->neighbours_were_given = r->neighbours > 0;
    if (r->model)
        PASS_EXIT(load_model(r));
    r->kernel = r->kernel == NOT_GIVEN ? MOPLA_KERNEL_MATERN : r->kernel;
    r->mean = r->mean == NOT_GIVEN ? MOPLA_MEAN_CONSTANT : r->mean;
    r->likelihood = r->likelihood == NOT_GIVEN ? MOPLA_LIKELIHOOD_AUTO : r->likelihood;
    r->neighbours = r->neighbours == 0 ? USUAL_NEIGHBOURS : r->neighbours;
    r->cholesky.arithmetic = (mopla_arithmetic)r->arithmetic;
    r->anisotropy |= !isnan(given[MOPLA_PARAMETER_RATIO]) || !isnan(given[MOPLA_PARAMETER_ANGLE]);
    r->fits = r->action == FIT || (r->action == VALIDATE && (isnan(given[MOPLA_PARAMETER_VARIANCE]) ||
                                                             isnan(given[MOPLA_PARAMETER_RANGE])));
    for (int p = 0; p < PARAMETERS; p++)
        if (given[p] == 0 && p != MOPLA_PARAMETER_NUGGET && p != MOPLA_PARAMETER_ANGLE)
            return print_error(EXIT_BAD_INPUT, "--%s must be above 0", parameter_flags[p]);
    if (!r->time && !isnan(given[MOPLA_PARAMETER_TIME_RANGE]))
        return print_error(EXIT_BAD_INPUT, "--time-range needs --time, which names the column of times");
    if (r->kernel != MOPLA_KERNEL_MATERN && !isnan(given[MOPLA_PARAMETER_SMOOTHNESS]))
        print_error(EXIT_DONE,
                    "warning: the squared exponential has no smoothness, so --smoothness is not used");
    return EXIT_DONE;
}

/* A fit estimates whatever is still open. */
static int settle_covariance(const geo_request *r, mopla_covariance *c)
{
    const double *p = r->parameters;
    *c = (mopla_covariance){sizeof *c,
                            (mopla_kernel)r->kernel,
                            p[0],
                            p[1],
                            p[2],
                            p[3],
                            r->anisotropy ? p[4] : 1,
                            p[5],
                            p[6],
                            (mopla_likelihood_kind)r->likelihood,
                            r->reml,
                            r->neighbours};
    if (r->fits)
        return EXIT_DONE;
    if (isnan(c->variance) || isnan(c->range))
        return print_error(EXIT_BAD_INPUT,
                           "give --variance and --range, or a --model that geo fit --out has saved");
    if (isnan(c->ratio) || (r->time && isnan(c->time_range)))
        return print_error(EXIT_BAD_INPUT, "give --%s too, or a --model that was fitted with --%s",
                           isnan(c->ratio) ? "ratio" : "time-range", isnan(c->ratio) ? "anisotropy" : "time");
    c->smoothness = isnan(c->smoothness) ? 0.5 : c->smoothness;
    c->nugget = isnan(c->nugget) ? 0 : c->nugget;
    c->angle = isnan(c->angle) ? 0 : c->angle;
    return EXIT_DONE;
}

static int read_input(const invocation *run, geo_request *request, geo_outcome *outcome)
{
    const bool conditioned = is_conditioned(request);
    if (conditioned) {
        PASS_EXIT(read_data(run, request, &outcome->data));
        PASS_EXIT(settle_repeats(run, request, outcome->covariance.nugget, &outcome->data));
    }
    if (request->anisotropy && conditioned && request->lonlat)
        return print_error(EXIT_BAD_INPUT,
                           "anisotropy is for a plane: project the coordinates, or give --planar");
    if (request->action == LOGLIK || request->action == FIT)
        return EXIT_DONE;
    const char *sites = conditioned || request->at ? request->at : request->data;
    if (request->action != VALIDATE)
        PASS_EXIT(sites ? read_targets(run, request, sites, &outcome->data, &outcome->targets)
                        : make_targets(run, request, &outcome->data, &outcome->targets));
    const bool with_variances = request->action != SIMULATE;
    const size_t count = (size_t)sites_of_values(request, outcome)->sites.count;
    outcome->values =
        calloc((with_variances ? 3 : 2) * count * (size_t)request->replicas + 1, sizeof(double));
    outcome->variances = with_variances ? calloc(count + 1, sizeof(double)) : NULL;
    return outcome->values && (outcome->variances || !with_variances)
               ? EXIT_DONE
               : print_error(EXIT_RESOURCE, "out of memory");
}

static int draw(const invocation *run, const geo_request *request, const geo_outcome *o)
{
    const site_table *named = o->data.table ? &o->data : &o->targets;
    const char *title = named->table ? named->path : "simulated field";
    if (request->action == VALIDATE)
        return plot_variogram(run, request->plot, title,
                              request->anisotropy || request->time ? "distance, scaled to the range"
                              : request->lonlat                    ? "distance (km)"
                                                                   : "distance",
                              o->covariance.nugget, &o->variogram);
    if (!o->values)
        return o->neighbours > 0 ? print_error(EXIT_DONE, "warning: the neighbour likelihood has no tiles to "
                                                          "plot; geo validate plots the variogram")
                                 : plot_precision(run, request->plot, title, mopla_geo_factor(o->geo));
    short_text axes[3];
    site_values v = {.sites = &o->targets.sites,
                     .name = request->action == PREDICT ? "predicted mean" : "value",
                     .values = o->values,
                     .variances = o->variances};
    for (int k = 0; k < v.sites->dimensions; k++) {
        axes[k] = column_label(named, k);
        v.axes[k] = axes[k].text;
    }
    return plot_values(run, request->plot, title, &v);
}

/* A model that did not converge is reported and saved too, since it can say so. A table of values cannot. */
static int deliver(const invocation *run, geo_request *request, geo_outcome *o)
{
    const bool has_result = o->status == MOPLA_OK || (o->status == MOPLA_NOT_CONVERGED && !o->values);
    if (!has_result && run->json && (o->status == MOPLA_NOT_DEFINITE || o->inaccurate))
        print_geo_json(run, request, o);
    const int exit_status = conclude(run, o->status);
    if (!has_result)
        return exit_status;
    if (!o->geo)
        PASS_EXIT(add_saved_mean(request, &o->targets.sites, o->values));
    if (o->values && request->action != VALIDATE && !request->out && !run->json && !request->plot)
        request->out = "-";
    if (request->out)
        PASS_EXIT(o->values ? write_values(run, request, o) : save_model(run, request, o));
    if (run->json)
        print_geo_json(run, request, o);
    else if (!run->quiet)
        print_geo_summary(is_standard_stream(request->out) ? stderr : stdout, run, request, o);
    print_geo_warnings(request, o);
    if (request->plot)
        PASS_EXIT(draw(run, request, o));
    return exit_status;
}

static int prepare(const invocation *run, geo_request *request, geo_outcome *outcome)
{
    PASS_EXIT(check_request(run, request));
    PASS_EXIT(settle_request(request));
    PASS_EXIT(settle_covariance(request, &outcome->covariance));
    return read_input(run, request, outcome);
}

static int run_geo(const invocation *run, geo_request *request, geo_outcome *outcome)
{
    PASS_EXIT(ranks_agree(prepare(run, request, outcome)));
    compute_geo(run, request, outcome);
    if (run->trial)
        return trial_answer(
            run, outcome->status, outcome->setup_seconds + outcome->solve_seconds,
            outcome->values ? sites_of_values(request, outcome)->sites.count * request->replicas : 1,
            outcome->values ? outcome->values : &outcome->likelihood.log_likelihood, 2);
    outcome->sent = ranks_traffic(run->ctx);
    return ranks_is_first() ? deliver(run, request, outcome) : EXIT_DONE;
}

int geo_command(const invocation *tuning, int argc, char **argv)
{
    geo_request r = {.action = argc > 1 ? find_choice(ACTIONS, argv[1]) : NOT_GIVEN,
                     .kernel = NOT_GIVEN,
                     .mean = NOT_GIVEN,
                     .likelihood = NOT_GIVEN,
                     .parameters = {NAN, NAN, NAN, NAN, NAN, NAN, NAN},
                     .dimensions = 2,
                     .seed = 1,
                     .replicas = 1,
                     .max_evaluations = 1000,
                     .cholesky = MOPLA_CHOLESKY_OPTIONS_INIT};
    const flag flags[] = {
        {"coords", "A[,B[,C]]", FLAG_TEXT, &r.coords,
         .help = "the coordinates' columns, by name or number (x,y or lon,lat)"},
        {"value", "NAME", FLAG_TEXT, &r.value, .help = "the measurements' column (the only other one)"},
        {"lonlat", "", FLAG_SWITCH, &r.lonlat,
         .help = "the coordinates are degrees on the Earth, and the range is in km (if named lon and lat)"},
        {"planar", "", FLAG_SWITCH, &r.planar,
         .help = "they are on a plane, whatever their columns are called"},
        {"kernel", KERNELS, FLAG_CHOICE, &r.kernel, .help = "(matern)"},
        {"variance", "X", FLAG_NUMBER, &r.parameters[0], .help = "fit holds each parameter that is given"},
        {"range", "X", FLAG_NUMBER, &r.parameters[1], .help = "in the coordinates' units"},
        {"smoothness", "X", FLAG_NUMBER, &r.parameters[2], .help = "Matern's (0.5, except in fit)"},
        {"nugget", "X", FLAG_NUMBER, &r.parameters[3],
         .help = "the variance of the noise (0, except in fit)"},
        {"anisotropy", "", FLAG_SWITCH, &r.anisotropy, .help = "the range depends on the direction"},
        {"ratio", "X", FLAG_NUMBER, &r.parameters[4],
         .help = "of the range along the angle to that across it"},
        {"angle", "X", FLAG_NUMBER, &r.parameters[5],
         .help = "in degrees, anticlockwise from the first axis"},
        {"time", "COLUMN", FLAG_TEXT, &r.time, .help = "one more coordinate, with a range of its own"},
        {"time-range", "X", FLAG_NUMBER, &r.parameters[6], .help = "in that column's unit"},
        {"noise", "COLUMN", FLAG_TEXT, &r.noise,
         .help = "known variances of the measurements, added to the nugget"},
        {"mean", MEANS, FLAG_CHOICE, &r.mean, .help = "(constant)"},
        {"covariates", "A,B,...", FLAG_TEXT, &r.covariates,
         .help = "columns that are further terms of the mean"},
        {"reml", "", FLAG_SWITCH, &r.reml,
         .help = "use the restricted likelihood, which allows for the fitted mean"},
        {"likelihood", LIKELIHOODS, FLAG_CHOICE, &r.likelihood,
         .help = "(auto: exact, unless its factor cannot fit in memory)"},
        {"neighbours", "M", FLAG_COUNT, &r.neighbours, "of each site, in the approximate likelihood (30)", 1,
         MOPLA_MAX_NEIGHBOURS / 2},
        {"model", "FIT.json", FLAG_TEXT, &r.model, .help = "take all of the above from a saved fit"},
        {"at", "SITES.csv", FLAG_TEXT, &r.at, .help = "where to predict or simulate"},
        {"sites", "N", FLAG_COUNT, &r.sites, "or at N points of a grid (2500 for predict)", 1, 100000000},
        {"dimensions", "N", FLAG_COUNT, &r.dimensions, "of that grid, where there are no data (2)", 1, 3},
        {"noisy", "", FLAG_SWITCH, &r.noisy, .help = "add the nugget to the predicted variances"},
        {"folds", "K", FLAG_COUNT, &r.folds, "for validate (leave one out at a time)", 2, INT32_MAX},
        {"seed", "N", FLAG_COUNT, &r.seed, "(1)", 0, 1000000000000000},
        {"replicas", "N", FLAG_COUNT, &r.replicas, "how many fields to simulate (1)", 1, 1000000},
        {"max-evaluations", "N", FLAG_COUNT, &r.max_evaluations, "of the likelihood, in a fit (1000)", 1,
         1000000},
        {"accuracy", "X", FLAG_NUMBER, &r.cholesky.accuracy,
         .help = "the factor's backward error; 0 for FP64 (whatever keeps the results right)"},
        {"arithmetic", ARITHMETICS, FLAG_CHOICE, &r.arithmetic,
         .help = "of dense tiles; low-rank ones use fp64 (fp64)"},
        {"tiles", TILE_KINDS, FLAG_CHOICE, &r.tiles, .help = "of the factor (auto: whichever is faster)"},
        {"tile-size", "N", FLAG_COUNT, &r.cholesky.tile_size, "(by the number of sites, and the device)", 1,
         MOPLA_MAX_TILE_SIZE},
        {"out", "FILE", FLAG_TEXT, &r.out,
         .help = "the model, as JSON; or the values, as CSV (standard output)"},
        {"plot", "FILE.svg|png", FLAG_TEXT, &r.plot,
         .help = "the tiles' formats and ranks, a map of the values, or the variogram"},
        {0}};
    const command_usage usage = {
        "geo " ACTIONS " DATA.csv [FLAGS]",
        "A Gaussian-process model of measurements at sites: its log-likelihood, its maximum-likelihood fit,\n"
        "kriging, random fields, or its scores in cross-validation. simulate is conditional on DATA if --at "
        "or\n"
        "--sites says where; otherwise it is plain, at the sites of --sites, --at or DATA. Its values "
        "include\n"
        "the nugget's noise. validate fits first, unless it has a model or --variance and --range.",
        "geo fit soil.csv --coords x,y --value zinc --out fit.json\n"
        "         mopla geo predict soil.csv --model fit.json --out grid.csv --plot map.png",
        .flags = flags, .ranks = TALL_GRID};
    const bool has_action = r.action != NOT_GIVEN;
    if (!has_action && !(argc == 2 && (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0)))
        return print_error(EXIT_BAD_INPUT, "geo needs %s first: see mopla geo --help", ACTIONS);
    argv[has_action] = argv[0];
    invocation run;
    int exit_status;
    if (!invocation_begin(&run, tuning, &usage, argc - has_action, argv + has_action, &exit_status))
        return exit_status;
    r.data = run.operand;
    r.cholesky.tiles = (mopla_tiles)r.tiles;
    geo_outcome outcome = {.likelihood = {sizeof outcome.likelihood, NAN, .error = NAN},
                           .fit = MOPLA_FIT_REPORT_INIT,
                           .scores = {sizeof outcome.scores, NAN, NAN, NAN},
                           .doubled = {NAN, NAN, NAN, NAN}};
    exit_status = run_geo(&run, &r, &outcome);
    free(outcome.values);
    free(outcome.variances);
    mopla_geo_destroy(outcome.geo);
    site_table_release(&outcome.data);
    site_table_release(&outcome.targets);
    json_decref(r.saved);
    return invocation_end(&run, exit_status);
}
