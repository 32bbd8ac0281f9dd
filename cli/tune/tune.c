/* `mopla tune` runs another command again and again in one context. Each run is a trial: see
 * cli/common/trial.h. */
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "cli/tune/tune.h"

#include "cli/common/files.h"
#include "cli/common/flags.h"
#include "cli/common/messages.h"
#include "cli/common/monitor.h"
#include "cli/common/print.h"
#include "cli/common/ranks.h"
#include "cli/common/trial.h"
#include "cli/geo/geo.h"
#include "cli/lsqr/lsqr.h"
#include "cli/pagerank/pagerank.h"
#include "cli/plot/plot.h"
#include "cli/solve/solve.h"

/* The command that is being tuned, with its arguments. */
typedef struct tuned_command {
    invocation run; /* as the command gets it */
    int (*command)(const invocation *tuning, int argc, char **argv);
    int argc;
    char **argv, **scratch_argv;
    int64_t runs;
    bool shows_progress;
    trial trial;
} tuned_command;

static const struct {
    const char *name;
    int (*command)(const invocation *tuning, int argc, char **argv);
    rank_use ranks;
} tunable[] = {{"solve", solve_command, WIDE_GRID},
               {"lsqr", lsqr_command, SHARED_ROWS},
               {"pagerank", pagerank_command, SHARED_ROWS},
               {"geo", geo_command, TALL_GRID}};

/* A command that gives no answer has said why, and ends the tuning. */
static mopla_status run_command(void *user, mopla_trial *measures)
{
    tuned_command *t = user;
    t->trial.measures = measures;
    t->trial.answered = false;
    if (t->shows_progress && t->runs > 0)
        fprintf(stderr, "\rrun %d\033[K", (int)t->runs + 1);
    silence_warnings(t->runs++ > 0);
    optind = 0; /* getopt starts afresh, and reorders what it is given */
    memcpy(t->scratch_argv, t->argv, (size_t)(t->argc + 1) * sizeof *t->argv);
    t->trial.exit_status = ranks_agree(t->command(&t->run, t->argc, t->scratch_argv));
    silence_warnings(false);
    if (t->trial.exit_status == EXIT_DONE && !t->trial.answered)
        t->trial.exit_status = EXIT_BAD_INPUT;
    return t->trial.exit_status == EXIT_DONE ? t->trial.status : MOPLA_CANCELLED;
}

/* The plan must not replace the solution, if `tune` was put before an old command. */
static int check_outputs(const invocation *run, const tuned_command *t)
{
    const char *out = t->trial.outputs[0];
    if (out && (strcasestr(out, ".mtx") || strcasestr(out, ".csv") || strcasestr(out, ".json")))
        return print_error(EXIT_BAD_INPUT,
                           "tune's --out is a plan, such as plan.yaml, and %s looks like data", out);
    PASS_EXIT(check_plot_path(t->trial.outputs[1]));
    return check_files(run, NULL, 0, t->trial.outputs, TUNE_OUTPUTS);
}

static int tune(const invocation *run, const tune_request *request, tuned_command *t)
{
    t->trial.outputs[0] = request->out;
    t->trial.outputs[1] = request->plot;
    PASS_EXIT(ranks_agree(check_outputs(run, t)));
    t->run = *run;
    t->run.quiet = true;
    t->run.json = false;
    t->run.trial = &t->trial;
    t->shows_progress = shows_progress(run);
    mopla_tuning *tuning;
    const mopla_status status = mopla_tune(run->ctx, run_command, t, &request->options, &tuning);
    if (t->shows_progress)
        fputs("\r\033[K", stderr);
    PASS_EXIT(t->trial.exit_status);
    if (status != MOPLA_OK && run->json && exit_status_for(status) == EXIT_NUMERICAL)
        print_tune_json(run, request, NULL, status);
    PASS_EXIT(conclude(run, status));
    int exit_status = request->out ? conclude(run, mopla_plan_write(run->ctx, request->out)) : EXIT_DONE;
    if (run->json)
        print_tune_json(run, request, tuning, status);
    else if (!run->quiet)
        print_tune_summary(is_standard_stream(request->out) ? stderr : stdout, request, tuning);
    if (request->plot && ranks_is_first() && plot_front(run, request, tuning) != EXIT_DONE)
        exit_status = EXIT_RESOURCE;
    mopla_tuning_destroy(tuning);
    return exit_status;
}

/* Tune's own flags, and those of every command, may stand anywhere. Returns how many words the first takes.
 */
static int own_words(const command_usage *usage, int argc, char **argv)
{
    bool is_switch;
    return !is_flag_of(usage, argv[0], &is_switch)          ? 0
           : is_switch || strchr(argv[0], '=') || argc == 1 ? 1
                                                            : 2;
}

/* `own` is tune's arguments. Returns their count. */
static int split_arguments(const command_usage *usage, int argc, char **argv, char **own, tuned_command *t)
{
    int count = 0;
    own[count++] = argv[0];
    for (int k = 1; k < argc;) {
        int words = own_words(usage, argc - k, argv + k);
        if (words == 0)
            t->argv[t->argc++] = argv[k++];
        for (; words > 0; words--)
            own[count++] = argv[k++];
    }
    return count;
}

int tune_command(const invocation *tuning, int argc, char **argv)
{
    tune_request r = {.options = MOPLA_TUNE_OPTIONS_INIT};
    const flag flags[] = {{"max-error", "X", FLAG_NUMBER, &r.options.max_error,
                           .help = "of the answer, relative to FP64 storage's (1e-6)"},
                          {"repeats", "N", FLAG_COUNT, &r.options.repeats, "runs of each finalist (3)", 1,
                           MOPLA_MAX_TUNE_REPEATS},
                          {"out", "PLAN.yaml", FLAG_TEXT, &r.out,
                           .help = "write the fastest plan within that error, for --plan"},
                          {"plot", "FILE.svg|png", FLAG_TEXT, &r.plot,
                           .help = "draw each plan's time and error (needs gnuplot)"},
                          {0}};
    command_usage usage = {
        "tune solve|lsqr|pagerank|geo ARGUMENTS [FLAGS]",
        "Time a command under several precision plans, and compare each one's answer with that from\n"
        "FP64 storage. The command takes its usual arguments, and writes no files.",
        "tune solve stiffness.mtx --max-error 1e-8 --out plan.yaml\n"
        "         mopla solve stiffness.mtx --plan plan.yaml",
        .flags = flags, .ranks = WIDE_GRID};
    char **words = calloc(3 * ((size_t)argc + 1), sizeof *words);
    if (!words)
        return print_error(EXIT_RESOURCE, "out of memory");
    tuned_command t = {.argv = words + argc + 1, .scratch_argv = words + 2 * (argc + 1)};
    const int own_count = split_arguments(&usage, argc, argv, words, &t);
    for (size_t i = 0; t.argc > 0 && i < sizeof tunable / sizeof *tunable; i++)
        if (strcmp(t.argv[0], tunable[i].name) == 0) {
            t.command = tunable[i].command;
            usage.ranks = tunable[i].ranks;
            r.name = tunable[i].name;
        }
    invocation run;
    int exit_status;
    if (invocation_begin(&run, tuning, &usage, own_count, words, &exit_status))
        exit_status = invocation_end(
            &run, t.command ? tune(&run, &r, &t)
                            : print_error(EXIT_BAD_INPUT,
                                          "tune needs solve, lsqr, pagerank or geo: see mopla tune --help"));
    free(t.trial.reference);
    free(words);
    return exit_status;
}
