/* What `solve` and `linpack` share of LU: its flags, and its factors and refinement for a person and a
 * script. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/common/factor_report.h"
#include "cli/common/flags.h"
#include "cli/common/messages.h"
#include "cli/common/print.h"

int read_lu_flags(const invocation *run, const lu_flags *flags, mopla_lu_options *options)
{
    options->arithmetic = (mopla_arithmetic)flags->arithmetic;
    options->updates = (mopla_updates)flags->updates;
    if (!flags->cpu_share)
        return EXIT_DONE;
    if (mopla_context_gpu(run->ctx) < 0)
        return print_error(EXIT_BAD_INPUT, "--cpu-share is for --device cuda");
    char *stop;
    options->cpu_share = strtod(flags->cpu_share, &stop);
    if (find_choice("auto", flags->cpu_share) == 0)
        options->cpu_share = -1;
    else if (stop == flags->cpu_share || *stop || !(options->cpu_share >= 0 && options->cpu_share <= 1))
        return print_error(EXIT_BAD_INPUT, "--cpu-share takes auto, or a number from 0 to 1, not '%s'",
                           flags->cpu_share);
    return EXIT_DONE;
}

void print_lu(FILE *stream, const mopla_operator *factors)
{
    mopla_lu_info report = MOPLA_LU_INFO_INIT;
    mopla_operator_info info = MOPLA_OPERATOR_INFO_INIT;
    mopla_lu_describe(factors, &report);
    mopla_operator_describe(factors, &info);
    fprintf(stream, "  factors         %s as %s (FP64 matrix %s); blocks of %" PRId64 ", updated in %s",
            bytes_text(info.bytes).text, mopla_format_name(report.storage), bytes_text(info.fp64_bytes).text,
            report.block_size,
            report.updates == MOPLA_UPDATES_AUTO ? "fp64" : choice_name(UPDATES, (int)report.updates).text);
    if (report.cpu_share > 0)
        fprintf(stream, "; %.0f%% on the CPU", 100 * report.cpu_share);
    fputc('\n', stream);
}

void print_refinement(FILE *stream, const mopla_refine_report *report)
{
    fprintf(stream, "  refinement      %" PRId64 " classical step%s", report->steps,
            report->steps == 1 ? "" : "s");
    if (report->gmres_iterations > 0)
        fprintf(stream, " and %" PRId64 " of GMRES", report->gmres_iterations);
    fprintf(stream, ", to a backward error of %.1e\n", report->backward_error);
    if (report->condition_estimate > 0)
        fprintf(stream, "  condition       about %.1e, equilibrated\n", report->condition_estimate);
    if (report->fallback != MOPLA_FALLBACK_NONE)
        fprintf(stream, "  fell back       to FP64, as %s\n", mopla_fallback_reason(report->fallback));
}

void add_lu_json(json_t *object, json_t *buffers, const mopla_operator *factors)
{
    mopla_lu_info report = MOPLA_LU_INFO_INIT;
    mopla_operator_info info = MOPLA_OPERATOR_INFO_INIT;
    mopla_lu_describe(factors, &report);
    mopla_operator_describe(factors, &info);
    json_t *buffer = buffer_json(info.bytes, info.fp64_bytes, info.formats);
    json_object_update_new(buffer, json_pack("{sI sI sI}", "block_size", (json_int_t)report.block_size,
                                             "host_bytes", (json_int_t)report.host_bytes, "workspace_bytes",
                                             (json_int_t)report.workspace_bytes));
    json_object_set_new(buffers, "factor", buffer);
    json_object_update_new(object, json_pack("{ss sf}", "update_format",
                                             report.updates == MOPLA_UPDATES_AUTO
                                                 ? "fp64"
                                                 : choice_name(UPDATES, (int)report.updates).text,
                                             "cpu_share", report.cpu_share));
}

void add_refinement_json(json_t *object, const mopla_refine_report *report)
{
    json_object_update_new(
        object, json_pack("{ss sb ss? sI sI so}", "refinement",
                          choice_name("classical|gmres|fp64", (int)report->refinement).text, "fell_back",
                          report->fallback != MOPLA_FALLBACK_NONE, "fallback_reason",
                          report->fallback ? mopla_fallback_reason(report->fallback) : NULL, "steps",
                          (json_int_t)report->steps, "gmres_iterations", (json_int_t)report->gmres_iterations,
                          "solution_backward_error", json_finite(report->backward_error)));
    if (report->condition_estimate > 0)
        json_object_set_new(object, "condition_estimate", json_finite(report->condition_estimate));
}
