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
    fprintf(stream, ")%s, with values in column %s\n", request->lonlat ? " on the sphere" : "",
            column_label(data, data->sites.dimensions + data->sites.covariate_count).text);
}

static void print_parameters(FILE *stream, const geo_request *request, const geo_outcome *outcome)
{
    const mopla_covariance *c = &outcome->covariance;
    const double values[] = {c->variance, c->range, c->smoothness, c->nugget};
    fprintf(stream, "  kernel          %s\n",
            c->kernel == MOPLA_KERNEL_MATERN ? "Matern" : "squared exponential");
    for (int p = 0; p < PARAMETERS; p++) {
        if (p == MOPLA_PARAMETER_SMOOTHNESS && c->kernel != MOPLA_KERNEL_MATERN)
            continue;
        fprintf(stream, "  %-16s%.6g%s", parameter_names[p], values[p],
                p == MOPLA_PARAMETER_RANGE && request->lonlat ? " km" : "");
        if (request->action == FIT && !isnan(outcome->fit.standard_errors[p]))
            fprintf(stream, " +- %.2g", outcome->fit.standard_errors[p]);
        else if (request->action == FIT)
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

void print_geo_summary(FILE *stream, const invocation *run, const geo_request *request,
                       const geo_outcome *outcome)
{
    if (outcome->data.table)
        print_data(stream, request, &outcome->data);
    if (outcome->geo && isnan(outcome->likelihood.log_likelihood))
        fputs("no log-likelihood, as even FP64 cannot give it to within 0.01", stream);
    else if (outcome->geo)
        fprintf(stream, "log-likelihood %.6f, with a rounding error of about %.0e",
                outcome->likelihood.log_likelihood, outcome->likelihood.error);
    if (request->action == FIT)
        fprintf(stream, "; %" PRId64 " evaluations", outcome->fit.evaluations);
    if (outcome->values)
        fprintf(stream, "%s%s at %" PRId64 " sites%s", outcome->geo ? "\n" : "",
                request->action == PREDICT ? "predicted" : "simulated", outcome->targets.sites.count,
                request->action == SIMULATE && outcome->geo ? ", conditional on the data" : "");
    fputc('\n', stream);
    print_parameters(stream, request, outcome);
    if (outcome->geo) {
        print_mean(stream, request, outcome);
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
    if (request->action == FIT && outcome->data.sites.count < 2 * (PARAMETERS + outcome->likelihood.terms))
        print_error(EXIT_DONE,
                    "warning: %" PRId64 " sites say little about the parameters; fix those that you know",
                    outcome->data.sites.count);
    for (int p = 0; p < PARAMETERS; p++)
        if (outcome->fit.on_bound[p])
            print_error(EXIT_DONE, "warning: the %s ended on the %s bound of its search; --%s would fix it",
                        parameter_names[p], outcome->fit.on_bound[p] < 0 ? "lower" : "upper",
                        parameter_names[p]);
    if (outcome->likelihood.error > notable_error && !outcome->inaccurate &&
        !isnan(outcome->likelihood.log_likelihood))
        print_error(
            EXIT_DONE,
            "warning: rounding may have moved the log-likelihood by %.1g: use a smaller --accuracy, or "
            "a larger nugget",
            outcome->likelihood.error);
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
    const int64_t count = outcome->targets.sites.count;
    if (outcome->values)
        json_object_set_new(object, "targets", json_integer(count));
    if (outcome->values && succeeded && !request->out)
        json_object_set_new(object, request->action == PREDICT ? "means" : "values",
                            numbers_json(outcome->values, count * request->replicas));
    if (outcome->variances && succeeded && !request->out)
        json_object_set_new(object, "variances", numbers_json(outcome->variances, count));
    print_json(object);
}
