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

enum { START_AGAIN = -1 };

static mopla_status create_preconditioner(mopla_context *ctx, const solve_request *request, linear_system *s,
                                          solve_outcome *outcome)
{
    if (may_use_multigrid(request))
        return create_multigrid(ctx, request, s, outcome);
    if (request->preconditioner == PRECONDITIONER_ILU)
        return mopla_ilu_create(s->A, &request->ilu, &s->M);
    mopla_block_jacobi_options blocks = request->blocks;
    blocks.max_block = request->preconditioner == PRECONDITIONER_JACOBI ? 1 : (int)request->max_block;
    return request->preconditioner == PRECONDITIONER_NONE ? MOPLA_OK
                                                          : mopla_block_jacobi_create(s->A, &blocks, &s->M);
}

static mopla_status create_solver(mopla_context *ctx, const solve_request *request, linear_system *s,
                                  progress_monitor *w, solve_outcome *outcome)
{
    mopla_solver_options options = request->solver;
    options.monitor = monitor_solve;
    options.monitor_user = w;
    mopla_status status = create_preconditioner(ctx, request, s, outcome);
    mopla_points_destroy(s->points);
    s->points = NULL;
    free(s->place);
    s->place = NULL;
    if (status == MOPLA_SINGULAR &&
        (options.method == MOPLA_METHOD_CG || options.method == MOPLA_METHOD_MINRES)) {
        /* A matrix that the method cannot take at all is the more useful thing to hear of. */
        const mopla_status without = mopla_solver_create(s->A, NULL, &options, &s->solver);
        return without == MOPLA_OK ? status : without;
    }
    TRY(status);
    TRY(mopla_solver_create(s->A, s->M, &options, &s->solver));
    TRY(set_null_space(ctx, request, s, outcome));
    outcome->M = s->M;
    outcome->solver = s->solver;
done:
    return status;
}

/* Replace *csr by this rank's rows of a partition, if that pays. */
static mopla_status partition_rows(mopla_context *ctx, const solve_request *request, mopla_csr **csr,
                                   linear_system *s, solve_outcome *outcome)
{
    const int64_t n = (*csr)->cols;
    mopla_status status;
    mopla_csr *partitioned = NULL;
    int64_t *order = calloc((size_t)n + 1, sizeof *order);
    TRY(agree_on_room(ctx, order != NULL, outcome));
    TRY(mopla_csr_partition(ctx, *csr, regular_node_size(request, s, n), order, &partitioned));
    if ((outcome->partitioned = partitioned != NULL)) {
        mopla_csr_destroy(*csr);
        *csr = partitioned;
        s->order = order;
        order = NULL;
    }
done:
    free(order);
    return status;
}

/* The automatic preconditioner may be built during the solve, so it is described afterwards. */
static mopla_status iterate(const invocation *run, const solve_request *request, const linear_system *s,
                            progress_monitor *w, solve_outcome *outcome)
{
    monitor_begin(w, run, request->plot != NULL);
    const double start = seconds_now();
    const mopla_status status = solve_columns(s, outcome);
    outcome->solve_seconds = fmax(seconds_now() - start - outcome->report.setup_seconds, 0);
    outcome->setup_seconds += outcome->report.setup_seconds;
    monitor_end(w);
    if (s->M)
        mopla_operator_describe(s->M, &outcome->preconditioner);
    if (request->method == MOPLA_METHOD_DIRECT) { /* the factors are the solver's own */
        outcome->preconditioner.fp64_bytes = outcome->preconditioner.bytes =
            outcome->report.preconditioner_bytes;
        outcome->preconditioner.formats = outcome->report.preconditioner_formats;
    }
    return status;
}

/* Takes the CSR over, to free it as soon as it is packed. */
static mopla_status solve_system(const invocation *run, const solve_request *request, bool may_partition,
                                 mopla_csr *csr, linear_system *s, progress_monitor *w,
                                 solve_outcome *outcome)
{
    mopla_status status;
    TRY(load_fields(run->ctx, request, csr, s, outcome));
    TRY(load_points(run->ctx, request, csr->cols, s, outcome));
    double start = seconds_now();
    if (may_partition)
        TRY(partition_rows(run->ctx, request, &csr, s, outcome));
    status = mopla_sparse_create(run->ctx, csr, &request->matrix, &s->A);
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
    TRY(iterate(run, request, s, w, outcome));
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
    if (finished && !outcome->rhs && s->share.total > 0 && outcome->report.iterations == 0 &&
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
    if (outcome->status == MOPLA_SINGULAR && uses_blocks(request))
        print_error(exit_status, "try --precond auto or ilu, or larger blocks with --max-block");
    if (saves && exit_status != EXIT_DONE)
        print_error(exit_status, "%s holds the best iterate, which has not converged", request->out);
    if (request->plot && finished && ranks_is_first() &&
        (outcome->factor ? plot_precision(run, request->plot, outcome->name, outcome->factor)
                         : plot_solve(run, request->plot, outcome->name, w, request->solver.rtol,
                                      outcome->M)) != EXIT_DONE)
        exit_status = EXIT_RESOURCE;
    return exit_status;
}

static int answer_trial(const invocation *run, const linear_system *s, const solve_outcome *o)
{
    const mopla_status status = o->status == MOPLA_OK ? fetch_columns(run->ctx, s, s->x) : o->status;
    return trial_answer(run, status, o->setup_seconds + o->solve_seconds, s->share.total * s->columns,
                        s->host, 2);
}

/* A message about a partitioned matrix would not count the rows as the user does. So if its set-up is
 * refused, this prints nothing and returns START_AGAIN. */
static int solve(const invocation *run, const solve_request *request, bool may_partition)
{
    solve_outcome outcome = {.name = request->problem ? request->problem : run->operand,
                             .matrix = MOPLA_OPERATOR_INFO_INIT,
                             .preconditioner = MOPLA_OPERATOR_INFO_INIT,
                             .report = MOPLA_REPORT_INIT,
                             .refinement = MOPLA_REFINE_REPORT_INIT};
    mopla_csr *csr;
    linear_system s = {0};
    outcome.status = request->problem ? mopla_problem_generate(run->ctx, outcome.name, &csr)
                                      : read_system(run->ctx, outcome.name, request->rhs, &csr, &s.stored_b);
    if (outcome.status != MOPLA_OK)
        return conclude(run, outcome.status);
    outcome.rhs = s.stored_b ? outcome.name : request->rhs;
    const int64_t n = ranks_sum(csr->rows);
    progress_monitor w = {0};
    int exit_status =
        ranks_agree(n != csr->cols ? print_error(EXIT_BAD_INPUT,
                                                 "%s is %" PRId64 " x %" PRId64
                                                 ", and solve needs a square matrix: see mopla lsqr",
                                                 outcome.name, n, csr->cols)
                                   : EXIT_DONE);
    if (exit_status == EXIT_DONE) {
        if (!request->problem && !run->trial)
            warn_of_one_triangle(outcome.name, csr);
        outcome.status = solve_system(run, request, may_partition, csr, &s, &w, &outcome);
        outcome.sent = ranks_traffic(run->ctx);
        const bool is_refused =
            s.order && !outcome.solver && exit_status_for(outcome.status) != EXIT_RESOURCE;
        exit_status = is_refused   ? START_AGAIN
                      : run->trial ? answer_trial(run, &s, &outcome)
                                   : deliver(run, request, &s, &w, &outcome);
    } else {
        mopla_csr_destroy(csr);
    }
    free(w.history);
    free(s.host);
    free(s.order);
    free(s.ordered);
    free(s.place);
    mopla_points_destroy(s.points);
    free(outcome.reports);
    mopla_columns_destroy(run->ctx, s.stored_b);
    mopla_vector_destroy(run->ctx, s.b);
    mopla_vector_destroy(run->ctx, s.x);
    mopla_solver_destroy(s.solver);
    mopla_operator_destroy(s.M);
    mopla_operator_destroy(s.A);
    return exit_status;
}

int solve_command(const invocation *tuning, int argc, char **argv)
{
    solve_request r = {.null_space = "auto",
                       .matrix = MOPLA_SPARSE_OPTIONS_INIT,
                       .blocks = MOPLA_BLOCK_JACOBI_OPTIONS_INIT,
                       .ilu = MOPLA_ILU_OPTIONS_INIT,
                       .solver = MOPLA_SOLVER_OPTIONS_INIT,
                       .cholesky = MOPLA_CHOLESKY_OPTIONS_INIT,
                       .lu = MOPLA_LU_OPTIONS_INIT};
    r.solver.rtol = r.ilu.drop = r.ilu.fill = -1;
    const flag flags[] = {
        {"problem", "NAME:SIZE", FLAG_TEXT, &r.problem,
         .help = "a generated matrix: see mopla generate --help"},
        {"rhs", "FILE", FLAG_TEXT, &r.rhs,
         .help = "b, of one or more columns (the one in the matrix's file, or A times ones)"},
        {"x0", "FILE", FLAG_TEXT, &r.x0, .help = "the starting vector (zero)"},
        {"out", "FILE", FLAG_TEXT, &r.out, .help = "write x as a Matrix Market array"},
        {"plot", "FILE.svg|png", FLAG_TEXT, &r.plot,
         .help = "draw the convergence history and the levels, or the factor's formats (needs gnuplot)"},
        {"rtol", "X", FLAG_NUMBER, &r.solver.rtol,
         .help = "stop when |b - A x| <= max(rtol |b|, atol) (1e-10)"},
        {"atol", "X", FLAG_NUMBER, &r.solver.atol, .help = "(0)"},
        {"max-iter", "N", FLAG_COUNT, &r.solver.max_iterations, "(20 n, and at least 200000)", 0,
         1000000000000000},
        {"method", METHODS, FLAG_CHOICE, &r.method,
         .help = "(auto: the first of cg, minres and gmres that suits A, and direct if they fail)"},
        {"restart", "N", FLAG_COUNT, &r.solver.restart,
         "GMRES's iterations between restarts (30, and more if it stalls)", 1, MOPLA_MAX_RESTART},
        {"basis-storage", "auto|FORMAT", FLAG_FORMAT, &r.solver.basis_storage,
         .help = "of GMRES's basis (auto; fp64 with --storage fp64)"},
        {"omega", "X", FLAG_NUMBER, &r.solver.omega, .help = "relaxation's factor, between 0 and 2 (1)"},
        {"precond", PRECONDITIONERS, FLAG_CHOICE, &r.preconditioner,
         .help = "(auto: the cheapest, and then amg or ilu if that is likely to finish sooner)"},
        {"coords", "FILE", FLAG_TEXT, &r.coords,
         .help = "for multigrid: the point of each node or unknown, as a table or a matrix"},
        {"block-size", "N", FLAG_COUNT, &r.block_size,
         "for multigrid: unknowns to a node (from --coords, or the pattern)", 1, MOPLA_MAX_NODE_SIZE},
        {"near-null", "FILE", FLAG_TEXT, &r.near_null,
         .help = "columns that multigrid must reproduce (from --coords, or constants)"},
        {"fields", "FILE", FLAG_TEXT, &r.fields,
         .help = "of a saddle point: 1 for each pressure or multiplier, else 0 (from the diagonal)"},
        {"schur", "FILE", FLAG_TEXT, &r.schur,
         .help = "a matrix near its Schur complement, such as the pressure's mass (from A)"},
        {"null-space", "auto|none|constant|FILE", FLAG_TEXT, &r.null_space,
         .help = "columns that A maps to zero (auto: constants, if its rows sum to zero)"},
        {"max-block", "N", FLAG_COUNT, &r.max_block,
         "block-jacobi, with natural blocks merged up to N rows, at most 32 (by cost)", 1,
         MOPLA_MAX_JACOBI_BLOCK},
        {"drop", "X", FLAG_NUMBER, &r.ilu.drop,
         .help = "ilu, with fill down to X times the diagonal (0: no fill; 1e-3 with --fill)"},
        {"fill", "X", FLAG_NUMBER, &r.ilu.fill,
         .help = "ilu, with up to X times the entries of A's rows (4)"},
        {"storage", "auto|FORMAT", FLAG_FORMAT, &r.matrix.storage,
         .help = "in which the iterations read A, or LU keeps its factors (auto)"},
        {"precond-storage", "auto|FORMAT", FLAG_FORMAT, &r.blocks.storage,
         .help = "of multigrid's levels, incomplete factors or the inverted blocks (auto)"},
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
        "Solve A x = b for a square A by an iterative method, sparse LU, or a dense LU or Cholesky\n"
        "factorisation. Files are Matrix Market, also AmgX's, or PETSc's binary; or for vectors a row a "
        "line.\n"
        "They may be gzipped, and - is standard input or output.",
        "solve stiffness.mtx.gz --rhs load.txt --out x.mtx --plot history.svg", .flags = flags,
        .ranks = WIDE_GRID};
    invocation run;
    int exit_status;
    if (!invocation_begin(&run, tuning, &usage, argc, argv, &exit_status))
        return exit_status;
    if ((exit_status = ranks_agree(settle_request(&run, &r))) == EXIT_DONE)
        exit_status = solve(&run, &r, ranks_count() > 1 && r.matrix.reorder != MOPLA_REORDER_OFF);
    if (exit_status == START_AGAIN)
        exit_status = solve(&run, &r, false);
    return invocation_end(&run, exit_status);
}
