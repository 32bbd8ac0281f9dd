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
enum { MODEL_VERSION = 2, MAX_MODEL_BYTES = 1 << 20 };

const char *const parameter_names[PARAMETERS] = {"variance", "range", "smoothness", "nugget",
                                                 "ratio",    "angle", "time_range"};
const char *const parameter_flags[PARAMETERS] = {"variance", "range", "smoothness", "nugget",
                                                 "ratio",    "angle", "time-range"};

double parameter_of(const mopla_covariance *c, int p)
{
    const double values[PARAMETERS] = {
        c->variance,  c->range, c->kernel == MOPLA_KERNEL_MATERN ? c->smoothness : NAN,
        c->nugget,    c->ratio, c->angle,
        c->time_range};
    return values[p];
}

/* Jansson refuses a name that is not UTF-8, and its number then stands for it. */
static json_t *column_json(const site_table *t, int64_t column)
{
    const char *name = mopla_table_name(t->table, column);
    int64_t found;
    const bool serves =
        mopla_table_find(t->table, name, &found) == MOPLA_OK && found == column && !strchr(name, ',');
    json_t *text = serves ? json_string(name) : NULL;
    return text ? text : json_sprintf("%d", (int)column + 1);
}

static json_t *columns_json(const site_table *t, int64_t first, int64_t count)
{
    json_t *list = json_array();
    for (int64_t k = first; k < first + count; k++)
        json_array_append_new(list, column_json(t, t->columns[k]));
    return list;
}

json_t *model_json(const geo_request *request, const geo_outcome *outcome)
{
    const mopla_covariance *c = &outcome->covariance;
    const mopla_likelihood *likelihood = &outcome->likelihood;
    const site_table *data = &outcome->data;
    json_t *parameters = json_object(), *errors = json_object(), *bounds = json_object();
    for (int p = 0; p < PARAMETERS; p++) {
        if (!has_parameter(request, p))
            continue;
        json_object_set_new(parameters, parameter_names[p], json_finite(parameter_of(c, p)));
        json_object_set_new(errors, parameter_names[p],
                            json_finite(request->fits ? outcome->fit.standard_errors[p] : NAN));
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
                             column_json(data, data->columns[used_columns(data)]), "mean",
                             choice_name(MEANS, request->mean).text, "coefficients",
                             numbers_json(likelihood->coefficients, likelihood->terms), "coefficient_errors",
                             numbers_json(likelihood->coefficient_errors, likelihood->terms)));
    }
    json_object_update_new(model, json_pack("{ss sb}", "likelihood",
                                            outcome->neighbours > 0 ? "neighbours" : "exact", "reml",
                                            request->reml));
    if (outcome->neighbours > 0)
        json_object_set_new(model, "neighbours", json_integer(outcome->neighbours));
    if (data->has_time)
        json_object_set_new(model, "time", column_json(data, data->columns[used_columns(data) - 1]));
    if (data->has_noise)
        json_object_set_new(model, "noise", column_json(data, data->noise_column));
    json_object_set_new(model, "repeated_rows", json_integer(data->repeats));
    if (data->table && request->lonlat && request->mean == MOPLA_MEAN_LINEAR)
        json_object_set_new(model, "west", json_real(data->west));
    return model;
}

/* A model says version 2 only if a reader of version 1 would take it for another. */
int save_model(const invocation *run, const geo_request *request, const geo_outcome *outcome)
{
    const bool is_plain =
        !request->anisotropy && !request->time && !request->noise && !request->reml && !outcome->neighbours;
    json_t *model = json_pack("{ss si sb}", "format", model_format, "version", is_plain ? 1 : MODEL_VERSION,
                              "converged", outcome->status == MOPLA_OK);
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

/* The fields that came with version 2. An exact fit leaves the likelihood automatic. */
static int take_method(geo_request *request)
{
    const char *likelihood = "exact", *time = NULL, *noise = NULL;
    json_int_t neighbours = 0;
    json_error_t error;
    int reml = 0;
    if (json_unpack_ex(request->saved, &error, 0, "{s?s s?I s?b s?s s?s}", "likelihood", &likelihood,
                       "neighbours", &neighbours, "reml", &reml, "time", &time, "noise", &noise) != 0)
        return print_error(EXIT_BAD_INPUT, "%s is damaged: %s", request->model, error.text);
    if (neighbours < 0 || neighbours > MOPLA_MAX_NEIGHBOURS / 2)
        return print_error(EXIT_BAD_INPUT, "%s is damaged: its neighbours must be 1 to %d", request->model,
                           MOPLA_MAX_NEIGHBOURS / 2);
    request->neighbours = request->neighbours > 0 ? request->neighbours : neighbours;
    request->reml |= reml;
    request->time = request->time ? request->time : time;
    request->noise = request->noise ? request->noise : noise;
    return take_choice(request, "likelihood", LIKELIHOODS,
                       strcmp(likelihood, "exact") == 0 ? "auto" : likelihood, &request->likelihood);
}

/* Those after the nugget may be absent. */
static int take_parameters(geo_request *request, const json_t *parameters, int saved_kernel)
{
    for (int p = 0; p < PARAMETERS; p++) {
        const json_t *number = json_object_get(parameters, parameter_names[p]);
        const bool applies = p == MOPLA_PARAMETER_SMOOTHNESS ? request->kernel == MOPLA_KERNEL_MATERN &&
                                                                   saved_kernel == MOPLA_KERNEL_MATERN
                                                             : p <= MOPLA_PARAMETER_NUGGET || number;
        if (applies && !json_is_number(number))
            return print_error(EXIT_BAD_INPUT, "%s is damaged: its %s is not a number", request->model,
                               parameter_names[p]);
        if (applies && isnan(request->parameters[p]))
            request->parameters[p] = json_number_value(number);
    }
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
    PASS_EXIT(take_method(request));
    return take_parameters(request, parameters, find_choice(KERNELS, kernel));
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
