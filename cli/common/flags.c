/* Parsing a command's arguments. One table of flags for each command gives both its parsing and its help. */
#include "cli/common/flags.h"

#include <getopt.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/common/files.h"
#include "cli/common/messages.h"
#include "cli/common/print.h"
#include "cli/common/ranks.h"

enum { MAX_FLAGS = 48, FIRST_FLAG_CODE = 256 };

int find_choice(const char *choices, const char *word)
{
    for (int index = 0;; index++) {
        const size_t length = strcspn(choices, "|");
        if (length == strlen(word) && strncasecmp(choices, word, length) == 0)
            return index;
        if (!choices[length])
            return -1;
        choices += length + 1;
    }
}

short_text choice_name(const char *choices, int index)
{
    for (; index > 0; index--)
        choices += strcspn(choices, "|") + 1;
    short_text name;
    snprintf(name.text, sizeof name.text, "%.*s", (int)strcspn(choices, "|"), choices);
    return name;
}

static int set_flag(const flag *f, const char *text)
{
    char *stop;
    double number;
    text_list *list = f->value;
    switch (f->type) {
    case FLAG_SWITCH:
        *(bool *)f->value = true;
        break;
    case FLAG_TEXT:
        *(const char **)f->value = text;
        break;
    case FLAG_TEXTS:
        if (list->count == MOST_TEXTS)
            return print_error(EXIT_BAD_INPUT, "--%s can be given at most %d times", f->name, MOST_TEXTS);
        list->texts[list->count++] = text;
        break;
    case FLAG_CHOICE:
        if ((*(int *)f->value = find_choice(f->argument, text)) < 0)
            return print_error(EXIT_BAD_INPUT, "--%s takes %s, not '%s'", f->name, f->argument, text);
        break;
    case FLAG_COUNT:
        number = strtod(text, &stop);
        if (stop == text || *stop || number != floor(number) || number < (double)f->least ||
            number > (double)f->most)
            return print_error(EXIT_BAD_INPUT,
                               "--%s takes a whole number from %" PRId64 " to %" PRId64 ", not '%s'", f->name,
                               f->least, f->most, text);
        *(int64_t *)f->value = (int64_t)number;
        break;
    case FLAG_NUMBER:
        number = strtod(text, &stop);
        if (stop == text || *stop || !isfinite(number) || number < 0)
            return print_error(EXIT_BAD_INPUT, "--%s takes a number of 0 or more, such as 1e-8, not '%s'",
                               f->name, text);
        *(double *)f->value = number;
        break;
    case FLAG_FORMAT:
        if (mopla_format_parse(text, f->value) != MOPLA_OK)
            return print_error(EXIT_BAD_INPUT, "--%s takes auto, %s, not '%s'", f->name,
                               formats_text(~(mopla_format_set)0).text, text);
        break;
    }
    return EXIT_DONE;
}

static void print_help(const command_usage *usage, const flag *flags, int count)
{
    printf("Usage: mopla %s\n\n%s\n\n", usage->synopsis, usage->description);
    bool takes_formats = false;
    for (const flag *f = flags; f < flags + count; f++) {
        const int width = printf("  --%s %s", f->name, f->argument);
        printf("%s%*s%s\n", width > 28 ? "\n" : "", width > 28 ? 30 : 30 - width, "", f->help);
        takes_formats |= f->type == FLAG_FORMAT;
    }
    if (takes_formats)
        printf("\nFormats: %s.\n", formats_text(~(mopla_format_set)0).text);
    printf("\nExample: mopla %s\n", usage->example);
}

/* Tune takes its own flags, and the common ones, only in full. A flag that names a format would hold in the
 * reference too. */
static int check_tunable(const flag *f, bool is_common)
{
    if (f->type == FLAG_FORMAT || strcmp(f->name, "accuracy") == 0)
        return print_error(EXIT_BAD_INPUT, "tune chooses --%s itself: --plan gives it a plan to start from",
                           f->name);
    if (is_common || strcmp(f->name, "out") == 0 || strcmp(f->name, "plot") == 0)
        return print_error(EXIT_BAD_INPUT, "under tune, write --%s in full", f->name);
    if (strcmp(f->name, "errors-out") == 0 || strcmp(f->name, "blocks-out") == 0)
        return print_error(EXIT_BAD_INPUT, "tune writes no --%s", f->name);
    return EXIT_DONE;
}

/* The first `own` flags are the command's. */
static int parse(const invocation *run, const flag *flags, int own, int count, int argc, char **argv)
{
    struct option options[MAX_FLAGS + 1] = {0};
    for (int i = 0; i < count; i++)
        options[i] =
            (struct option){flags[i].name, flags[i].type == FLAG_SWITCH ? no_argument : required_argument,
                            NULL, FIRST_FLAG_CODE + i};
    for (int code; (code = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (code == ':')
            return print_error(EXIT_BAD_INPUT, "%s needs a value", argv[optind - 1]);
        if (code == '?' && optopt > 0 && optopt < FIRST_FLAG_CODE)
            return print_error(EXIT_BAD_INPUT, "unknown flag '-%c': see mopla %s --help", optopt, argv[0]);
        if (code == '?')
            return print_error(EXIT_BAD_INPUT, "unknown flag '%s': see mopla %s --help", argv[optind - 1],
                               argv[0]);
        const int index = code == 'h' ? count - 1 : code - FIRST_FLAG_CODE;
        if (run->trial)
            PASS_EXIT(check_tunable(&flags[index], index >= own));
        PASS_EXIT(set_flag(&flags[index], optarg));
    }
    if (argc - optind > 1)
        return print_error(EXIT_BAD_INPUT, "'%s' is one argument too many: see mopla %s --help",
                           argv[optind + 1], argv[0]);
    return EXIT_DONE;
}

static int parse_grid(const char *text, rank_grid *grid)
{
    char *middle, *end = NULL;
    const long rows = strtol(text, &middle, 10),
               cols = *middle == 'x' || *middle == 'X' ? strtol(middle + 1, &end, 10) : 0;
    if (rows < 1 || cols < 1 || *end)
        return print_error(EXIT_BAD_INPUT, "--grid takes rows and columns, such as 2x3, not '%s'", text);
    if (ranks_count() % rows != 0 || ranks_count() / rows != cols)
        return print_error(EXIT_BAD_INPUT,
                           "--grid %s does not suit the %d rank(s) that were started: see mpiexec -n", text,
                           ranks_count());
    grid->rows = (int)rows;
    grid->cols = (int)cols;
    return EXIT_DONE;
}

int invocation_connect(invocation *run)
{
    mopla_context_options options = MOPLA_CONTEXT_OPTIONS_INIT;
    options.device = run->device;
    options.threads = (int)run->threads;
    PASS_EXIT(ranks_agree(
        check_readable_by_all(run, run->plan))); /* also learns if another rank refused its flags */
    int exit_status = ranks_agree(conclude(run, ranks_create_context(&options, &run->grid, &run->ctx)));
    if (exit_status == EXIT_DONE && run->plan)
        exit_status = ranks_agree(run->ctx ? conclude(run, mopla_plan_read(run->ctx, run->plan)) : EXIT_DONE);
    if (exit_status != EXIT_DONE)
        mopla_context_destroy(run->ctx);
    return exit_status;
}

int invocation_end(invocation *run, int exit_status)
{
    if (run->trial)
        return exit_status;
    if (exit_status == EXIT_DONE && *mopla_plan_remark(run->ctx))
        print_error(EXIT_DONE, "warning: %s: %s", run->plan, mopla_plan_remark(run->ctx));
    mopla_context_destroy(run->ctx);
    return exit_status;
}

/* A command's own flags, and then those of all. --help is the last. */
typedef struct flag_list {
    flag flags[MAX_FLAGS];
    int own, count;
    bool help;
    const char *grid;
} flag_list;

static void list_flags(const command_usage *usage, invocation *run, flag_list *list)
{
    const flag common[] = {
        {"plan", "PLAN.yaml", FLAG_TEXT, &run->plan,
         .help = "formats for the buffers that no flag names: see tune"},
        {"device", "cpu|cuda[:N]", FLAG_TEXT, &run->device, .help = "where to run (cpu)"},
        {"threads", "N", FLAG_COUNT, &run->threads, "CPU threads (OMP_NUM_THREADS, or all cores)", 1, 4096},
        {"json", "", FLAG_SWITCH, &run->json, .help = "print one JSON object in place of the summary"},
        {"quiet", "", FLAG_SWITCH, &run->quiet, .help = "print no summary and no progress"},
        {"help", "", FLAG_SWITCH, &list->help, .help = "print this"},
    };
    *list = (flag_list){0};
    for (const flag *f = usage->flags; f && f->name; f++)
        list->flags[list->count++] = *f;
    list->own = list->count;
    if (ranks_use_mpi && usage->ranks > SHARED_ROWS)
        list->flags[list->count++] = (flag){"grid", "PxQ", FLAG_TEXT, &list->grid,
                                            .help = "how the ranks are laid out (as square as they can be)"};
    if (ranks_use_mpi && usage->ranks != ONE_RANK)
        list->flags[list->count++] = (flag){"gpu-aware", "", FLAG_SWITCH, &run->grid.gpu_aware,
                                            .help = "this MPI can read and write the GPU's memory"};
    for (size_t i = 0; i < sizeof common / sizeof *common; i++)
        list->flags[list->count++] = common[i];
}

bool is_flag_of(const command_usage *usage, const char *word, bool *is_switch)
{
    invocation unused;
    flag_list list;
    list_flags(usage, &unused, &list);
    const size_t length = strcspn(word, "=");
    for (const flag *f = list.flags; f < list.flags + list.count; f++)
        if (strncmp(word, "--", 2) == 0 && length == 2 + strlen(f->name) &&
            strncmp(word + 2, f->name, length - 2) == 0) {
            *is_switch = f->type == FLAG_SWITCH;
            return true;
        }
    return *is_switch = strcmp(word, "-h") == 0;
}

bool invocation_begin(invocation *run, const invocation *tuning, const command_usage *usage, int argc,
                      char **argv, int *exit_status)
{
    flag_list list;
    *run = tuning ? *tuning : (invocation){0};
    list_flags(usage, run, &list);
    *exit_status = parse(run, list.flags, list.own, list.count, argc, argv);
    if (*exit_status == EXIT_DONE && list.help)
        print_help(usage, list.flags, list.count);
    if (*exit_status != EXIT_DONE || list.help)
        return false;
    run->operand = argv[optind];
    if (tuning)
        return true;
    run->grid.tall = usage->ranks == TALL_GRID;
    run->quiet |= !ranks_is_first();
    if (usage->ranks == ONE_RANK && ranks_count() > 1)
        *exit_status = print_error(EXIT_BAD_INPUT, "%s runs on one rank", argv[0]);
    else if (!list.grid || (*exit_status = parse_grid(list.grid, &run->grid)) == EXIT_DONE)
        *exit_status = invocation_connect(run);
    return *exit_status == EXIT_DONE;
}
