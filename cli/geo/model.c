/* The fitted model as JSON, which is both a file of its own and part of the command's output. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <zlib.h>

#include "cli/common/files.h"
#include "cli/common/flags.h"
#include "cli/common/messages.h"
#include "cli/common/print.h"
#include "cli/geo/geo.h"

static const char model_format[] = "mopla-geo-model";
enum { MODEL_VERSION = 1, MAX_MODEL_BYTES = 1 << 20 };

const char *const parameter_names[PARAMETERS] = {"variance", "range", "smoothness", "nugget"};

/* Jansson refuses a name that is not UTF-8, and its number then stands for it. */
static json_t *column_json(const site_table *t, int64_t k)
{
    const char *name = mopla_table_name(t->table, t->columns[k]);
    int64_t found;
    const bool serves =
        mopla_table_find(t->table, name, &found) == MOPLA_OK && found == t->columns[k] && !strchr(name, ',');
    json_t *text = serves ? json_string(name) : NULL;
    return text ? text : json_sprintf("%d", (int)t->columns[k] + 1);
}

static json_t *columns_json(const site_table *t, int64_t first, int64_t count)
{
    json_t *list = json_array();
    for (int64_t k = first; k < first + count; k++)
        json_array_append_new(list, column_json(t, k));
    return list;
}

json_t *model_json(const geo_request *request, const geo_outcome *outcome)
{
    const mopla_covariance *c = &outcome->covariance;
    const mopla_likelihood *likelihood = &outcome->likelihood;
    const site_table *data = &outcome->data;
    const double values[] = {c->variance, c->range, c->kernel == MOPLA_KERNEL_MATERN ? c->smoothness : NAN,
                             c->nugget};
    json_t *parameters = json_object(), *errors = json_object(), *bounds = json_object();
    for (int p = 0; p < PARAMETERS; p++) {
        json_object_set_new(parameters, parameter_names[p], json_finite(values[p]));
        json_object_set_new(errors, parameter_names[p],
                            json_finite(request->action == FIT ? outcome->fit.standard_errors[p] : NAN));
        if (outcome->fit.on_bound[p])
            json_object_set_new(bounds, parameter_names[p],
                                json_string(outcome->fit.on_bound[p] < 0 ? "lower" : "upper"));
    }
    json_t *model = json_pack("{ss so so so sb sI so}", "kernel", choice_name(KERNELS, request->kernel).text,
                              "parameters", parameters, "standard_errors", errors, "on_bound", bounds,
                              "lonlat", request->lonlat, "points",
                              (json_int_t)(data->table ? data->sites.count : outcome->targets.sites.count),
                              "log_likelihood", json_finite(likelihood->log_likelihood));
    if (data->table) {
        const int64_t dimensions = data->sites.dimensions, covariates = data->sites.covariate_count;
        json_object_update_new(
            model, json_pack("{so so so ss so so}", "coords", columns_json(data, 0, dimensions), "covariates",
                             columns_json(data, dimensions, covariates), "value",
                             column_json(data, dimensions + covariates), "mean",
                             choice_name(MEANS, request->mean).text, "coefficients",
                             numbers_json(likelihood->coefficients, likelihood->terms), "coefficient_errors",
                             numbers_json(likelihood->coefficient_errors, likelihood->terms)));
    }
    json_object_set_new(model, "repeated_rows", json_integer(data->repeats));
    if (data->table && request->lonlat && request->mean == MOPLA_MEAN_LINEAR)
        json_object_set_new(model, "west", json_real(data->west));
    return model;
}

int save_model(const invocation *run, const geo_request *request, const geo_outcome *outcome)
{
    json_t *model = json_pack("{ss si sb}", "format", model_format, "version", MODEL_VERSION, "converged",
                              outcome->status == MOPLA_OK);
    json_object_update_new(model, model_json(request, outcome));
    char *text = json_dumps(model, JSON_INDENT(2));
    json_decref(model);
    if (!text)
        return print_error(EXIT_RESOURCE, "out of memory");
    const size_t length = strlen(text);
    text[length] = '\n';
    const mopla_status status = mopla_file_write(run->ctx, request->out, length + 1, text);
    free(text);
    return conclude(run, status);
}

/* The model's list of names as one string, as the flag takes it, which the model then keeps. False if it is
 * none. */
static bool join_names(json_t *model, const char *key, const char **joined)
{
    json_t *list = json_object_get(model, key), *text = json_string("");
    bool valid = !list || json_is_array(list);
    for (size_t k = 0; valid && k < json_array_size(list); k++) {
        const char *name = json_string_value(json_array_get(list, k));
        json_t *longer = json_sprintf("%s%s%s", json_string_value(text), k ? "," : "", name ? name : "");
        json_decref(text);
        text = longer;
        valid = name && text && k < MOPLA_MAX_COVARIATES;
    }
    json_object_set_new(model, key, text);
    if (valid && list && !*joined)
        *joined = json_string_value(text);
    return valid;
}

static int take_choice(const geo_request *request, const char *key, const char *choices, const char *word,
                       int *choice)
{
    if (find_choice(choices, word) < 0)
        return print_error(EXIT_BAD_INPUT, "%s: the %s is '%s', but must be %s", request->model, key, word,
                           choices);
    *choice = *choice == NOT_GIVEN ? find_choice(choices, word) : *choice;
    return EXIT_DONE;
}

static size_t read_bytes(void *buffer, size_t bytes, void *file)
{
    return gztell(file) > MAX_MODEL_BYTES ? 0 : gzfread(buffer, 1, bytes, file);
}

int load_model(geo_request *request)
{
    gzFile file =
        is_standard_stream(request->model) ? gzdopen(STDIN_FILENO, "r") : gzopen(request->model, "r");
    if (!file)
        return print_error(EXIT_BAD_INPUT, "cannot read %s: %s", request->model, strerror(errno));
    const int first = gzgetc(file);
    char rest_of_mark[2];
    if (first == 0xef) /* a byte-order mark, which Jansson refuses */
        gzread(file, rest_of_mark, sizeof rest_of_mark);
    else
        gzungetc(first, file);
    json_error_t error;
    json_t *parameters,
        *model = request->saved = json_load_callback(read_bytes, file, JSON_REJECT_DUPLICATES, &error);
    const bool too_long = gztell(file) > MAX_MODEL_BYTES;
    gzclose(file);
    if (too_long)
        return print_error(EXIT_BAD_INPUT, "%s is larger than a model's limit of %d bytes", request->model,
                           MAX_MODEL_BYTES);
    if (!model)
        return print_error(EXIT_BAD_INPUT, "%s is not a model from geo fit --out: %s", request->model,
                           error.text);
    const char *format = "", *kernel, *mean = "constant", *value = NULL;
    int version = 0, lonlat = 0;
    json_unpack(model, "{ss si}", "format", &format, "version", &version);
    if (strcmp(format, model_format) != 0 || version < 1)
        return print_error(EXIT_BAD_INPUT, "%s is not a model from geo fit --out", request->model);
    if (version > MODEL_VERSION)
        return print_error(EXIT_BAD_INPUT, "%s is a model of version %d, which needs a newer Mopla",
                           request->model, version);
    if (json_unpack_ex(model, &error, 0, "{ss so s?s s?s s?b}", "kernel", &kernel, "parameters", &parameters,
                       "mean", &mean, "value", &value, "lonlat", &lonlat) != 0)
        return print_error(EXIT_BAD_INPUT, "%s is damaged: %s", request->model, error.text);
    if (!join_names(model, "coords", &request->coords) ||
        !join_names(model, "covariates", &request->covariates))
        return print_error(EXIT_BAD_INPUT, "%s is damaged: its coords and covariates must be lists of names",
                           request->model);
    PASS_EXIT(take_choice(request, "kernel", KERNELS, kernel, &request->kernel));
    PASS_EXIT(take_choice(request, "mean", MEANS, mean, &request->mean));
    request->value = request->value ? request->value : value;
    PASS_EXIT(take_saved_sphere(request, lonlat));
    request->without_repeats = json_number_value(json_object_get(model, "repeated_rows")) > 0;
    if (json_is_false(json_object_get(model, "converged")))
        print_error(EXIT_DONE, "warning: the fit in %s had not converged", request->model);
    for (int p = 0; p < PARAMETERS; p++) {
        const json_t *number = json_object_get(parameters, parameter_names[p]);
        const bool applies =
            p != MOPLA_PARAMETER_SMOOTHNESS ||
            (request->kernel == MOPLA_KERNEL_MATERN && find_choice(KERNELS, kernel) == MOPLA_KERNEL_MATERN);
        if (applies && !json_is_number(number))
            return print_error(EXIT_BAD_INPUT, "%s is damaged: its %s is not a number", request->model,
                               parameter_names[p]);
        if (applies && isnan(request->parameters[p]))
            request->parameters[p] = json_number_value(number);
    }
    return EXIT_DONE;
}

int add_saved_mean(const geo_request *request, const mopla_sites *sites, double *values)
{
    const json_t *coefficients = json_object_get(request->saved, "coefficients"),
                 *saved_west = json_object_get(request->saved, "west");
    const double west = json_is_number(saved_west) ? json_number_value(saved_west) : NAN;
    const size_t constant = request->mean != MOPLA_MEAN_ZERO,
                 slopes = request->mean == MOPLA_MEAN_LINEAR ? (size_t)sites->dimensions : 0;
    const size_t terms = constant + slopes + (size_t)sites->covariate_count;
    if (request->saved && terms > 0 && json_array_size(coefficients) != terms)
        return print_error(EXIT_BAD_INPUT,
                           "the mean of %s does not suit these sites: use --mean zero, or sites like its own",
                           request->model);
    for (size_t k = 0; request->saved && k < terms; k++)
        for (int64_t v = 0; v < sites->count * request->replicas; v++) {
            const size_t i = (size_t)(v % sites->count);
            const double term =
                k < constant ? 1
                : k < constant + slopes
                    ? coordinate_from(west, sites, (int64_t)i, (int)(k - constant))
                    : sites->covariates[i * (size_t)sites->covariate_count + k - constant - slopes];
            values[v] += json_number_value(json_array_get(coefficients, k)) * term;
        }
    return EXIT_DONE;
}
