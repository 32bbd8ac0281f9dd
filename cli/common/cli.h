/* What the commands share. They use only Mopla's public API. */
#ifndef MOPLA_CLI_COMMON_CLI_H
#define MOPLA_CLI_COMMON_CLI_H

#include <stdio.h>

#include <jansson.h>

#include <mopla/mopla.h>

enum { EXIT_DONE = 0, EXIT_NUMERICAL = 1, EXIT_BAD_INPUT = 2, EXIT_RESOURCE = 3, EXIT_INTERRUPTED = 130 };

#define TRY(call)                          \
    do {                                   \
        if ((status = (call)) != MOPLA_OK) \
            goto done;                     \
    } while (0)

/* The same for exit statuses, in a function that holds nothing. */
#define PASS_EXIT(call)            \
    do {                           \
        const int passed = (call); \
        if (passed != EXIT_DONE)   \
            return passed;         \
    } while (0)

#define ARITHMETICS "fp64|mixed"
#define TILE_KINDS "auto|dense|low-rank"

/* Each returns the exit status. argv[0] is the command's name. */
int info_command(int argc, char **argv);
int solve_command(int argc, char **argv);
int lsqr_command(int argc, char **argv);
int pagerank_command(int argc, char **argv);
int linpack_command(int argc, char **argv);
int geo_command(int argc, char **argv);
int generate_command(int argc, char **argv);
int tune_command(int argc, char **argv);

typedef struct short_text {
    char text[96];
} short_text;

/* ranks_one.c in mopla, and ranks_mpi.c in mopla-mpi. Only the first rank prints and writes files. */

typedef struct rank_grid {
    int rows, cols; /* zeros for all ranks, as square as they can be */
    bool by_columns, gpu_aware, tall;
} rank_grid;

typedef struct traffic {
    int rows, cols;
    int64_t bytes, messages;
} traffic;

extern const bool ranks_use_mpi;
void ranks_begin(void);
int ranks_count(void);
bool ranks_is_first(void);

/* All ranks call the rest. These two return the exit status of the first that has failed. */
int ranks_agree(int exit_status);
int ranks_end(int exit_status);
void ranks_share(void *memory, size_t bytes); /* the first one's */
int64_t ranks_sum(int64_t count);
void ranks_gather(double *whole, int64_t first, int64_t count); /* each one's part of it, to the first */

/* *ctx is NULL on a rank that the grid does not need. */
mopla_status ranks_create_context(const mopla_context_options *options, const rank_grid *grid,
                                  mopla_context **ctx);
traffic ranks_traffic(mopla_context *ctx); /* on the context's ranks */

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

/* The ranks that a command can use, and their default shape. */
typedef enum rank_use { ONE_RANK, SHARED_ROWS, WIDE_GRID, TALL_GRID } rank_use;

typedef struct command_usage {
    const char *synopsis, *description, *example;
    const flag *flags; /* up to one with no name */
    rank_use ranks;
} command_usage;

typedef struct trial trial;

/* What every command takes, and the context that it runs in. */
typedef struct invocation {
    const char *operand, *device, *plan;
    int64_t threads;
    bool quiet, json;
    rank_grid grid;
    mopla_context *ctx;
    trial *trial; /* NULL unless `tune` is running the command */
} invocation;

/* The index of a word among choices between bars, in any letter case, or -1; and the reverse. */
int find_choice(const char *choices, const char *word);
short_text choice_name(const char *choices, int index);

/* Parse the arguments and create the context. False if the command is over: after --help or an error. */
bool invocation_begin(invocation *run, const command_usage *usage, int argc, char **argv, int *exit_status);

/* Make run->ctx for run->grid, and return an exit status. All ranks call it. */
int invocation_connect(invocation *run);

/* Warn of what the plan has in vain, and destroy the context. Returns the exit status given. */
int invocation_end(invocation *run, int exit_status);

/* Whether a word is one of the command's flags, in full; and whether that takes no value. */
bool is_flag_of(const command_usage *usage, const char *word, bool *is_switch);

/* tune.c */

const invocation *trial_invocation(void); /* NULL outside a trial */
double trial_time_limit(const invocation *run);

/* Tune's own outputs, which its command's inputs must not be. Each may be NULL. */
enum { TUNE_OUTPUTS = 2 };
const char *trial_output(const invocation *run, size_t index);

/* In place of a trial's output: the first rank's n numbers, to compare in the 1- or 2-norm. An exit status.
 */
int trial_answer(const invocation *run, mopla_status status, double seconds, int64_t n, const double *answer,
                 int norm);

/* files.c */

/* For a list of inputs: `--x0 FILE --out FILE` is an update, and the one case in which a result replaces one.
 */
const char *start_unless_updated(const char *start, const char *out);

/* Refuse, before any work, names that clash or cannot be written. Any may be NULL. Returns an exit status. */
int check_files(const invocation *run, const char *const *inputs, size_t input_count,
                const char *const *outputs, size_t output_count);

/* vectors.c. `vector` is this rank's share, in the context's memory. `whole` has room for all, on the host.
 */

typedef struct vector_share {
    int64_t total, first, own, shared; /* as in mopla_operator_info */
} vector_share;

vector_share share_of_rows(const mopla_operator_info *A);
vector_share share_of_cols(const mopla_operator_info *A);
mopla_status create_vector(mopla_context *ctx, int64_t n, double **vector);
mopla_status upload_share(mopla_context *ctx, vector_share s, const double *whole, double *vector);
mopla_status fetch_vector(mopla_context *ctx, vector_share s, const double *vector,
                          double *whole); /* to the first */
mopla_status read_vector(mopla_context *ctx, const char *path, vector_share s, double *whole, double *vector);
mopla_status write_vector(mopla_context *ctx, const char *path, int64_t n, const double *whole);
mopla_status multiply_ones(mopla_context *ctx, mopla_operator *A, int64_t n, double *host, double *b);

/* csv.c */

void write_number(FILE *file, double value);
void write_text(FILE *file, const char *text);
int write_csv(const invocation *run, const char *path, void (*write)(FILE *, const void *), const void *data);

/* print.c */

/* Print "mopla: ..." on standard error, and return the exit status given. */
__attribute__((format(printf, 2, 3))) int print_error(int exit_status, const char *format, ...);

void silence_warnings(bool silent); /* the messages with EXIT_DONE */

/* For the ranks that do not print. */
typedef struct error_text {
    char text[2048];
} error_text;
error_text last_error(void);

/* The exit status for a library status, after printing the context's message if it is a failure. */
int conclude(const invocation *run, mopla_status status);
int exit_status_for(mopla_status status);

/* Standard input or a pipe reaches only one rank, and only one trial. Returns an exit status. */
int check_readable_by_all(const char *path);

/* So that long work is not lost to a mistyped path. NULL is fine. Returns an exit status. */
int check_writable(const char *path);

bool is_standard_stream(const char *path);

/* Takes the object over. */
void print_json(json_t *object);
json_t *json_finite(double value); /* null if it is not */
json_t *numbers_json(const double *values, int64_t count);
json_t *buffer_json(int64_t bytes, int64_t fp64_bytes, mopla_format_set formats);
json_t *operator_json(const mopla_operator_info *info);

typedef struct json_field {
    const char *name;
    json_t *value;
} json_field;

/* These fields, and those that every solver has. Takes the values over. */
json_t *solver_json(const invocation *run, const json_field *fields, size_t count, double setup_seconds,
                    double solve_seconds, json_t *buffers);

/* In mopla-mpi alone. */
void print_traffic(FILE *stream, int label_width, traffic sent);
void add_traffic_json(json_t *object, traffic sent);

short_text bytes_text(int64_t bytes);
short_text device_text(mopla_context *ctx);
short_text formats_text(mopla_format_set formats);

static inline const char *axis_name(int64_t axis)
{
    return axis == 0 ? "x" : axis == 1 ? "y" : "z";
}

double seconds_now(void);

/* monitor.c: a solver's monitor that shows progress, answers Ctrl-C and keeps the history for a plot. */

typedef struct progress_monitor {
    bool shows_progress, keeps_history, shown, short_of_memory;
    double shown_at, deadline;
    char fit[160]; /* where a fit has got to */
    mopla_progress *history;
    size_t length, capacity;
} progress_monitor;

bool shows_progress(const invocation *run);
void monitor_begin(progress_monitor *w, const invocation *run, bool keeps_history);
void monitor_termination(void); /* from now on, answer SIGTERM as Ctrl-C */
int monitor_solve(void *w, const mopla_progress *progress);
int monitor_ranking(void *w, const mopla_progress *progress);
int monitor_work(void *w, double done);
int monitor_fit(void *w, int64_t evaluations, const mopla_covariance *best, double log_likelihood);
void monitor_end(progress_monitor *w); /* the history is still the caller's to free */

/* factor_report.c */

typedef struct factor_summary {
    mopla_cholesky_info report;
    double shares[64]; /* of the tiles, by the format of the dense ones; MOPLA_AUTO's were dropped */
    double low_rank_share;
} factor_summary;

factor_summary summarise_factor(const mopla_operator *factor);
const char *tile_format_name(mopla_format format);
void print_factor(FILE *stream, const mopla_operator *factor);
void add_factor_json(json_t *object, json_t *buffers, const mopla_operator *factor);

/* lu.c */

#define UPDATES "auto|fp32|tf32|fp16"

typedef struct lu_flags {
    int arithmetic, updates;
    const char *cpu_share;
} lu_flags;

#define LU_GPU_FLAGS(lu)                                                   \
    {"updates", UPDATES, FLAG_CHOICE, &(lu).updates,                       \
     .help = "LU's mixed products on a GPU (fp16 from order 8192)"},       \
    {                                                                      \
        "cpu-share", "auto|X", FLAG_TEXT, &(lu).cpu_share,                 \
            .help = "of LU's updates beside a GPU; auto measures both (0)" \
    }

int read_lu_flags(const invocation *run, const lu_flags *flags,
                  mopla_lu_options *options); /* an exit status */
void print_lu(FILE *stream, const mopla_operator *factors);
void print_refinement(FILE *stream, const mopla_refine_report *report);
void add_lu_json(json_t *object, json_t *buffers, const mopla_operator *factors);
void add_refinement_json(json_t *object, const mopla_refine_report *report);

/* plot.c. Those that return an int return an exit status. */

int check_plot_path(const char *path);
FILE *plot_begin(const char *path, const char *title, int width,
                 int height); /* a script, or NULL after printing the error */
void write_quoted(FILE *script, const char *text);
int plot_end(const invocation *run, FILE *script, const char *path);

/* plot_convergence.c, plot_maps.c */

typedef struct site_values {
    const mopla_sites *sites;
    const char *axes[3], *name;
    const double *values, *variances; /* the second may be NULL */
} site_values;

typedef enum plot_kind { PLOT_SOLVE, PLOT_LEAST_SQUARES, PLOT_RANKING } plot_kind;

int plot_convergence(const invocation *run, const char *path, const char *title, const progress_monitor *w,
                     double tolerance, plot_kind kind);
int plot_precision(const invocation *run, const char *path, const char *title, const mopla_operator *factor);
int plot_values(const invocation *run, const char *path, const char *title, const site_values *v);

#endif
