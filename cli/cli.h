/* What the commands share. They use only Mopla's public API. */
#ifndef MOPLA_CLI_CLI_H
#define MOPLA_CLI_CLI_H

#include <jansson.h>

#include <mopla/mopla.h>

enum { EXIT_DONE = 0, EXIT_NUMERICAL = 1, EXIT_BAD_INPUT = 2, EXIT_RESOURCE = 3, EXIT_INTERRUPTED = 130 };

/* Each returns the exit status. argv[0] is the command's name. */
int info_command(int argc, char **argv);
int solve_command(int argc, char **argv);
int generate_command(int argc, char **argv);

/* flags.c */

typedef enum flag_type {
    FLAG_SWITCH, /* bool */
    FLAG_TEXT,   /* const char * */
    FLAG_CHOICE, /* int: the index among the choices, which `argument` lists between bars */
    FLAG_COUNT,  /* int64_t, from `least` to `most` */
    FLAG_NUMBER, /* double, finite and not negative */
    FLAG_FORMAT  /* mopla_format */
} flag_type;

typedef struct flag {
    const char *name, *argument;
    flag_type type;
    void *value;
    const char *help;
    int64_t least, most;
} flag;

typedef struct command_usage {
    const char *synopsis, *description, *example;
    const flag *flags; /* up to one with no name */
} command_usage;

/* What every command takes, and the context that it runs in. */
typedef struct invocation {
    const char *operand, *device;
    int64_t threads;
    bool quiet, json;
    mopla_context *ctx;
} invocation;

/* Parse the arguments and create the context. False if the command is over: after --help or an error. */
bool invocation_begin(invocation *run, const command_usage *usage, int argc, char **argv, int *exit_status);

/* print.c */

/* Print "mopla: ..." on standard error, and return the exit status given. */
__attribute__((format(printf, 2, 3))) int complain(int exit_status, const char *format, ...);

/* The exit status for a library status, after printing the context's message if it is a failure. */
int conclude(const invocation *run, mopla_status status);

/* So that long work is not lost to a mistyped path. NULL is fine. Returns an exit status. */
int check_writable(const char *path);

/* Takes the object over. */
void print_json(json_t *object);
json_t *json_finite(double value); /* null if it is not */

typedef struct short_text {
    char text[96];
} short_text;

short_text bytes_text(int64_t bytes);
short_text device_text(mopla_context *ctx);
short_text formats_text(mopla_format_set formats);

double seconds_now(void);

/* watch.c: a solver's monitor that shows progress, answers Ctrl-C and keeps the history for a plot. */

typedef struct watch {
    bool shows_progress, keeps_history, shown, short_of_memory;
    double shown_at;
    mopla_progress *history;
    size_t length, capacity;
} watch;

void watch_begin(watch *w, const invocation *run, bool keeps_history);
int watch_monitor(void *w, const mopla_progress *progress);
void watch_end(watch *w); /* the history is still the caller's to free */

/* plot.c. Each returns an exit status. */

int check_plot_path(const char *path);
int plot_convergence(const invocation *run, const char *path, const char *title, const watch *w,
                     double tolerance);

#endif
