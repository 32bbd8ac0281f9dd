/* Pieces of the summaries and JSON objects that the commands print. */
#ifndef MOPLA_CLI_COMMON_PRINT_H
#define MOPLA_CLI_COMMON_PRINT_H

#include <stdio.h>

#include <jansson.h>

#include "cli/common/flags.h"
#include "cli/common/messages.h"
#include "cli/common/ranks.h"

/* The exit status for a library status, after printing the context's message if it is a failure. */
int conclude(const invocation *run, mopla_status status);

/* Print the object on standard output, and free it. */
void print_json(json_t *object);
json_t *json_finite(double value); /* null for a NaN or an infinity */
json_t *numbers_json(const double *values, int64_t count);
json_t *buffer_json(int64_t bytes, int64_t fp64_bytes, mopla_format_set formats);
json_t *operator_json(const mopla_operator_info *info);

mopla_level_info level_of(const mopla_operator *multigrid, int64_t level);

typedef struct json_field {
    const char *name;
    json_t *value;
} json_field;

/* An object with these fields and those that every solver reports. It takes ownership of the values. */
json_t *solver_json(const invocation *run, const json_field *fields, size_t count, double setup_seconds,
                    double solve_seconds, json_t *buffers);

/* Report the ranks' grid and messages. These do nothing outside mopla-mpi. */
void print_traffic(FILE *stream, int label_width, traffic sent);
void add_traffic_json(json_t *object, traffic sent);

short_text bytes_text(int64_t bytes);
short_text device_text(mopla_context *ctx);
short_text formats_text(mopla_format_set formats);

static inline const char *axis_name(int64_t axis)
{
    return axis == 0 ? "x" : axis == 1 ? "y" : "z";
}

double seconds_now(void);

/* For a summary: where b came from, given its file and the matrix's. */
const char *rhs_origin(const char *rhs, const char *matrix);

#endif
