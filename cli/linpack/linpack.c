/* The Linpack benchmark, with HPL's table and check. */
#include "cli/linpack/linpack.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

#include "cli/common/factor_report.h"
#include "cli/common/files.h"
#include "cli/common/flags.h"
#include "cli/common/messages.h"
#include "cli/common/monitor.h"
#include "cli/common/print.h"
#include "cli/common/ranks.h"

#define RULE(mark) mark mark mark mark mark mark mark mark "\n"

static const double usual_threshold = 16;

typedef struct benchmark {
    const invocation *run;
    invocation on_grid; /* with the context of the grid in hand */
    hpl_input input;
    mopla_lu_options options;
    FILE *shown, *kept; /* either may be NULL */
    char *text;         /* what `kept` holds */
    size_t bytes;
    json_t *runs;
    int passed, failed, skipped;
} benchmark;

typedef struct linpack_run {
    int64_t n, depth;
    mopla_operator *A, *factors;
    double *b, *x;
    double seconds, scaled_residual;
    mopla_refine_report refinement;
    traffic sent;
} linpack_run;

__attribute__((format(printf, 2, 3))) static void say(const benchmark *b, const char *format, ...)
{
    FILE *const streams[] = {b->shown, b->kept};
    for (int k = 0; k < 2; k++)
        if (streams[k]) {
            va_list arguments;
            va_start(arguments, format);
            vfprintf(streams[k], format, arguments);
            va_end(arguments);
            fflush(streams[k]);
        }
}

static mopla_status solve_timed(const benchmark *b, linpack_run *r, progress_monitor *w)
{
    mopla_context *ctx = b->on_grid.ctx;
    mopla_status status;
    mopla_lu_options factoring = b->options;
    mopla_refine_options refining = MOPLA_REFINE_OPTIONS_INIT;
    factoring.look_ahead = r->depth > 0;
    refining.max_condition = INFINITY; /* HPL estimates none, and has a check of its own */
    factoring.monitor = refining.monitor = monitor_work;
    factoring.monitor_user = refining.monitor_user = w;
    TRY(mopla_linpack_create(ctx, r->n, NULL, &r->A));
    double start = seconds_now();
    TRY(mopla_lu_create(r->A, &factoring, &r->factors)); /* first, as it refuses an order that cannot fit */
    r->seconds = seconds_now() - start;
    mopla_operator_destroy(r->A);
    r->A = NULL;
    TRY(mopla_context_agree(ctx, mopla_vector_create(ctx, r->n, &r->b)));
    TRY(mopla_context_agree(ctx, mopla_vector_create(ctx, r->n, &r->x)));
    TRY(mopla_linpack_create(ctx, r->n, r->b, &r->A));
    start = seconds_now();
    status = mopla_refine(r->A, r->factors, &refining, 1, r->b, r->n, r->x, r->n, &r->refinement);
    r->seconds += seconds_now() - start;
    if (status == MOPLA_OK || status == MOPLA_NOT_CONVERGED)
        status = mopla_linpack_check(r->A, r->b, r->x, &r->scaled_residual);
done:
    return status;
}

static void report_run(benchmark *b, const linpack_run *r)
{
    mopla_lu_info factors = MOPLA_LU_INFO_INIT;
    mopla_lu_describe(r->factors, &factors);
    const int64_t block = b->options.block_size > 0 ? b->options.block_size : factors.block_size;
    const double n = (double)r->n, gflops = (2 * n / 3 + 1.5) * n * n / r->seconds / 1e9;
    const bool passed = r->scaled_residual < b->input.threshold;
    *(passed ? &b->passed : &b->failed) += 1;
    say(b, RULE("==========") "T/V                N    NB     P     Q               Time                 "
                              "Gflops\n" RULE("----------"));
    say(b, "W%c%d%s %11" PRId64 " %5" PRId64 " %5d %5d %18.2f    %19.4e\n" RULE("----------"),
        b->input.by_columns ? 'C' : 'R', r->depth > 0, b->input.variant, r->n, block, r->sent.rows,
        r->sent.cols, r->seconds, gflops);
    say(b, "||Ax-b||_oo/(eps*(||A||_oo*||x||_oo+||b||_oo)*N)= %16.8e ...... %s\n", r->scaled_residual,
        passed ? "PASSED" : "FAILED");
    if (r->refinement.fallback != MOPLA_FALLBACK_NONE)
        say(b, "It fell back to FP64, as %s.\n", mopla_fallback_reason(r->refinement.fallback));
    if (r->sent.messages > 0)
        say(b, "The ranks sent %s in %" PRId64 " messages.\n", bytes_text(r->sent.bytes).text,
            r->sent.messages);
    json_t *buffers = json_object(),
           *entry = json_pack("{sI sI si si sf so so sb}", "n", (json_int_t)r->n, "block", (json_int_t)block,
                              "p", r->sent.rows, "q", r->sent.cols, "seconds", r->seconds, "gflops",
                              json_finite(gflops), "scaled_residual", json_finite(r->scaled_residual),
                              "passed", passed);
    add_traffic_json(entry, r->sent);
    add_refinement_json(entry, &r->refinement);
    add_lu_json(entry, buffers, r->factors);
    json_object_set_new(entry, "buffers", buffers);
    json_array_append_new(b->runs, entry);
}

/* After each run, so that a time limit loses none that has finished. */
static mopla_status save_output(const benchmark *b)
{
    return b->kept && b->passed + b->failed > 0
               ? mopla_file_write(b->run->ctx, b->input.file, b->bytes, b->text)
               : MOPLA_OK;
}

static int run_once(benchmark *b, int64_t n, int64_t depth)
{
    linpack_run r = {n, depth, .refinement = MOPLA_REFINE_REPORT_INIT};
    progress_monitor w;
    monitor_begin(&w, b->run, false);
    mopla_context *ctx = b->on_grid.ctx;
    const traffic before = ranks_traffic(ctx);
    const mopla_status status = solve_timed(b, &r, &w);
    monitor_end(&w);
    r.sent = ranks_traffic(ctx);
    r.sent.bytes -= before.bytes;
    r.sent.messages -= before.messages;
    if (status == MOPLA_OK)
        report_run(b, &r);
    b->skipped += status != MOPLA_OK;
    const int exit_status =
        status == MOPLA_OK ? conclude(b->run, save_output(b)) : conclude(&b->on_grid, status);
    mopla_vector_destroy(ctx, r.b);
    mopla_vector_destroy(ctx, r.x);
    mopla_operator_destroy(r.factors);
    mopla_operator_destroy(r.A);
    return exit_status;
}

/* As in HPL, a size that does not fit is skipped and the others still run. */
static int run_settings(benchmark *b)
{
    const hpl_input *input = &b->input;
    int worst = EXIT_DONE;
    for (int64_t k = 0; k < input->sizes.count * input->blocks.count * input->depths.count; k++) {
        const int64_t setting = k / input->depths.count;
        b->options.block_size = input->blocks.values[setting % input->blocks.count];
        const int exit_status = run_once(b, input->sizes.values[setting / input->blocks.count],
                                         input->depths.values[k % input->depths.count]);
        if (exit_status == EXIT_INTERRUPTED || exit_status == EXIT_BAD_INPUT)
            return exit_status;
        worst = exit_status > worst ? exit_status : worst;
    }
    return worst;
}

/* As in HPL, a small grid takes the first ranks, and the others wait. */
static int run_grid(benchmark *b, int64_t k)
{
    const hpl_input *input = &b->input;
    b->on_grid = *b->run;
    b->on_grid.grid = (rank_grid){(int)input->grid_rows.values[k], (int)input->grid_cols.values[k],
                                  input->by_columns, b->run->grid.gpu_aware, false};
    PASS_EXIT(invocation_connect(&b->on_grid));
    const int exit_status = b->on_grid.ctx ? run_settings(b) : EXIT_DONE;
    return ranks_agree(invocation_end(&b->on_grid, exit_status));
}

static void drop_large_grids(benchmark *b)
{
    hpl_input *input = &b->input;
    int64_t kept = 0;
    for (int64_t k = 0; k < input->grid_rows.count; k++) {
        const int64_t P = input->grid_rows.values[k], Q = input->grid_cols.values[k];
        if (P * Q <= ranks_count()) {
            input->grid_rows.values[kept] = P;
            input->grid_cols.values[kept++] = Q;
            continue;
        }
        print_error(
            EXIT_BAD_INPUT,
            "a %" PRId64 " x %" PRId64 " grid needs mopla-mpi on %" PRId64
            " ranks, and this run has %d: start more with mpiexec, or lower P and Q on lines 11 and 12",
            P, Q, P * Q, ranks_count());
        b->skipped += (int)(input->sizes.count * input->blocks.count * input->depths.count);
    }
    input->grid_rows.count = input->grid_cols.count = kept;
}

static int run_all(benchmark *b, bool from_file)
{
    mopla_plan_info planned = MOPLA_PLAN_INFO_INIT;
    mopla_plan_describe(b->run->ctx, "factor", &planned);
    const mopla_format storage = b->options.storage != MOPLA_AUTO ? b->options.storage : planned.format;
    const bool narrow =
        b->options.arithmetic == MOPLA_ARITHMETIC_MIXED || (storage != MOPLA_AUTO && storage != MOPLA_FP64);
    say(b, RULE("==========") "Mopla %s Linpack (%s)\n", mopla_version(), device_text(b->run->ctx).text);
    if (from_file)
        say(b, "HPL's own variants (PFACT, NBMIN, NDIV, RFACT, BCAST, and lines 26 to 31) are ignored.\n");
    if (narrow)
        say(b, "The factors are narrower than FP64, and refined: this mixed-precision rate is not a TOP500 "
               "result.\n");
    int exit_status = EXIT_DONE;
    for (int64_t k = 0; k < b->input.grid_rows.count && exit_status == EXIT_DONE; k++)
        exit_status = run_grid(b, k);
    say(b,
        RULE("==========") "\nFinished %6d tests with the following results:\n"
                           "         %6d tests completed and passed residual checks,\n"
                           "         %6d tests completed and failed residual checks,\n"
                           "         %6d tests skipped because of illegal input values.\n" RULE(
                               "----------") "\nEnd of Tests.\n" RULE("=========="),
        b->passed + b->failed + b->skipped, b->passed, b->failed, b->skipped);
    if (b->run->json && exit_status != EXIT_BAD_INPUT)
        print_json(json_pack("{sO sb si ss sb ss si}", "runs", b->runs, "passed",
                             b->failed == 0 && b->passed > 0, "skipped", b->skipped, "arithmetic",
                             choice_name(ARITHMETICS, (int)b->options.arithmetic).text, "mixed_precision",
                             narrow, "device", mopla_context_device(b->run->ctx), "threads",
                             mopla_context_threads(b->run->ctx)));
    return exit_status == EXIT_DONE && b->failed > 0 ? print_error(EXIT_NUMERICAL, "a residual check failed")
                                                     : exit_status;
}

/* Bring the file's settings to those that differ here. */
static void settle_input(hpl_input *input)
{
    if (input->threshold <= 0) /* which makes HPL skip its check */
        input->threshold = usual_threshold;
    for (int64_t k = 0; k < input->blocks.count; k++)
        if (input->blocks.values[k] > MOPLA_MAX_LU_BLOCK)
            input->blocks.values[k] = MOPLA_MAX_LU_BLOCK;
    bool asked[2] = {false, false};
    for (int64_t k = 0; k < input->depths.count; k++)
        asked[input->depths.values[k] > 0] = true;
    input->depths = (hpl_list){asked[0] + asked[1], {!asked[0], 1}};
}

static int prepare(benchmark *b)
{
    const invocation *run = b->run;
    hpl_input *input = &b->input;
    const bool to_file = input->device != HPL_STANDARD_OUTPUT && input->device != HPL_STANDARD_ERROR;
    settle_input(input);
    drop_large_grids(b);
    if (input->grid_rows.count == 0)
        return EXIT_BAD_INPUT;
    PASS_EXIT(check_files(run, NULL, 0, (const char *[]){to_file ? input->file : NULL}, 1));
    b->shown = run->quiet || run->json ? NULL : input->device == HPL_STANDARD_ERROR ? stderr : stdout;
    if (to_file && ranks_is_first() && !(b->kept = open_memstream(&b->text, &b->bytes)))
        return print_error(EXIT_RESOURCE, "out of memory");
    return EXIT_DONE;
}

static int linpack(benchmark *b, bool from_file)
{
    b->runs = json_array();
    const int exit_status = run_all(b, from_file);
    json_decref(b->runs);
    return conclude(b->run, save_output(b)) == EXIT_DONE ? exit_status : EXIT_RESOURCE;
}

int linpack_command(const invocation *tuning, int argc, char **argv)
{
    int64_t size = -1, block = -1;
    lu_flags lu = {0};
    invocation run;
    benchmark b = {
        &run,
        .input = {.device = HPL_STANDARD_OUTPUT, .blocks = {1, {0}}, .depths = {1, {1}}, .variant = "0R2R1"},
        MOPLA_LU_OPTIONS_INIT, .runs = NULL};
    const flag flags[] = {
        {"size", "N", FLAG_COUNT, &size, "the order, in place of the file's", 0, INT32_MAX},
        {"block", "NB", FLAG_COUNT, &block,
         "the block size, in place of the file's; 0 chooses one (0 without a file)", 0, MOPLA_MAX_LU_BLOCK},
        {"arithmetic", ARITHMETICS, FLAG_CHOICE, &lu.arithmetic, .help = "of the factorisation (fp64)"},
        {"storage", "auto|FORMAT", FLAG_FORMAT, &b.options.storage,
         .help = "of the factors (that of the arithmetic)"},
        LU_GPU_FLAGS(lu),
        {0}};
    const command_usage usage = {
        "linpack [HPL.dat] [FLAGS]",
        "Time the solution of a random dense system by LU, and print HPL's table and residual check.\n"
        "With neither a file nor --size, it reads HPL.dat in this folder.",
        "linpack --size 10000 --arithmetic mixed", .flags = flags, .ranks = WIDE_GRID};
    int exit_status;
    if (!invocation_begin(&run, tuning, &usage, argc, argv, &exit_status))
        return exit_status;
    const bool from_file = run.operand || size < 0;
    exit_status = read_lu_flags(&run, &lu, &b.options);
    if (exit_status == EXIT_DONE && from_file && ranks_is_first())
        exit_status = read_hpl_input(run.operand ? run.operand : "HPL.dat", &b.input);
    if (size >= 0)
        b.input.sizes = (hpl_list){1, {size}};
    if (block >= 0)
        b.input.blocks = (hpl_list){1, {block}};
    const traffic all = ranks_traffic(run.ctx);
    if (!from_file || run.grid.rows > 0) {
        b.input.grid_rows = (hpl_list){1, {all.rows}};
        b.input.grid_cols = (hpl_list){1, {all.cols}};
    }
    ranks_share(&b.input, sizeof b.input);
    exit_status = ranks_agree(exit_status);
    if (exit_status == EXIT_DONE)
        exit_status = ranks_agree(prepare(&b));
    if (exit_status == EXIT_DONE)
        exit_status = linpack(&b, from_file);
    if (b.kept)
        fclose(b.kept);
    free(b.text);
    mopla_context_destroy(run.ctx);
    return exit_status;
}
