/* A Cholesky factor, for a person and for a script. */
#include "cli/common/factor_report.h"

#include <inttypes.h>

#include "cli/common/flags.h"
#include "cli/common/print.h"

static const char *const class_names[] = {"fp64", "fp32", "fp16 into fp32", "fp16"};
enum { CLASSES = sizeof class_names / sizeof *class_names };

const char *tile_format_name(mopla_format format)
{
    return format == MOPLA_AUTO ? "dropped" : mopla_format_name(format);
}

factor_summary summarise_factor(const mopla_operator *factor)
{
    factor_summary summary = {.report = MOPLA_CHOLESKY_INFO_INIT};
    mopla_cholesky_describe(factor, &summary.report);
    const int64_t count = summary.report.tile_rows;
    for (int64_t i = 0; i < count; i++)
        for (int64_t j = 0; j <= i; j++) {
            mopla_tile_info info = MOPLA_TILE_INFO_INIT;
            mopla_cholesky_describe_tile(factor, i, j, &info);
            *(info.rank > 0 ? &summary.low_rank_share : &summary.shares[info.format]) +=
                2 / ((double)count * (double)(count + 1));
        }
    return summary;
}

void print_factor(FILE *stream, const mopla_operator *factor)
{
    const factor_summary summary = summarise_factor(factor);
    const mopla_cholesky_info *report = &summary.report;
    fprintf(stream, "  factor          %s (FP64 triangle %s); tiles of %" PRId64,
            bytes_text(report->bytes).text, bytes_text(report->fp64_bytes).text, report->tile_size);
    for (mopla_format format = MOPLA_AUTO; mopla_format_name(format); format++)
        if (summary.shares[format] > 0)
            fprintf(stream, ", %.0f%% %s", 100 * summary.shares[format], tile_format_name(format));
    if (report->low_rank_tiles > 0)
        fprintf(stream,
                ", %.0f%% low-rank\n  ranks of tiles  %.1f on average, and at most %" PRId64
                "; their vectors take %s (FP64 %s)",
                100 * summary.low_rank_share, report->mean_rank, report->largest_rank,
                bytes_text(report->low_rank_bytes).text, bytes_text(report->low_rank_fp64_bytes).text);
    if (report->host_bytes > 0)
        fprintf(stream, "; %s streamed from the host", bytes_text(report->host_bytes).text);
    fprintf(stream, "\n  backward error  %.1e", report->backward_error);
    if (report->retries > 0)
        fprintf(stream,
                ", after %" PRId64 " %s: rounding lost definiteness or accuracy, so it was tightened to %g",
                report->retries, report->retries == 1 ? "retry" : "retries", report->accuracy);
    fputc('\n', stream);
    const int64_t narrow = report->products[1] + report->products[2] + report->products[3];
    for (int c = 0, shown = 0; c < CLASSES && narrow > 0; c++)
        if (report->products[c] > 0)
            fprintf(stream, "%s%.0f%% %s", shown++ ? ", " : "  updates         ",
                    100 * (double)report->products[c] / (double)(narrow + report->products[0]),
                    class_names[c]);
    if (narrow > 0)
        fputc('\n', stream);
}

void add_factor_json(json_t *object, json_t *buffers, const mopla_operator *factor)
{
    const factor_summary summary = summarise_factor(factor);
    const mopla_cholesky_info *report = &summary.report;
    mopla_operator_info info = MOPLA_OPERATOR_INFO_INIT;
    mopla_operator_describe(factor, &info);
    json_t *buffer = buffer_json(info.bytes, info.fp64_bytes, info.formats), *shares = json_object(),
           *updates = json_object();
    for (mopla_format format = MOPLA_AUTO; mopla_format_name(format); format++)
        if (summary.shares[format] > 0)
            json_object_set_new(shares, tile_format_name(format), json_real(summary.shares[format]));
    if (report->low_rank_tiles > 0) {
        json_object_set_new(shares, "low-rank", json_real(summary.low_rank_share));
        json_object_set_new(buffer, "low_rank",
                            json_pack("{sf sI sI sI}", "mean_rank", report->mean_rank, "largest_rank",
                                      (json_int_t)report->largest_rank, "bytes",
                                      (json_int_t)report->low_rank_bytes, "fp64_bytes",
                                      (json_int_t)report->low_rank_fp64_bytes));
    }
    json_object_set_new(buffer, "tiles", json_string(choice_name(TILE_KINDS, (int)report->tiles).text));
    for (int c = 0; c < CLASSES; c++)
        json_object_set_new(updates, class_names[c], json_integer(report->products[c]));
    json_object_update_new(buffer, json_pack("{sI so sI}", "tile_size", (json_int_t)report->tile_size,
                                             "shares", shares, "host_bytes", (json_int_t)report->host_bytes));
    json_object_set_new(buffers, "factor", buffer);
    json_object_update_new(
        object, json_pack("{so sf sI so sI}", "backward_error", json_finite(report->backward_error),
                          "accuracy", report->accuracy, "retries", (json_int_t)report->retries, "updates",
                          updates, "bytes_sent", (json_int_t)report->bytes_sent));
}
