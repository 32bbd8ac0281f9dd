/* The outcome of `mopla solve`, for a person and for a script. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "cli/common/factor_report.h"
#include "cli/common/flags.h"
#include "cli/common/print.h"
#include "cli/solve/solve.h"

static void print_bytes(FILE *stream, const mopla_operator_info *info, const char *reference)
{
    fprintf(stream, "%s (%s %s)", bytes_text(info->bytes).text, reference, bytes_text(info->fp64_bytes).text);
}

/* To the library, Jacobi is block-Jacobi with blocks of one row. */
static mopla_attempt attempt_of(const solve_request *request, const solve_outcome *outcome, int64_t k)
{
    mopla_attempt attempt = MOPLA_ATTEMPT_INIT;
    attempt.preconditioner = attempt.ending = "";
    mopla_solver_describe_attempt(outcome->solver, k, &attempt);
    if (request->preconditioner == PRECONDITIONER_JACOBI &&
        strcmp(attempt.preconditioner, "block-jacobi") == 0)
        attempt.preconditioner = "jacobi";
    return attempt;
}

static bool is_incomplete(const solve_outcome *outcome)
{
    const mopla_operator_info *M = &outcome->preconditioner;
    return outcome->M && M->total_rows > 0 && M->levels == 0 && M->blocks == 0 &&
           outcome->report.method != MOPLA_METHOD_DIRECT;
}

/* Whether incomplete factors are ILUT's. They may have become so during the solve. */
static bool has_fill(const solve_request *request, const solve_outcome *outcome)
{
    return request->ilu.drop > 0 ||
           (outcome->report.attempts > 0 &&
            strcmp(attempt_of(request, outcome, outcome->report.attempts - 1).preconditioner, "ilut") == 0);
}

/* As the solve left it. The attempts are those of one column, which need not have been the last. */
static const char *preconditioner_name(const solve_request *request, const solve_outcome *outcome)
{
    return outcome->report.method == MOPLA_METHOD_DIRECT      ? "lu"
           : !outcome->M                                      ? "none"
           : is_incomplete(outcome)                           ? (has_fill(request, outcome) ? "ilut" : "ilu")
           : outcome->preconditioner.levels > 0               ? "amg"
           : request->preconditioner == PRECONDITIONER_JACOBI ? "jacobi"
                                                              : "block-jacobi";
}

static void print_preconditioner(FILE *stream, const solve_request *request, const solve_outcome *outcome)
{
    const mopla_operator_info *M = &outcome->preconditioner;
    fprintf(stream, "  preconditioner  ");
    if (!M->formats) {
        fprintf(stream, "none\n");
        return;
    }
    print_bytes(stream, M, is_incomplete(outcome) ? "FP64 CSR" : "FP64");
    if (outcome->report.method == MOPLA_METHOD_DIRECT)
        fprintf(stream, "; sparse LU factors");
    else if (is_incomplete(outcome))
        fprintf(stream, "; incomplete factors with %s, %" PRId64 " entr%s",
                has_fill(request, outcome) ? "fill" : "no fill", M->entries, M->entries == 1 ? "y" : "ies");
    else if (M->levels > 0)
        fprintf(stream, "; multigrid on %" PRId64 " level%s", M->levels, M->levels == 1 ? "" : "s");
    else if (M->largest_block > 1)
        fprintf(stream, "; %" PRId64 " block%s of up to %d rows", M->blocks, M->blocks == 1 ? "" : "s",
                M->largest_block);
    else
        fprintf(stream, "; the diagonal");
    fprintf(stream, " as %s\n", formats_text(M->formats).text);
    for (int64_t l = 0; l < M->levels; l++) {
        const mopla_level_info level = level_of(outcome->M, l);
        fprintf(stream, "    level %-7" PRId64 " %" PRId64 " row%s, %" PRId64 " entr%s; %s as %s\n", l + 1,
                level.rows, level.rows == 1 ? "" : "s", level.entries, level.entries == 1 ? "y" : "ies",
                bytes_text(level.bytes).text, mopla_format_name((mopla_format)level.format));
    }
}

static void print_verdict(FILE *stream, const solve_outcome *outcome)
{
    const mopla_report *report = &outcome->report;
    const char *plural = report->iterations == 1 ? "" : "s";
    fprintf(stream, "%s after %" PRId64, mopla_stop_name(report->stop), report->iterations);
    if (outcome->factor)
        fprintf(stream, " refinement step%s", plural);
    else if (report->method == MOPLA_METHOD_DIRECT)
        fprintf(stream, " iteration%s %s a direct solve", plural, report->attempts > 1 ? "and" : "of");
    else
        fprintf(stream, " %s %s%s", mopla_method_name(report->method),
                report->method == MOPLA_METHOD_RELAX ? "sweep" : "iteration", plural);
    fprintf(stream, ": true relative residual %.2e\n", report->relative_residual);
}

/* Several attempts give their own reasons, and incomplete factors may call for GMRES by themselves. */
static void print_choice_of_method(FILE *stream, const solve_request *request, const solve_outcome *outcome)
{
    if (request->method != MOPLA_METHOD_AUTO || outcome->report.attempts > 1)
        return;
    if (outcome->report.method == MOPLA_METHOD_MINRES)
        fprintf(stream, "  method          MINRES, as the matrix is symmetric but may be indefinite\n");
    else if (outcome->report.method == MOPLA_METHOD_GMRES)
        fprintf(stream, "  method          GMRES, as the %s not symmetric\n",
                is_incomplete(outcome) ? "incomplete factors are" : "matrix is");
}

void print_solve_summary(FILE *stream, const invocation *run, const solve_request *request,
                         const solve_outcome *outcome)
{
    const mopla_report *report = &outcome->report;
    const mopla_operator_info *A = &outcome->matrix, *M = &outcome->preconditioner;
    fprintf(stream, "%s: %" PRId64 " unknowns, %" PRId64 " entries; b = %s\n", outcome->name, A->total_rows,
            A->entries, outcome->rhs ? rhs_origin(outcome->rhs, outcome->name) : "A times ones");
    print_verdict(stream, outcome);
    for (int64_t j = 0; j < outcome->columns && outcome->columns > 1; j++)
        fprintf(stream, "  column %-8" PRId64 " %s after %" PRId64 ": %.2e\n", j + 1,
                mopla_stop_name(outcome->reports[j].stop), outcome->reports[j].iterations,
                outcome->reports[j].relative_residual);
    print_choice_of_method(stream, request, outcome);
    fprintf(stream, "  time            %.3g s set-up + %.3g s solve (%s)\n", outcome->setup_seconds,
            outcome->solve_seconds, device_text(run->ctx).text);
    print_traffic(stream, 16, outcome->sent);
    if (outcome->factor) {
        (request->method == METHOD_LU ? print_lu : print_factor)(stream, outcome->factor);
        print_refinement(stream, &outcome->refinement);
        return;
    }
    fprintf(stream, "  matrix          ");
    print_bytes(stream, A, "FP64 CSR");
    if (outcome->partitioned)
        fprintf(stream, ", partitioned");
    if (A->tiles > 0)
        fprintf(stream, ", reordered");
    fprintf(stream, "; an iteration reads %s as %s", bytes_text(A->iteration_bytes).text,
            formats_text(A->iteration_formats).text);
    if (report->widened_at >= 0)
        fprintf(stream, ", and all of it after iteration %" PRId64, report->widened_at);
    else if (report->matrix_formats != A->iteration_formats)
        fprintf(stream, "; some slices came to read %s",
                formats_text(report->matrix_formats & ~A->iteration_formats).text);
    if (report->restart > 0)
        fprintf(stream, "\n  basis           %s; %" PRId64 " vectors as %s",
                bytes_text(report->basis_bytes).text, report->restart,
                formats_text(report->basis_formats).text);
    fputc('\n', stream);
    print_preconditioner(stream, request, outcome);
    for (int64_t k = 0; k < report->attempts && report->attempts > 1; k++) {
        const mopla_attempt attempt = attempt_of(request, outcome, k);
        fprintf(stream, "  attempt %-7" PRId64 " %s with %s, %" PRId64 " iteration%s in %.3g s: %s\n", k + 1,
                mopla_method_name((mopla_method)attempt.method),
                strcmp(attempt.preconditioner, "none") == 0 ? "no preconditioner" : attempt.preconditioner,
                attempt.iterations, attempt.iterations == 1 ? "" : "s", attempt.seconds, attempt.ending);
    }
    if (report->null_vectors > 0)
        fprintf(stream, "  null space      %" PRId64 " vector%s, %s; no x can meet %.1e of b\n",
                report->null_vectors, report->null_vectors == 1 ? "" : "s",
                null_space_kind(request) == MOPLA_NULL_AUTO ? "found" : "given", report->inconsistency);
    if (report->condition_estimate > 0)
        fprintf(stream, "  condition       at least %.1e%s\n", report->condition_estimate,
                M->formats ? ", preconditioned" : "");
}

static json_t *columns_json(const solve_outcome *outcome)
{
    json_t *columns = json_array();
    for (const mopla_report *r = outcome->reports; r < outcome->reports + outcome->columns; r++)
        json_array_append_new(
            columns, json_pack("{s:s, s:I, s:o}", "status", mopla_stop_name(r->stop), "iterations",
                               (json_int_t)r->iterations, "relative_residual",
                               json_finite(r->stop != MOPLA_STOP_ERROR ? r->relative_residual : NAN)));
    return columns;
}

static json_t *attempts_json(const solve_request *request, const solve_outcome *outcome)
{
    json_t *attempts = json_array();
    for (int64_t k = 0; outcome->solver && k < outcome->report.attempts; k++) {
        const mopla_attempt attempt = attempt_of(request, outcome, k);
        json_array_append_new(attempts,
                              json_pack("{ss ss sI sf ss}", "method",
                                        choice_name(METHODS, (int)attempt.method).text, "preconditioner",
                                        attempt.preconditioner, "iterations", (json_int_t)attempt.iterations,
                                        "seconds", attempt.seconds, "ended", attempt.ending));
    }
    return attempts;
}

static json_t *preconditioner_json(const solve_outcome *outcome)
{
    const mopla_operator_info *M = &outcome->preconditioner;
    json_t *buffer = outcome->M ? operator_json(M) : buffer_json(M->bytes, M->fp64_bytes, M->formats);
    if (outcome->preconditioner.levels > 0)
        json_object_set_new(buffer, "levels", json_array());
    for (int64_t l = 0; l < outcome->preconditioner.levels; l++) {
        const mopla_level_info level = level_of(outcome->M, l);
        json_array_append_new(json_object_get(buffer, "levels"),
                              json_pack("{sI sI ss sI}", "rows", (json_int_t)level.rows, "entries",
                                        (json_int_t)level.entries, "format",
                                        mopla_format_name((mopla_format)level.format), "bytes",
                                        (json_int_t)level.bytes));
    }
    return buffer;
}

void print_solve_json(const invocation *run, const solve_request *request, const solve_outcome *outcome)
{
    const mopla_report *report = &outcome->report;
    const bool ran = report->stop != MOPLA_STOP_ERROR;
    json_t *buffers = json_object();
    const bool has_basis = report->restart > 0 && !outcome->factor;
    if (outcome->matrix.formats)
        json_object_set_new(buffers, "matrix", operator_json(&outcome->matrix));
    if (outcome->preconditioner.formats)
        json_object_set_new(buffers, "preconditioner", preconditioner_json(outcome));
    if (ran)
        json_object_set_new(buffers, "workspace",
                            buffer_json(report->workspace_bytes, report->workspace_bytes, 1 << MOPLA_FP64));
    if (has_basis)
        json_object_set_new(buffers, "basis",
                            buffer_json(report->basis_bytes, 8 * report->restart * outcome->matrix.total_rows,
                                        report->basis_formats));
    const json_field fields[] = {
        {"status", json_string(ran ? mopla_stop_name(report->stop) : mopla_status_name(outcome->status))},
        {"message", json_string(outcome->status == MOPLA_OK ? ""
                                : *outcome->message         ? outcome->message
                                                            : mopla_context_message(run->ctx))},
        {"converged", json_boolean(outcome->status == MOPLA_OK)},
        {"method",
         json_string(
             choice_name(METHODS, ran && !outcome->factor ? (int)report->method : request->method).text)},
        {"preconditioner", json_string(preconditioner_name(request, outcome))},
        {"attempts", attempts_json(request, outcome)},
        {"rows", json_integer(outcome->matrix.total_rows)},
        {"rhs", json_string(outcome->rhs ? "file" : "A times ones")},
        {"iterations", json_integer(report->iterations)},
        {"relative_residual", json_finite(ran ? report->relative_residual : NAN)},
        {"equilibrated_residual", json_finite(ran && !outcome->factor ? report->equilibrated_residual : NAN)},
        {"residual_norm", json_finite(ran ? report->residual_norm : NAN)},
        {"condition_estimate",
         json_finite(report->condition_estimate > 0 && !outcome->factor ? report->condition_estimate : NAN)},
        {"inconsistency", json_finite(ran && report->null_vectors > 0 ? report->inconsistency : NAN)},
        {"restart", has_basis ? json_integer(report->restart) : json_null()},
        {"reordered", json_boolean(outcome->matrix.tiles > 0 || outcome->partitioned)},
        {"checks", json_integer(report->checks)},
        {"widened_at", ran && report->widened_at >= 0 ? json_integer(report->widened_at) : json_null()},
    };
    json_t *object = solver_json(run, fields, sizeof fields / sizeof *fields, outcome->setup_seconds,
                                 outcome->solve_seconds, buffers);
    if (outcome->factor) {
        (request->method == METHOD_LU ? add_lu_json : add_factor_json)(object, buffers, outcome->factor);
        add_refinement_json(object, &outcome->refinement);
    }
    if (outcome->columns > 1)
        json_object_set_new(object, "columns", columns_json(outcome));
    add_traffic_json(object, outcome->sent);
    if (ranks_use_mpi)
        json_object_set_new(json_object_get(object, "mpi"), "partitioned",
                            json_boolean(outcome->partitioned));
    print_json(object);
}
