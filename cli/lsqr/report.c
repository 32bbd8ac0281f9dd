/* The outcome of `mopla lsqr`, for a person and for a script. */
#include <inttypes.h>
#include <math.h>

#include "cli/common/flags.h"
#include "cli/common/print.h"
#include "cli/lsqr/lsqr.h"

static const char *rule_name(mopla_lsqr_rule rule)
{
    return rule == MOPLA_RULE_RESIDUAL ? "residual" : "normal residual";
}

static bool has_covariance(const chosen_unknowns *c)
{
    return c->count > 0 && !isnan(c->results[0]);
}

static void print_chosen(FILE *stream, const lsqr_outcome *outcome)
{
    const chosen_unknowns *c = &outcome->exact;
    for (int64_t k = 0; k < c->count; k++)
        if (!isnan(c->results[k]))
            fprintf(stream, "  unknown %-7" PRId64 " %.9g, with an exact standard error of %.6g\n",
                    c->list[k] + 1, c->values[k], c->results[k]);
    c = &outcome->covariance;
    for (int64_t i = 0; i < c->count && has_covariance(c); i++) {
        fprintf(stream, "  unknown %-7" PRId64 " %-15.9g covariances", c->list[i] + 1, c->values[i]);
        for (int64_t j = 0; j < c->count; j++)
            fprintf(stream, " %13.6e", c->results[i * c->count + j]);
        fputc('\n', stream);
    }
}

void print_lsqr_summary(FILE *stream, const invocation *run, const lsqr_request *request,
                        const lsqr_outcome *outcome)
{
    const mopla_lsqr_report *report = &outcome->report;
    const mopla_operator_info *A = &outcome->matrix;
    fprintf(stream, "%s: %" PRId64 " x %" PRId64 ", %" PRId64 " entries; b = %s\n", outcome->name,
            A->total_rows, A->total_cols, A->entries,
            outcome->rhs     ? rhs_origin(outcome->rhs, outcome->name)
            : outcome->known ? "A times a known solution, plus noise"
                             : "A times ones");
    fprintf(stream, "%s after %" PRId64 " LSQR iteration%s", mopla_stop_name(report->stop),
            report->iterations, report->iterations == 1 ? "" : "s");
    if (report->resumed_at >= 0)
        fprintf(stream, " (%" PRId64 " of them before the checkpoint)", report->resumed_at);
    if (report->solved_at >= 0 && report->iterations > report->solved_at)
        fprintf(stream, " (the last %" PRId64 " for the shortest solution)",
                report->iterations - report->solved_at);
    if (report->rule != MOPLA_RULE_NONE)
        fprintf(stream, ", by the true %s", rule_name(report->rule));
    fprintf(stream, "%s\n  norms           |b - A x| = %.9g, |A' r| = %.2e, |x| = %.9g\n",
            report->rounded_matrix ? ", for the rounded matrix" : "", report->residual_norm,
            report->normal_residual_norm, report->solution_norm);
    if (!isnan(outcome->known_error))
        fprintf(stream, "  known solution  %.2e away, in root mean square\n", outcome->known_error);
    fprintf(stream, "  time            %.3g s set-up + %.3g s solve (%s)\n", outcome->setup_seconds,
            outcome->solve_seconds, device_text(run->ctx).text);
    print_traffic(stream, 16, outcome->sent);
    fprintf(stream, "  matrix          %s%s (FP64 CSR %s); read as %s", bytes_text(A->bytes).text,
            outcome->as_runs ? " in runs" : "", bytes_text(A->fp64_bytes).text,
            formats_text(report->widened_at >= 0 ? A->iteration_formats : report->matrix_formats).text);
    if (report->widened_at >= 0)
        fprintf(stream, ", and in full after iteration %" PRId64, report->widened_at);
    fputc('\n', stream);
    if (report->condition_estimate > 0)
        fprintf(stream, "  condition       about %.1e%s\n", report->condition_estimate,
                report->scale == MOPLA_SCALING_NONE     ? ""
                : report->scale == MOPLA_SCALING_BLOCKS ? ", scaled; preconditioned by blocks"
                : request->scale == MOPLA_SCALING_COLUMNS
                    ? ", scaled"
                    : ", after scaling the columns, whose units are unlike");
    if (!isnan(outcome->errors.relative_error))
        fprintf(stream, "  standard errors each to about %.1g%%, for rank %" PRId64 " and s = %.6g\n",
                100 * outcome->errors.relative_error, outcome->errors.rank, outcome->errors.deviation);
    if (!isnan(outcome->errors.block_error))
        fprintf(stream, "  covariances     of %" PRId64 " blocks, each to about %.1g%% or better\n",
                request->blocks, 100 * outcome->errors.block_error);
    print_chosen(stream, outcome);
}

static json_t *exact_json(const chosen_unknowns *c)
{
    json_t *list = json_array();
    for (int64_t k = 0; k < c->count; k++)
        if (!isnan(c->results[k]))
            json_array_append_new(list,
                                  json_pack("{sI sf so}", "unknown", (json_int_t)c->list[k] + 1, "value",
                                            c->values[k], "standard_error", json_finite(c->results[k])));
    return list;
}

static json_t *covariance_json(const chosen_unknowns *c)
{
    if (!has_covariance(c))
        return json_null();
    json_t *rows = json_array();
    for (int64_t i = 0; i < c->count; i++) {
        json_t *row = json_array();
        for (int64_t j = 0; j < c->count; j++)
            json_array_append_new(row, json_finite(c->results[i * c->count + j]));
        json_array_append_new(rows, row);
    }
    return rows;
}

static json_t *iteration_json(bool ran, int64_t iteration)
{
    return ran && iteration >= 0 ? json_integer(iteration) : json_null();
}

void print_lsqr_json(const invocation *run, const lsqr_outcome *outcome)
{
    const mopla_lsqr_report *report = &outcome->report;
    const bool ran = report->stop != MOPLA_STOP_ERROR;
    json_t *buffers = json_object();
    if (ran) {
        json_object_set_new(buffers, "matrix", operator_json(&outcome->matrix));
        json_object_set_new(buffers, "workspace",
                            buffer_json(report->workspace_bytes, report->workspace_bytes, 1 << MOPLA_FP64));
    }
    const json_field fields[] = {
        {"status", json_string(ran ? mopla_stop_name(report->stop) : mopla_status_name(outcome->status))},
        {"message", json_string(outcome->message)},
        {"converged", json_boolean(outcome->status == MOPLA_OK)},
        {"rule", report->rule != MOPLA_RULE_NONE ? json_string(rule_name(report->rule)) : json_null()},
        {"rows", json_integer(outcome->matrix.total_rows)},
        {"cols", json_integer(outcome->matrix.total_cols)},
        {"layout", json_string(outcome->as_runs ? "runs" : "csr")},
        {"rhs", json_string(outcome->rhs     ? "file"
                            : outcome->known ? "generated"
                                             : "A times ones")},
        {"iterations", json_integer(report->iterations)},
        {"residual_norm", json_finite(ran ? report->residual_norm : NAN)},
        {"normal_residual_norm", json_finite(ran ? report->normal_residual_norm : NAN)},
        {"solution_norm", json_finite(ran ? report->solution_norm : NAN)},
        {"matrix_norm", json_finite(ran ? report->matrix_norm : NAN)},
        {"condition_estimate", json_finite(report->iterations > 0 ? report->condition_estimate : NAN)},
        {"known_solution_error", json_finite(outcome->known_error)},
        {"scale", json_string(choice_name(SCALINGS, (int)report->scale).text)},
        {"solved_at", iteration_json(ran, report->solved_at)},
        {"rank", outcome->errors.rank >= 0 ? json_integer(outcome->errors.rank) : json_null()},
        {"errors_accuracy", json_finite(outcome->errors.relative_error)},
        {"exact_errors", exact_json(&outcome->exact)},
        {"covariance", covariance_json(&outcome->covariance)},
        {"blocks_accuracy", json_finite(outcome->errors.block_error)},
        {"deviation", json_finite(outcome->errors.deviation)},
        {"rounded_matrix", json_boolean(outcome->matrix.rounded)},
        {"checks", json_integer(report->checks)},
        {"widened_at", iteration_json(ran, report->widened_at)},
        {"resumed_at", iteration_json(ran, report->resumed_at)},
    };
    json_t *object = solver_json(run, fields, sizeof fields / sizeof *fields, outcome->setup_seconds,
                                 outcome->solve_seconds, buffers);
    add_traffic_json(object, outcome->sent);
    print_json(object);
}
