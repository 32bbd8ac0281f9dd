/* The outcome of `mopla geo`, for a person and for a script. */
#include <inttypes.h>

#include "cli/common/factor_report.h"
#include "cli/common/flags.h"
#include "cli/common/messages.h"
#include "cli/common/print.h"
#include "cli/geo/geo.h"

/* Differences of log-likelihoods matter from about 1. */
static const double notable_error = 0.01;

static void print_data(FILE *stream, const geo_request *request, const site_table *data)
{
    fprintf(stream, "%s: %" PRId64 " sites at ", data->path, data->sites.count);
    for (int k = 0; k < data->sites.dimensions; k++)
        fprintf(stream, "%s%s", k ? ", " : "(", column_label(data, k).text);
    fprintf(stream, ")%s", request->lonlat ? " on the sphere" : "");
    if (data->has_time)
        fprintf(stream, " and time %s", column_label(data, used_columns(data) - 1).text);
    fprintf(stream, ", with values in column %s%s\n", column_label(data, used_columns(data)).text,
            data->has_noise ? " and known noise" : "");
}

static void print_parameters(FILE *stream, const geo_request *request, const geo_outcome *outcome)
{
    const mopla_covariance *c = &outcome->covariance;
    fprintf(stream, "  kernel          %s\n",
            c->kernel == MOPLA_KERNEL_MATERN ? "Matern" : "squared exponential");
    for (int p = 0; p < PARAMETERS; p++) {
        if (!has_parameter(request, p) || isnan(parameter_of(c, p)))
            continue;
        fprintf(stream, "  %-16s%.6g%s", parameter_names[p], parameter_of(c, p),
                p == MOPLA_PARAMETER_RANGE && request->lonlat ? " km"
                : p == MOPLA_PARAMETER_ANGLE                  ? " degrees"
                                                              : "");
        if (request->fits && !isnan(outcome->fit.standard_errors[p]))
            fprintf(stream, " +- %.2g", outcome->fit.standard_errors[p]);
        else if (request->fits)
            fputs(!isnan(request->parameters[p]) ? " (fixed)"
                  : outcome->fit.on_bound[p]
                      ? " (on a bound)"
                      : " (no standard error: the likelihood is too flat, or too noisy at this --accuracy)",
                  stream);
        fputc('\n', stream);
    }
}

static void print_mean(FILE *stream, const geo_request *request, const geo_outcome *outcome)
{
    const mopla_likelihood *likelihood = &outcome->likelihood;
    const site_table *data = &outcome->data;
    const int64_t first_column = data->sites.dimensions + data->sites.covariate_count - likelihood->terms;
    fprintf(stream, "  mean            %s", likelihood->terms == 0 ? "0" : "");
    for (int64_t k = 0; k < likelihood->terms; k++) {
        fprintf(stream, "%s%.6g +- %.2g", k ? ",\n                  " : "", likelihood->coefficients[k],
                likelihood->coefficient_errors[k]);
        if (k > 0 || request->mean == MOPLA_MEAN_ZERO)
            fprintf(stream, " times %s", column_label(data, first_column + k).text);
        if (k == 1 && request->lonlat && request->mean == MOPLA_MEAN_LINEAR)
            fprintf(stream, " (from %g to %g)", data->west, data->west + 360);
    }
    fputc('\n', stream);
}

static void print_approximation(FILE *stream, const geo_request *request, const geo_outcome *outcome)
{
    const doubling *d = &outcome->doubled;
    fprintf(stream, "  likelihood      approximate, by %d neighbours\n", outcome->neighbours);
    if (!isnan(d->log_likelihood))
        fprintf(stream, "  with %-11dthe log-likelihood changes by %+.3g\n", 2 * outcome->neighbours,
                d->log_likelihood);
    if (!isnan(d->estimates))
        fprintf(stream, "%18sthe estimates move by up to %.2g standard errors\n", "", d->estimates);
    if (!isnan(d->values))
        fprintf(stream, "  with %-11dthe %s move by %.2g of their deviations", 2 * outcome->neighbours,
                request->action == SIMULATE ? "values" : "means", d->values);
    if (!isnan(d->variances))
        fprintf(stream, ", and the variances by %.2g%%", 100 * d->variances);
    if (!isnan(d->values))
        fputs(" (RMS)\n", stream);
}

static void print_scores(FILE *stream, const geo_request *request, const mopla_scores *scores)
{
    if (request->folds > 0)
        fprintf(stream, "\nin %" PRId64 " folds", request->folds);
    else
        fputs("\nleaving one out", stream);
    fprintf(stream, ": RMSE %.6g, CRPS %.6g, and the 95%% intervals cover %.1f%%", scores->rmse, scores->crps,
            100 * scores->coverage);
}

void print_geo_summary(FILE *stream, const invocation *run, const geo_request *request,
                       const geo_outcome *outcome)
{
    if (outcome->data.table)
        print_data(stream, request, &outcome->data);
    if (outcome->geo && isnan(outcome->likelihood.log_likelihood))
        fputs("no log-likelihood, as even FP64 cannot give it to within 0.01", stream);
    else if (outcome->geo)
        fprintf(stream, "%s%slog-likelihood %.6f, with a rounding error of about %.0e",
                outcome->neighbours > 0 ? "approximate " : "", request->reml ? "restricted " : "",
                outcome->likelihood.log_likelihood, outcome->likelihood.error);
    if (request->fits)
        fprintf(stream, "; %" PRId64 " evaluations", outcome->fit.evaluations);
    if (request->action == VALIDATE)
        print_scores(stream, request, &outcome->scores);
    else if (outcome->values)
        fprintf(stream, "%s%s at %" PRId64 " sites%s", outcome->geo ? "\n" : "",
                request->action == PREDICT ? "predicted" : "simulated", outcome->targets.sites.count,
                request->action == SIMULATE && outcome->geo ? ", conditional on the data" : "");
    fputc('\n', stream);
    print_parameters(stream, request, outcome);
    if (outcome->geo)
        print_mean(stream, request, outcome);
    if (outcome->neighbours > 0)
        print_approximation(stream, request, outcome);
    if (mopla_geo_factor(outcome->geo)) {
        print_factor(stream, mopla_geo_factor(outcome->geo));
        fprintf(stream, "  accuracy        %g\n",
                summarise_factor(mopla_geo_factor(outcome->geo)).report.accuracy);
    }
    print_traffic(stream, 16, outcome->sent);
    fprintf(stream, "  time            %.3g s (%s)\n", outcome->setup_seconds + outcome->solve_seconds,
            device_text(run->ctx).text);
}

void print_geo_warnings(const geo_request *request, const geo_outcome *outcome)
{
    if (request->fits && outcome->data.sites.count < 2 * (4 + 2 * request->anisotropy +
                                                          outcome->data.has_time + outcome->likelihood.terms))
        print_error(EXIT_DONE,
                    "warning: %" PRId64 " sites say little about the parameters; fix those that you know",
                    outcome->data.sites.count);
    for (int p = 0; p < PARAMETERS; p++)
        if (outcome->fit.on_bound[p])
            print_error(EXIT_DONE, "warning: the %s ended on the %s bound of its search; --%s would fix it",
                        parameter_names[p], outcome->fit.on_bound[p] < 0 ? "lower" : "upper",
                        parameter_flags[p]);
    if (outcome->neighbours == 0 && request->neighbours_were_given &&
        request->likelihood == MOPLA_LIKELIHOOD_AUTO)
        print_error(EXIT_DONE, "warning: the results are exact; --neighbours is for --likelihood neighbours");
    if (outcome->neighbours > 0 && request->likelihood == MOPLA_LIKELIHOOD_AUTO)
        print_error(EXIT_DONE,
                    "warning: the exact factor cannot fit in memory, so the results are approximate, by %d "
                    "neighbours",
                    outcome->neighbours);
    if (outcome->likelihood.error > notable_error && !outcome->inaccurate &&
        !isnan(outcome->likelihood.log_likelihood))
        print_error(EXIT_DONE,
                    "warning: rounding may have moved the log-likelihood by %.1g: use %sa larger nugget",
                    outcome->likelihood.error, outcome->neighbours > 0 ? "" : "a smaller --accuracy, or ");
}

static json_t *doubling_json(const geo_request *request, const geo_outcome *outcome)
{
    const doubling *d = &outcome->doubled;
    return json_pack("{si so so so so}", "neighbours", 2 * outcome->neighbours, "log_likelihood",
                     json_finite(d->log_likelihood), "estimates", json_finite(d->estimates),
                     request->action == SIMULATE ? "values" : "means", json_finite(d->values), "variances",
                     json_finite(d->variances));
}

void print_geo_json(const invocation *run, const geo_request *request, const geo_outcome *outcome)
{
    const bool succeeded = outcome->status == MOPLA_OK;
    const char *status = succeeded                                ? "converged"
                         : outcome->inaccurate                    ? "inaccurate"
                         : outcome->status == MOPLA_NOT_CONVERGED ? "limit reached"
                                                                  : mopla_status_name(outcome->status);
    json_t *buffers = json_object();
    json_t *object = json_pack("{ss ss sb sI sf sf ss si sI so so}", "status", status, "message",
                               succeeded ? "" : mopla_context_message(run->ctx), "converged", succeeded,
                               "iterations", (json_int_t)outcome->fit.evaluations, "setup_seconds",
                               outcome->setup_seconds, "solve_seconds", outcome->solve_seconds, "device",
                               mopla_context_device(run->ctx), "threads", mopla_context_threads(run->ctx),
                               "skipped_rows", (json_int_t)outcome->data.skipped, "log_likelihood_error",
                               json_finite(outcome->likelihood.error), "buffers", buffers);
    json_object_update_new(object, model_json(request, outcome));
    if (mopla_geo_factor(outcome->geo))
        add_factor_json(object, buffers, mopla_geo_factor(outcome->geo));
    add_traffic_json(object, outcome->sent);
    if (outcome->neighbours > 0)
        json_object_set_new(object, "doubling", doubling_json(request, outcome));
    const int64_t count = sites_of_values(request, outcome)->sites.count;
    if (request->action == VALIDATE)
        json_object_update_new(object, json_pack("{so so so sI}", "rmse", json_finite(outcome->scores.rmse),
                                                 "crps", json_finite(outcome->scores.crps), "coverage",
                                                 json_finite(outcome->scores.coverage), "folds",
                                                 (json_int_t)(request->folds > 0 ? request->folds : count)));
    if (outcome->values)
        json_object_set_new(object, "targets", json_integer(count));
    if (outcome->values && succeeded && !request->out)
        json_object_set_new(object, request->action != SIMULATE ? "means" : "values",
                            numbers_json(outcome->values, count * request->replicas));
    if (outcome->variances && succeeded && !request->out)
        json_object_set_new(object, "variances", numbers_json(outcome->variances, count));
    print_json(object);
}
