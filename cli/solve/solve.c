#include "cli/solve/solve.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/common/factor_report.h"
#include "cli/common/files.h"
#include "cli/common/flags.h"
#include "cli/common/messages.h"
#include "cli/common/monitor.h"
#include "cli/common/print.h"
#include "cli/common/ranks.h"
#include "cli/common/trial.h"
#include "cli/common/vectors.h"
#include "cli/plot/convergence.h"
#include "cli/plot/maps.h"
#include "cli/plot/plot.h"

static int check_request(const invocation *run, const solve_request *request)
{
    if (!run->operand == !request->problem)
        return print_error(EXIT_BAD_INPUT,
                           "solve needs either a matrix file or --problem: see mopla solve --help");
    const mopla_solver_options defaults = MOPLA_SOLVER_OPTIONS_INIT, *solver = &request->solver;
    const bool dense = is_dense(request), relaxes = request->method == MOPLA_METHOD_RELAX;
    const int preconditioner = request->preconditioner;
    if (request->max_block > 0 &&
        (preconditioner == PRECONDITIONER_NONE || preconditioner == PRECONDITIONER_JACOBI))
        return print_error(EXIT_BAD_INPUT, "--max-block is for --precond block-jacobi");
    if (!dense && request->dense.arithmetic != MOPLA_ARITHMETIC_FP64)
        return print_error(EXIT_BAD_INPUT,
                           "--arithmetic is for --method lu and cholesky: the others compute in FP64");
    if (request->method != METHOD_CHOLESKY &&
        request->cholesky.accuracy != (mopla_cholesky_options)MOPLA_CHOLESKY_OPTIONS_INIT.accuracy)
        return print_error(EXIT_BAD_INPUT, "--accuracy is for --method cholesky");
    if (request->method != METHOD_CHOLESKY && request->tiles != MOPLA_TILES_AUTO)
        return print_error(EXIT_BAD_INPUT, "--tiles is for --method cholesky");
    if (request->method != METHOD_LU &&
        (request->dense.updates != MOPLA_UPDATES_AUTO || request->dense.cpu_share))
        return print_error(EXIT_BAD_INPUT, "--updates and --cpu-share are for --method lu");
    if (dense && (request->x0 || solver->max_iterations >= 0 || request->reorder == MOPLA_REORDER_ON))
        return print_error(EXIT_BAD_INPUT, "--reorder, --x0 and --max-iter are for the iterative methods");
    if (request->method == METHOD_CHOLESKY && request->matrix.storage != MOPLA_AUTO)
        return print_error(EXIT_BAD_INPUT,
                           "--accuracy, and not --storage, chooses the formats of --method cholesky");
    if (request->method == METHOD_LU && request->plot)
        return print_error(EXIT_BAD_INPUT, "--plot has nothing to draw for --method lu");
    if ((dense || relaxes) && (request->max_block > 0 || request->blocks.storage != MOPLA_AUTO ||
                               (preconditioner != PRECONDITIONER_UNSAID &&
                                !(relaxes && preconditioner != PRECONDITIONER_BLOCK_JACOBI))))
        return print_error(
            EXIT_BAD_INPUT,
            "--precond, --precond-storage and --max-block are for --method cg, gmres and bicgstab");
    if (!relaxes && solver->omega != defaults.omega)
        return print_error(EXIT_BAD_INPUT, "--omega is for --method relax");
    if (request->method != MOPLA_METHOD_AUTO && request->method != MOPLA_METHOD_GMRES &&
        (solver->restart != defaults.restart || solver->basis_storage != defaults.basis_storage))
        return print_error(EXIT_BAD_INPUT, "--restart and --basis-storage are for --method gmres");
    PASS_EXIT(check_plot_path(request->plot));
    const char *const inputs[] = {run->operand, request->rhs,
                                  start_unless_updated(request->x0, request->out)};
    return check_files(run, inputs, 3, (const char *[]){request->out, request->plot}, 2);
}

static mopla_status create_solver(mopla_context *ctx, const solve_request *request, linear_system *s,
                                  progress_monitor *w, solve_outcome *outcome)
{
    mopla_solver_options options = request->solver;
    options.monitor = monitor_solve;
    options.monitor_user = w;
    mopla_status status = MOPLA_OK;
    mopla_block_jacobi_options blocks = request->blocks;
    blocks.max_block = request->preconditioner == PRECONDITIONER_JACOBI ? 1 : (int)request->max_block;
    if (request->preconditioner != PRECONDITIONER_NONE)
        status = mopla_block_jacobi_create(s->A, &blocks, &s->M);
    if (status == MOPLA_SINGULAR && options.method == MOPLA_METHOD_CG) {
        /* A matrix that CG cannot take at all is the more useful thing to hear of. */
        const mopla_status without = mopla_solver_create(s->A, NULL, &options, &s->solver);
        return without == MOPLA_OK ? status : without;
    }
    if (status == MOPLA_SINGULAR && !request->has_preconditioner) {
        print_error(EXIT_DONE, "warning: %s, so there is no preconditioner", mopla_context_message(ctx));
        status = MOPLA_OK;
    }
    if (s->M)
        mopla_operator_describe(s->M, &outcome->preconditioner);
    return status == MOPLA_OK ? mopla_solver_create(s->A, s->M, &options, &s->solver) : status;
}

/* Takes the CSR over, to free it as soon as it is packed. */
static mopla_status solve_system(const invocation *run, const solve_request *request, mopla_csr *csr,
                                 linear_system *s, progress_monitor *w, solve_outcome *outcome)
{
    double start = seconds_now();
    mopla_status status = mopla_sparse_create(run->ctx, csr, &request->matrix, &s->A);
    outcome->setup_seconds = seconds_now() - start;
    if (!is_dense(request)) {
        mopla_csr_destroy(csr);
        csr = NULL;
    }
    TRY(status);
    TRY(mopla_operator_describe(s->A, &outcome->matrix));
    s->share = share_of_rows(&outcome->matrix);
    TRY(load_columns(run->ctx, request, s, outcome));
    if (csr) {
        monitor_begin(w, run, false);
        status = solve_densely(run->ctx, request, csr, s, w, outcome);
        monitor_end(w);
        goto done;
    }

    start = seconds_now();
    status = create_solver(run->ctx, request, s, w, outcome);
    outcome->setup_seconds += seconds_now() - start;
    TRY(status);

    monitor_begin(w, run, request->plot != NULL);
    start = seconds_now();
    status = solve_columns(s, outcome);
    outcome->solve_seconds = seconds_now() - start;
    monitor_end(w);
done:
    mopla_csr_destroy(csr);
    return status;
}

static bool is_zero(mopla_context *ctx, const linear_system *s, const double *vector)
{
    bool zero = fetch_vector(ctx, s->share, vector, s->host) == MOPLA_OK;
    for (int64_t i = 0; i < s->share.total && zero; i++)
        zero = s->host[i] == 0;
    ranks_share(&zero, sizeof zero);
    return zero;
}

/* The best iterate of a run that ran out of iterations or accuracy is saved too: --x0 can go on from it. */
static int deliver(const invocation *run, const solve_request *request, const linear_system *s,
                   const progress_monitor *w, const solve_outcome *outcome)
{
    const mopla_stop stop = outcome->report.stop;
    const bool ran = stop != MOPLA_STOP_ERROR, finished = ran && stop != MOPLA_STOP_CANCELLED;
    if (finished && !request->rhs && s->share.total > 0 && outcome->report.iterations == 0 &&
        is_zero(run->ctx, s, s->b))
        return print_error(EXIT_BAD_INPUT, "A times ones is zero, so %s is singular and needs --rhs",
                           outcome->name);
    bool has_iterate = false;
    for (const mopla_report *r = outcome->reports; r < outcome->reports + outcome->columns; r++)
        has_iterate |= r->stop != MOPLA_STOP_BREAKDOWN && r->stop != MOPLA_STOP_DIVERGED;
    const bool saves = request->out && finished && has_iterate;
    if (saves) {
        mopla_status status = fetch_columns(run->ctx, s, s->x);
        if (status == MOPLA_OK)
            status = mopla_context_agree(
                run->ctx, ranks_is_first() ? mopla_columns_write(run->ctx, request->out, s->share.total,
                                                                 s->columns, s->host)
                                           : MOPLA_OK);
        if (status != MOPLA_OK)
            return conclude(run, status);
    }
    if (run->json && (ran || outcome->status == MOPLA_SINGULAR || outcome->status == MOPLA_OVERFLOW ||
                      outcome->status == MOPLA_NOT_DEFINITE))
        print_solve_json(run, request, outcome);
    else if (ran && !run->quiet)
        print_solve_summary(is_standard_stream(request->out) ? stderr : stdout, run, request, outcome);
    int exit_status = *outcome->message
                          ? print_error(exit_status_for(outcome->status), "%s%s",
                                        outcome->status == MOPLA_OK ? "warning: " : "", outcome->message)
                          : conclude(run, outcome->status);
    if (outcome->status == MOPLA_SINGULAR && request->preconditioner != PRECONDITIONER_NONE)
        print_error(exit_status, "try larger blocks with --max-block, or --precond none");
    if (saves && exit_status != EXIT_DONE)
        print_error(exit_status, "%s holds the best iterate, which has not converged", request->out);
    if (request->plot && finished && ranks_is_first() &&
        (outcome->factor ? plot_precision(run, request->plot, outcome->name, outcome->factor)
                         : plot_convergence(run, request->plot, outcome->name, w, request->solver.rtol,
                                            PLOT_SOLVE)) != EXIT_DONE)
        exit_status = EXIT_RESOURCE;
    return exit_status;
}

static int answer_trial(const invocation *run, const linear_system *s, const solve_outcome *o)
{
    const mopla_status status = o->status == MOPLA_OK ? fetch_columns(run->ctx, s, s->x) : o->status;
    return trial_answer(run, status, o->setup_seconds + o->solve_seconds, s->share.total * s->columns,
                        s->host, 2);
}

static int solve(const invocation *run, const solve_request *request)
{
    solve_outcome outcome = {.name = request->problem ? request->problem : run->operand,
                             .matrix = MOPLA_OPERATOR_INFO_INIT,
                             .preconditioner = MOPLA_OPERATOR_INFO_INIT,
                             .report = MOPLA_REPORT_INIT,
                             .refinement = MOPLA_REFINE_REPORT_INIT};
    mopla_csr *csr;
    outcome.status =
        (request->problem ? mopla_problem_generate : mopla_csr_read)(run->ctx, outcome.name, &csr);
    if (outcome.status != MOPLA_OK)
        return conclude(run, outcome.status);
    const int64_t n = ranks_sum(csr->rows);
    linear_system s = {0};
    progress_monitor w = {0};
    int exit_status =
        ranks_agree(n != csr->cols ? print_error(EXIT_BAD_INPUT,
                                                 "%s is %" PRId64 " x %" PRId64
                                                 ", and solve needs a square matrix: see mopla lsqr",
                                                 outcome.name, n, csr->cols)
                                   : EXIT_DONE);
    if (exit_status == EXIT_DONE) {
        outcome.status = solve_system(run, request, csr, &s, &w, &outcome);
        outcome.sent = ranks_traffic(run->ctx);
        exit_status = run->trial ? answer_trial(run, &s, &outcome) : deliver(run, request, &s, &w, &outcome);
    } else {
        mopla_csr_destroy(csr);
    }
    free(w.history);
    free(s.host);
    free(outcome.reports);
    mopla_vector_destroy(run->ctx, s.b);
    mopla_vector_destroy(run->ctx, s.x);
    mopla_solver_destroy(s.solver);
    mopla_operator_destroy(s.M);
    mopla_operator_destroy(s.A);
    return exit_status;
}

/* The choices that follow from others. */
static void settle_defaults(solve_request *r)
{
    r->has_tolerance = r->solver.rtol >= 0 || r->solver.atol > 0;
    r->has_preconditioner =
        r->preconditioner != PRECONDITIONER_UNSAID || r->max_block > 0 || r->blocks.storage != MOPLA_AUTO;
    if (r->solver.rtol < 0)
        r->solver.rtol = (mopla_solver_options)MOPLA_SOLVER_OPTIONS_INIT.rtol;
    if (r->matrix.storage == MOPLA_FP64 && r->solver.basis_storage == MOPLA_AUTO)
        r->solver.basis_storage = MOPLA_FP64;
    if (r->method == MOPLA_METHOD_RELAX || is_dense(r))
        r->preconditioner = PRECONDITIONER_NONE;
    else if (r->preconditioner == PRECONDITIONER_UNSAID)
        r->preconditioner = PRECONDITIONER_BLOCK_JACOBI;
    r->matrix.reorder = is_dense(r) ? MOPLA_REORDER_OFF : r->reorder;
    if (is_dense(r)) {
        r->cholesky.arithmetic = r->lu.arithmetic;
        r->cholesky.tiles = (mopla_tiles)r->tiles;
        r->lu.storage = r->matrix.storage;
        r->matrix.storage = MOPLA_FP64;
    } else {
        r->solver.method = (mopla_method)r->method;
    }
}

int solve_command(const invocation *tuning, int argc, char **argv)
{
    solve_request r = {.preconditioner = PRECONDITIONER_UNSAID,
                       .matrix = MOPLA_SPARSE_OPTIONS_INIT,
                       .blocks = MOPLA_BLOCK_JACOBI_OPTIONS_INIT,
                       .solver = MOPLA_SOLVER_OPTIONS_INIT,
                       .cholesky = MOPLA_CHOLESKY_OPTIONS_INIT,
                       .lu = MOPLA_LU_OPTIONS_INIT};
    r.solver.rtol = -1;
    const flag flags[] = {
        {"problem", "NAME:SIZE", FLAG_TEXT, &r.problem,
         .help = "a generated matrix: see mopla generate --help"},
        {"rhs", "FILE", FLAG_TEXT, &r.rhs,
         .help = "b, of one or more columns, as Matrix Market or a row a line (A times ones)"},
        {"x0", "FILE", FLAG_TEXT, &r.x0, .help = "the starting vector (zero)"},
        {"out", "FILE", FLAG_TEXT, &r.out, .help = "write x as a Matrix Market array"},
        {"plot", "FILE.svg|png", FLAG_TEXT, &r.plot,
         .help = "draw the convergence history, or the factor's formats (needs gnuplot)"},
        {"rtol", "X", FLAG_NUMBER, &r.solver.rtol,
         .help = "stop when |b - A x| <= max(rtol |b|, atol) (1e-10)"},
        {"atol", "X", FLAG_NUMBER, &r.solver.atol, .help = "(0)"},
        {"max-iter", "N", FLAG_COUNT, &r.solver.max_iterations, "(20 n, and at least 200000)", 0,
         1000000000000000},
        {"method", METHODS, FLAG_CHOICE, &r.method,
         .help = "(auto: cg if A is symmetric and definite, or else gmres)"},
        {"restart", "N", FLAG_COUNT, &r.solver.restart,
         "GMRES's iterations between restarts (30, and more if it stalls)", 1, MOPLA_MAX_RESTART},
        {"basis-storage", "auto|FORMAT", FLAG_FORMAT, &r.solver.basis_storage,
         .help = "of GMRES's basis (auto; fp64 with --storage fp64)"},
        {"omega", "X", FLAG_NUMBER, &r.solver.omega, .help = "relaxation's factor, between 0 and 2 (1)"},
        {"precond", PRECONDITIONERS, FLAG_CHOICE, &r.preconditioner, .help = "(block-jacobi)"},
        {"max-block", "N", FLAG_COUNT, &r.max_block,
         "merge natural blocks up to N rows, at most 32 (by cost)", 1, MOPLA_MAX_JACOBI_BLOCK},
        {"storage", "auto|FORMAT", FLAG_FORMAT, &r.matrix.storage,
         .help = "in which the iterations read A, or LU keeps its factors (auto)"},
        {"precond-storage", "auto|FORMAT", FLAG_FORMAT, &r.blocks.storage,
         .help = "of the inverted blocks (auto)"},
        {"reorder", REORDERINGS, FLAG_CHOICE, &r.reorder,
         .help = "renumber the unknowns inside, for speed (auto: a large mesh)"},
        {"cache-bytes", "N", FLAG_COUNT, &r.matrix.cache_bytes,
         "auto reads smaller matrices in full (16777216)", 0, 1000000000000000},
        {"accuracy", "X", FLAG_NUMBER, &r.cholesky.accuracy,
         .help = "of the Cholesky factor, before refinement (1e-9)"},
        {"tiles", TILE_KINDS, FLAG_CHOICE, &r.tiles, .help = "of the Cholesky factor (auto)"},
        {"arithmetic", ARITHMETICS, FLAG_CHOICE, &r.dense.arithmetic,
         .help = "of the LU or Cholesky factorisation (fp64)"},
        LU_GPU_FLAGS(r.dense),
        {0}};
    const command_usage usage = {
        "solve MATRIX | --problem NAME:SIZE [FLAGS]",
        "Solve A x = b for a square A in a Matrix Market file, by an iterative method or a dense\n"
        "LU or Cholesky factorisation. "
        "Files may be gzipped, and - is standard input or output.",
        "solve stiffness.mtx.gz --rhs load.txt --out x.mtx --plot history.svg", .flags = flags,
        .ranks = WIDE_GRID};
    invocation run;
    int exit_status;
    if (!invocation_begin(&run, tuning, &usage, argc, argv, &exit_status))
        return exit_status;
    exit_status = check_request(&run, &r);
    if (exit_status == EXIT_DONE)
        exit_status = read_lu_flags(&run, &r.dense, &r.lu);
    settle_defaults(&r);
    if ((exit_status = ranks_agree(exit_status)) == EXIT_DONE)
        exit_status = solve(&run, &r);
    return invocation_end(&run, exit_status);
}
