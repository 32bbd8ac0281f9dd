#include "cli/common/print.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "cli/common/flags.h"
#include "cli/common/messages.h"
#include "cli/common/ranks.h"

int conclude(const invocation *run, mopla_status status)
{
    return status == MOPLA_OK ? EXIT_DONE
                              : print_error(exit_status_for(status), "%s", mopla_context_message(run->ctx));
}

void print_json(json_t *object)
{
    json_dumpf(object, stdout, JSON_INDENT(2));
    putchar('\n');
    json_decref(object);
}

json_t *json_finite(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *numbers_json(const double *values, int64_t count)
{
    json_t *list = json_array();
    for (int64_t k = 0; k < count; k++)
        json_array_append_new(list, json_finite(values[k]));
    return list;
}

json_t *buffer_json(int64_t bytes, int64_t fp64_bytes, mopla_format_set formats)
{
    json_t *names = json_array();
    for (mopla_format format = MOPLA_FP64; mopla_format_name(format); format++)
        if (formats >> format & 1)
            json_array_append_new(names, json_string(mopla_format_name(format)));
    return json_pack("{sI sI so}", "bytes", (json_int_t)bytes, "fp64_bytes", (json_int_t)fp64_bytes,
                     "formats", names);
}

json_t *operator_json(const mopla_operator_info *info)
{
    json_t *buffer = buffer_json(info->bytes, info->fp64_bytes, info->formats);
    json_object_update_new(buffer, json_pack("{sI sI}", "entries", (json_int_t)info->entries,
                                             "iteration_bytes", (json_int_t)info->iteration_bytes));
    if (info->blocks > 0)
        json_object_update_new(buffer, json_pack("{sI si}", "blocks", (json_int_t)info->blocks,
                                                 "largest_block", info->largest_block));
    return buffer;
}

mopla_level_info level_of(const mopla_operator *multigrid, int64_t level)
{
    mopla_level_info info = MOPLA_LEVEL_INFO_INIT;
    mopla_multigrid_describe_level(multigrid, level, &info);
    return info;
}

json_t *solver_json(const invocation *run, const json_field *fields, size_t count, double setup_seconds,
                    double solve_seconds, json_t *buffers)
{
    json_t *object = json_object();
    for (size_t i = 0; i < count; i++)
        json_object_set_new(object, fields[i].name, fields[i].value);
    json_object_update_new(object,
                           json_pack("{sf sf ss ss si so}", "setup_seconds", setup_seconds, "solve_seconds",
                                     solve_seconds, "device", mopla_context_device(run->ctx),
                                     "instruction_set", mopla_context_instruction_set(run->ctx), "threads",
                                     mopla_context_threads(run->ctx), "buffers", buffers));
    return object;
}

void print_traffic(FILE *stream, int label_width, traffic sent)
{
    if (ranks_use_mpi)
        fprintf(stream, "  %-*s%d x %d, which sent %s in %" PRId64 " messages\n", label_width, "ranks",
                sent.rows, sent.cols, bytes_text(sent.bytes).text, sent.messages);
}

void add_traffic_json(json_t *object, traffic sent)
{
    if (ranks_use_mpi)
        json_object_set_new(object, "mpi",
                            json_pack("{si si sI sI}", "p", sent.rows, "q", sent.cols, "bytes_sent",
                                      (json_int_t)sent.bytes, "messages_sent", (json_int_t)sent.messages));
}

short_text bytes_text(int64_t bytes)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};
    double size = (double)bytes;
    int unit = 0;
    for (; size >= 999.5; unit++)
        size /= 1000;
    short_text result;
    snprintf(result.text, sizeof result.text, "%.3g %s", size, units[unit]);
    return result;
}

short_text device_text(mopla_context *ctx)
{
    short_text result;
    mopla_gpu_info gpu = MOPLA_GPU_INFO_INIT;
    const int index = mopla_context_gpu(ctx), threads = mopla_context_threads(ctx);
    if (index >= 0 && mopla_gpu_describe(ctx, index, &gpu) == MOPLA_OK)
        snprintf(result.text, sizeof result.text, "cuda:%d, %.64s", index, gpu.name);
    else
        snprintf(result.text, sizeof result.text, "%s, %s, %d thread%s", mopla_context_device(ctx),
                 mopla_context_instruction_set(ctx), threads, threads == 1 ? "" : "s");
    return result;
}

short_text formats_text(mopla_format_set formats)
{
    short_text result = {""};
    for (mopla_format format = MOPLA_FP64; mopla_format_name(format); format++) {
        const size_t used = strlen(result.text);
        if (formats >> format & 1)
            snprintf(result.text + used, sizeof result.text - used, "%s%s", used ? ", " : "",
                     mopla_format_name(format));
    }
    return result;
}

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

const char *rhs_origin(const char *rhs, const char *matrix)
{
    return strcmp(rhs, matrix) == 0 ? "the right-hand side in that file" : rhs;
}
