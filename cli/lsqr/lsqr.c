#include "cli/lsqr/lsqr.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/common/files.h"
#include "cli/common/flags.h"
#include "cli/common/messages.h"
#include "cli/common/monitor.h"
#include "cli/common/print.h"
#include "cli/common/ranks.h"
#include "cli/common/trial.h"
#include "cli/common/vectors.h"
#include "cli/plot/convergence.h"
#include "cli/plot/plot.h"

static int check_request(const invocation *run, const lsqr_request *r)
{
    if (run->trial && r->checkpoint)
        return print_error(EXIT_BAD_INPUT, "tune starts each run afresh, and so takes no --checkpoint");
    const char *const inputs[] = {run->operand, r->rhs, r->weights, start_unless_updated(r->x0, r->out)};
    const char *const outputs[] = {r->out, r->errors_out, r->blocks_out, r->checkpoint, r->plot};
    if (!run->operand == !r->problem)
        return print_error(EXIT_BAD_INPUT,
                           "lsqr needs either a matrix file or --problem: see mopla lsqr --help");
    PASS_EXIT(check_start(run, r->x0));
    if (is_standard_stream(r->checkpoint))
        return print_error(EXIT_BAD_INPUT, "--checkpoint needs a file, which is read as well as written");
    if (r->layout == LAYOUT_RUNS && !r->problem)
        return print_error(EXIT_BAD_INPUT,
                           "--layout runs is for --problem gaia:STARS: a file does not give its rows' shape");
    if (!r->blocks_out != !r->blocks)
        return print_error(
            EXIT_BAD_INPUT,
            "--blocks and --blocks-out go together: how many blocks, and the file for their covariances");
    if (r->discard_exact && r->matrix.storage == MOPLA_AUTO)
        return print_error(EXIT_BAD_INPUT, "--discard-exact needs a --storage format");
    PASS_EXIT(
        check_files(run, inputs, sizeof inputs / sizeof *inputs, outputs, sizeof outputs / sizeof *outputs));
    return check_plot_path(r->plot);
}

/* The run matrix is packed as it is generated, so its set-up time includes that. */
static mopla_status load_matrix(lsqr_job *job)
{
    mopla_context *ctx = job->run->ctx;
    const lsqr_request *request = job->request;
    lsqr_outcome *o = &job->outcome;
    mopla_status status;
    mopla_problem_info problem = MOPLA_PROBLEM_INFO_INIT;
    mopla_csr *csr = NULL;
    if (request->problem)
        TRY(mopla_problem_describe(ctx, request->problem, &problem));
    o->known = problem.least_squares && !request->rhs;
    o->as_runs = request->layout == LAYOUT_RUNS || (request->layout == LAYOUT_AUTO && problem.least_squares);
    if (!o->as_runs)
        TRY(request->problem ? mopla_problem_generate(ctx, o->name, &csr)
                             : read_system(ctx, o->name, request->rhs, &csr, &job->stored_b));
    o->rhs = job->stored_b ? o->name : request->rhs;
    const double start = seconds_now();
    TRY(o->as_runs ? mopla_problem_create_runs(ctx, o->name, &request->matrix, &job->A)
                   : mopla_sparse_create(ctx, csr, &request->matrix, &job->A));
    o->setup_seconds = seconds_now() - start;
    TRY(mopla_operator_describe(job->A, &o->matrix));
    job->m = o->matrix.rows;
    job->n = o->matrix.cols;
    job->rows = share_of_rows(&o->matrix);
    job->cols = share_of_cols(&o->matrix);
done:
    mopla_csr_destroy(csr);
    return status;
}

static mopla_status load_vectors(lsqr_job *job)
{
    mopla_context *ctx = job->run->ctx;
    const lsqr_request *request = job->request;
    mopla_status status;
    TRY(create_vector(ctx, job->m, &job->b));
    TRY(create_vector(ctx, job->n, &job->x));
    if (request->x0)
        TRY(read_vector(ctx, request->x0, job->cols, job->host, job->x));
    if (request->weights) {
        TRY(create_vector(ctx, job->m, &job->weights));
        TRY(read_vector(ctx, request->weights, job->rows, job->host, job->weights));
    }
    if (job->stored_b) {
        status = upload_share(ctx, job->rows, job->stored_b, job->b);
        mopla_columns_destroy(ctx, job->stored_b);
        job->stored_b = NULL;
        return status;
    }
    if (request->rhs)
        return read_vector(ctx, request->rhs, job->rows, job->host, job->b);
    if (!job->outcome.known)
        return multiply_ones(ctx, job->A, job->n, job->host, job->b);
    for (int64_t first = 0, count; first < job->m && status == MOPLA_OK;
         first += count) { /* so that most of `host` stays untouched */
        count = job->m - first < 65536 ? job->m - first : 65536;
        status = mopla_problem_rhs(ctx, request->problem, job->rows.first + first, count, job->host);
        status = status == MOPLA_OK ? mopla_vector_upload(ctx, count, job->host, job->b + first) : status;
    }
    TRY(mopla_context_agree(ctx, status));
done:
    return status;
}

/* A checkpoint that cannot be written is no reason to lose the run. */
static int monitor(void *user, const mopla_progress *progress)
{
    lsqr_job *job = user;
    const lsqr_request *request = job->request;
    bool due = seconds_now() - job->saved_at >= request->checkpoint_seconds;
    if (request->checkpoint)
        ranks_share(&due, sizeof due);
    if (request->checkpoint && !progress->checked && due) {
        conclude(job->run, mopla_lsqr_save(job->lsqr, request->checkpoint));
        job->saved_at = seconds_now();
    }
    return monitor_solve(&job->w, progress);
}

static mopla_status solve(lsqr_job *job)
{
    const lsqr_request *request = job->request;
    lsqr_outcome *o = &job->outcome;
    mopla_lsqr_options options = request->solver;
    options.monitor = monitor;
    options.monitor_user = job;
    mopla_status status;
    TRY(load_vectors(job));
    options.weights = job->weights;
    double start = seconds_now();
    TRY(mopla_lsqr_create(job->A, &options, &job->lsqr));
    o->setup_seconds += seconds_now() - start;

    monitor_begin(&job->w, job->run, request->plot != NULL);
    if (request->checkpoint)
        monitor_termination();
    job->saved_at = start = seconds_now();
    bool resumes = request->checkpoint && access(request->checkpoint, F_OK) == 0;
    ranks_share(&resumes, sizeof resumes);
    if (resumes && request->x0)
        print_error(EXIT_DONE, "warning: going on from %s, and so not from %s", request->checkpoint,
                    request->x0);
    status = resumes ? mopla_lsqr_resume(job->lsqr, request->checkpoint, job->b, job->x, &o->report)
                     : mopla_lsqr_solve(job->lsqr, job->b, job->x, &o->report);
    o->solve_seconds = seconds_now() - start;
    monitor_end(&job->w);
done:
    return status;
}

/* Leaves x in the first rank's `host`. */
static mopla_status examine_solution(lsqr_job *job)
{
    mopla_context *ctx = job->run->ctx;
    lsqr_outcome *o = &job->outcome;
    mopla_status status;
    TRY(fetch_vector(ctx, job->cols, job->x, job->host));
    double squares = 0, known;
    for (int64_t j = 0; j < job->cols.total && o->known && ranks_is_first(); j++) {
        TRY(mopla_problem_solution(ctx, o->name, j, 1, &known));
        squares += (job->host[j] - known) * (job->host[j] - known);
    }
    o->known_error = o->known ? sqrt(squares / (double)job->cols.total) : NAN;
done:
    return status;
}

/* Each result is delivered whatever became of the others, since the solve may have taken days. */
static int deliver(lsqr_job *job)
{
    const invocation *run = job->run;
    const lsqr_request *request = job->request;
    lsqr_outcome *o = &job->outcome;
    const mopla_stop stop = o->report.stop;
    const bool has_iterate = stop != MOPLA_STOP_ERROR && stop != MOPLA_STOP_BREAKDOWN,
               saves = has_iterate && stop != MOPLA_STOP_CANCELLED;
    snprintf(o->message, sizeof o->message, "%s",
             o->status == MOPLA_OK ? "" : mopla_context_message(run->ctx));
    int exit_status = EXIT_DONE;
    if (has_iterate && request->checkpoint)
        exit_status = conclude(run, mopla_lsqr_save(job->lsqr, request->checkpoint));
    const bool resumable = has_iterate && request->checkpoint && exit_status == EXIT_DONE;
    if (has_iterate)
        PASS_EXIT(conclude(run, examine_solution(job)));
    if (saves && request->out)
        exit_status = worse(exit_status,
                            conclude(run, write_vector(run->ctx, request->out, job->cols.total, job->host)));
    if (o->status == MOPLA_OK)
        exit_status = worse(exit_status, deliver_errors(job));
    o->sent = ranks_traffic(run->ctx);
    if (saves && request->plot && ranks_is_first())
        exit_status = worse(exit_status, plot_convergence(run, request->plot, o->name, &job->w,
                                                          request->solver.atol, PLOT_LEAST_SQUARES));

    if (run->json && (stop != MOPLA_STOP_ERROR || o->status == MOPLA_OVERFLOW))
        print_lsqr_json(run, o);
    else if (stop != MOPLA_STOP_ERROR && !run->quiet)
        print_lsqr_summary(is_standard_stream(request->out) || is_standard_stream(request->errors_out) ||
                                   is_standard_stream(request->blocks_out)
                               ? stderr
                               : stdout,
                           run, request, o);
    if (o->status == MOPLA_OK)
        return exit_status;
    exit_status = worse(exit_status, print_error(exit_status_for(o->status), "%s", o->message));
    if (saves && request->out)
        print_error(exit_status, "%s holds the best iterate, which has not converged", request->out);
    if (saves && request->errors_out)
        print_error(exit_status, "%s was not written: standard errors need a solution", request->errors_out);
    if (saves && request->blocks_out)
        print_error(exit_status, "%s was not written: covariances need a solution", request->blocks_out);
    if (resumable && (stop == MOPLA_STOP_CANCELLED || stop == MOPLA_STOP_LIMIT))
        print_error(exit_status, "the same command%s goes on from %s",
                    stop == MOPLA_STOP_LIMIT ? " with a higher --max-iter" : "", request->checkpoint);
    return exit_status;
}

static int answer_trial(lsqr_job *job)
{
    const lsqr_outcome *o = &job->outcome;
    const mopla_status status =
        o->status == MOPLA_OK ? fetch_vector(job->run->ctx, job->cols, job->x, job->host) : o->status;
    return trial_answer(job->run, status, o->setup_seconds + o->solve_seconds, job->cols.total, job->host, 2);
}

static int run_job(lsqr_job *job)
{
    job->outcome.status = load_matrix(job);
    if (job->outcome.status != MOPLA_OK)
        return job->run->trial ? answer_trial(job) : deliver(job);
    PASS_EXIT(choose_unknowns(job));
    const int64_t m = job->request->rhs || job->request->weights ? job->rows.total : job->m,
                  n = job->cols.total;
    job->host = calloc((size_t)(m > n ? m : n) + 1, sizeof *job->host);
    PASS_EXIT(ranks_agree(job->host ? EXIT_DONE : print_error(EXIT_RESOURCE, "out of memory")));
    job->outcome.status = solve(job);
    return job->run->trial ? answer_trial(job) : deliver(job);
}

static int least_squares(const invocation *run, const lsqr_request *request)
{
    lsqr_job job = {run, request,
                    .outcome = {.name = request->problem ? request->problem : run->operand,
                                .matrix = MOPLA_OPERATOR_INFO_INIT,
                                .report = MOPLA_LSQR_REPORT_INIT,
                                .errors = MOPLA_LSQR_ERRORS_INFO_INIT,
                                .known_error = NAN}};
    const int exit_status = run_job(&job);
    free(job.w.history);
    free(job.host);
    mopla_columns_destroy(run->ctx, job.stored_b);
    release_unknowns(&job.outcome);
    mopla_vector_destroy(run->ctx, job.weights);
    mopla_vector_destroy(run->ctx, job.b);
    mopla_vector_destroy(run->ctx, job.x);
    mopla_lsqr_destroy(job.lsqr);
    mopla_operator_destroy(job.A);
    return exit_status;
}

int lsqr_command(const invocation *tuning, int argc, char **argv)
{
    lsqr_request r = {.block_size = 5,
                      .scale = MOPLA_SCALING_AUTO,
                      .checkpoint_seconds = 300,
                      .matrix = MOPLA_SPARSE_OPTIONS_INIT,
                      .solver = MOPLA_LSQR_OPTIONS_INIT};
    r.matrix.reorder = MOPLA_REORDER_OFF; /* LSQR does not iterate in the internal numbering */
    const flag flags[] = {
        {"problem", "NAME:SIZE", FLAG_TEXT, &r.problem, .help = "a generated problem, such as gaia:1000"},
        {"rhs", "FILE", FLAG_TEXT, &r.rhs,
         .help = "b (the one in the matrix's file, gaia's own, or A times ones)"},
        {"weights", "FILE", FLAG_TEXT, &r.weights,
         .help = "one for each row: the inverse of its variance (ones)"},
        {"x0", "FILE", FLAG_TEXT, &r.x0, .help = "the starting vector (zero)"},
        {"out", "FILE", FLAG_TEXT, &r.out, .help = "write x as a Matrix Market array"},
        {"errors-out", "FILE", FLAG_TEXT, &r.errors_out,
         .help = "write its standard errors; beyond 4096 unknowns, to 3% by 512 solves"},
        {"exact-errors", "J,K,...", FLAG_TEXT, &r.exact_errors,
         .help = "find these unknowns' exact standard errors, at a solve each"},
        {"covariance", "J,K,...", FLAG_TEXT, &r.covariance, .help = "find these unknowns' covariance matrix"},
        {"blocks-out", "FILE", FLAG_TEXT, &r.blocks_out,
         .help = "write the covariance matrix of each block, such as a star"},
        {"blocks", "N", FLAG_COUNT, &r.blocks, "how many blocks the unknowns begin with; no two share a row",
         1, 1000000000000000},
        {"block-size", "N", FLAG_COUNT, &r.block_size, "the unknowns in each (5)", 1, 32},
        {"plot", "FILE.svg|png", FLAG_TEXT, &r.plot, .help = "draw the convergence history (needs gnuplot)"},
        {"damp", "X", FLAG_NUMBER, &r.solver.damp, .help = "add damp^2 |x|^2 (0)"},
        {"atol", "X", FLAG_NUMBER, &r.solver.atol, .help = "stop when |A' r| <= atol |A| |r| (1e-10)"},
        {"btol", "X", FLAG_NUMBER, &r.solver.btol, .help = "or when |r| <= btol |b| + atol |A| |x| (1e-10)"},
        {"conlim", "X", FLAG_NUMBER, &r.solver.conlim,
         .help = "give up at this condition estimate; 0 for 2^52 (1e8)"},
        {"max-iter", "N", FLAG_COUNT, &r.solver.max_iterations, "(20 n, and at least 200000)", 0,
         1000000000000000},
        {"scale", SCALINGS, FLAG_CHOICE, &r.scale,
         .help = "precondition; columns and blocks may not find the shortest x (auto)"},
        {"checkpoint", "FILE", FLAG_TEXT, &r.checkpoint,
         .help = "save the state there, and go on from it if it exists"},
        {"checkpoint-every", "S", FLAG_NUMBER, &r.checkpoint_seconds,
         .help = "seconds (300); also at the end, on Ctrl-C and on SIGTERM"},
        {"storage", "auto|FORMAT", FLAG_FORMAT, &r.matrix.storage,
         .help = "in which the iterations read A (auto)"},
        {"discard-exact", "", FLAG_SWITCH, &r.discard_exact,
         .help = "keep only that format, and solve for the rounded matrix"},
        {"cache-bytes", "N", FLAG_COUNT, &r.matrix.cache_bytes,
         "auto reads smaller matrices in full (16777216)", 0, 1000000000000000},
        {"layout", LAYOUTS, FLAG_CHOICE, &r.layout,
         .help = "in which A is given to the solver (runs for gaia)"},
        {0}};
    const command_usage usage = {
        "lsqr MATRIX | --problem NAME:SIZE [FLAGS]",
        "Minimise |b - A x| for a matrix of any shape and rank, by LSQR. Of several solutions it finds the\n"
        "shortest. Files are Matrix Market, also AmgX's, or PETSc's binary; or for vectors one number a "
        "line.\n"
        "They may be gzipped, and - is standard input or output.",
        "lsqr rays.mtx.gz --rhs delays.txt --out x.mtx --checkpoint run.state", .flags = flags,
        .ranks = SHARED_ROWS};
    invocation run;
    int exit_status;
    if (!invocation_begin(&run, tuning, &usage, argc, argv, &exit_status))
        return exit_status;
    r.solver.scale = (mopla_scaling)r.scale;
    r.matrix.discard_exact = r.discard_exact;
    exit_status = ranks_agree(check_request(&run, &r));
    if (exit_status == EXIT_DONE)
        exit_status = least_squares(&run, &r);
    return invocation_end(&run, exit_status);
}
