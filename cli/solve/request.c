/* Which flags of `mopla solve` go together, and what follows from them. */
#include "cli/common/files.h"
#include "cli/plot/plot.h"
#include "cli/solve/solve.h"

/* ILU(0) has no fill to limit, so --fill alone asks for ILUT. */
static const double drop_for_fill = 1e-3;

/* No other preconditioner has a fixed-point form. */
static bool asks_for_blocks(const solve_request *request)
{
    return request->max_block > 0 || request->blocks.storage == MOPLA_FIXED16 ||
           request->blocks.storage == MOPLA_FIXED32;
}

static const char *ilu_flag(const solve_request *request)
{
    return request->ilu.drop >= 0 ? "--drop" : request->ilu.fill >= 0 ? "--fill" : NULL;
}

static const char *multigrid_flag(const solve_request *request)
{
    return request->coords           ? "--coords"
           : request->near_null      ? "--near-null"
           : request->block_size > 0 ? "--block-size"
           : request->fields         ? "--fields"
           : request->schur          ? "--schur"
                                     : NULL;
}

/* Relaxation divides by the diagonal, so it may be said to have Jacobi's. */
static int check_without_preconditioner(const solve_request *request)
{
    const int named = request->preconditioner;
    const bool agrees = named == PRECONDITIONER_AUTO ||
                        (named == PRECONDITIONER_NONE && !is_dense(request)) ||
                        (named == PRECONDITIONER_JACOBI && request->method == MOPLA_METHOD_RELAX);
    const char *given = !agrees                                 ? "--precond"
                        : request->blocks.storage != MOPLA_AUTO ? "--precond-storage"
                        : request->max_block > 0                ? "--max-block"
                        : ilu_flag(request)                     ? ilu_flag(request)
                                                                : multigrid_flag(request);
    return given ? print_error(EXIT_BAD_INPUT, "--method %s takes no preconditioner, so leave out %s",
                               choice_name(METHODS, request->method).text, given)
                 : EXIT_DONE;
}

static int check_preconditioner(const solve_request *request)
{
    const bool is_auto = request->preconditioner == PRECONDITIONER_AUTO;
    const char *hint = multigrid_flag(request), *ilu = ilu_flag(request),
               *blocks = request->max_block > 0 ? "--max-block" : "a fixed-point --precond-storage";
    if (request->max_block > 0 && !is_auto && request->preconditioner != PRECONDITIONER_BLOCK_JACOBI)
        return print_error(EXIT_BAD_INPUT, "--max-block is for --precond block-jacobi");
    if (ilu && !is_auto && request->preconditioner != PRECONDITIONER_ILU)
        return print_error(EXIT_BAD_INPUT, "%s is for --precond ilu", ilu);
    if (hint && !may_use_multigrid(request))
        return print_error(EXIT_BAD_INPUT, "%s is for --precond auto and amg", hint);
    if (is_auto && (hint || ilu) && asks_for_blocks(request))
        return print_error(EXIT_BAD_INPUT, "%s is for %s, but %s selects block-Jacobi", hint ? hint : ilu,
                           hint ? "multigrid" : "incomplete factors", blocks);
    if (hint && ilu)
        return print_error(EXIT_BAD_INPUT, "%s is for multigrid, but %s selects incomplete factors", hint,
                           ilu);
    if (request->ilu.drop >= 1)
        return print_error(EXIT_BAD_INPUT, "--drop takes a number from 0 to below 1, not %g",
                           request->ilu.drop);
    if (request->ilu.fill >= 0 && request->ilu.fill < 1)
        return print_error(EXIT_BAD_INPUT, "--fill takes a number of 1 or more, not %g", request->ilu.fill);
    if (request->schur && ranks_count() > 1)
        return print_error(EXIT_BAD_INPUT,
                           "--schur is for one rank: without it, the Schur complement is estimated from A");
    return EXIT_DONE;
}

static int check_request(const invocation *run, const solve_request *request)
{
    if (!run->operand == !request->problem)
        return print_error(EXIT_BAD_INPUT,
                           "solve needs either a matrix file or --problem: see mopla solve --help");
    const mopla_solver_options defaults = MOPLA_SOLVER_OPTIONS_INIT, *solver = &request->solver;
    const bool dense = is_dense(request), relaxes = request->method == MOPLA_METHOD_RELAX;
    PASS_EXIT((takes_preconditioner(request) ? check_preconditioner : check_without_preconditioner)(request));
    if (request->method == MOPLA_METHOD_DIRECT && ranks_count() > 1)
        return print_error(EXIT_BAD_INPUT,
                           "--method direct runs on one rank: use mopla, or an iterative method");
    if (dense && null_space_kind(request) > MOPLA_NULL_AUTO)
        return print_error(EXIT_BAD_INPUT, "--null-space is for the iterative methods");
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
    if (!relaxes && solver->omega != defaults.omega)
        return print_error(EXIT_BAD_INPUT, "--omega is for --method relax");
    if (request->method != MOPLA_METHOD_AUTO && request->method != MOPLA_METHOD_GMRES &&
        request->method != MOPLA_METHOD_FGMRES &&
        (solver->restart != defaults.restart || solver->basis_storage != defaults.basis_storage))
        return print_error(EXIT_BAD_INPUT, "--restart and --basis-storage are for --method gmres and fgmres");
    PASS_EXIT(check_plot_path(request->plot));
    PASS_EXIT(check_start(run, request->x0));
    const char *const inputs[] = {run->operand,
                                  request->rhs,
                                  request->coords,
                                  request->near_null,
                                  request->fields,
                                  request->schur,
                                  null_space_kind(request) == MOPLA_NULL_GIVEN ? request->null_space : NULL,
                                  start_unless_updated(request->x0, request->out)};
    return check_files(run, inputs, sizeof inputs / sizeof *inputs,
                       (const char *[]){request->out, request->plot}, 2);
}

/* The choices that follow from others. */
static void settle_defaults(solve_request *r)
{
    r->has_tolerance = r->solver.rtol >= 0 || r->solver.atol > 0;
    if (r->solver.rtol < 0)
        r->solver.rtol = (mopla_solver_options)MOPLA_SOLVER_OPTIONS_INIT.rtol;
    if (r->matrix.storage == MOPLA_FP64 && r->solver.basis_storage == MOPLA_AUTO)
        r->solver.basis_storage = MOPLA_FP64;
    if (!takes_preconditioner(r))
        r->preconditioner = PRECONDITIONER_NONE;
    else if (ilu_flag(r))
        r->preconditioner = PRECONDITIONER_ILU;
    else if (r->preconditioner == PRECONDITIONER_AUTO && asks_for_blocks(r))
        r->preconditioner = PRECONDITIONER_BLOCK_JACOBI;
    if (r->ilu.drop < 0)
        r->ilu.drop = r->ilu.fill < 0 ? 0 : drop_for_fill;
    if (r->ilu.fill < 0)
        r->ilu.fill = (mopla_ilu_options)MOPLA_ILU_OPTIONS_INIT.fill;
    r->ilu.storage = r->blocks.storage;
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

int settle_request(const invocation *run, solve_request *request)
{
    PASS_EXIT(check_request(run, request));
    PASS_EXIT(read_lu_flags(run, &request->dense, &request->lu));
    settle_defaults(request);
    return EXIT_DONE;
}
