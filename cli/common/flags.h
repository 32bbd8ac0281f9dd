/* A command's flags, and the invocation that results from parsing them. */
#ifndef MOPLA_CLI_COMMON_FLAGS_H
#define MOPLA_CLI_COMMON_FLAGS_H

#include "cli/common/messages.h"
#include "cli/common/ranks.h"

#define ARITHMETICS "fp64|mixed"
#define TILE_KINDS "auto|dense|low-rank"

enum { MOST_TEXTS = 256 };

typedef struct text_list {
    int count;
    const char *texts[MOST_TEXTS];
} text_list;

typedef enum flag_type {
    FLAG_SWITCH, /* bool */
    FLAG_TEXT,   /* const char * */
    FLAG_TEXTS,  /* text_list: the flag may be repeated */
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
    const flag *flags; /* the list ends with a flag that has no name */
    rank_use ranks;
} command_usage;

/* The arguments that every command takes, and the context that it runs in. */
typedef struct invocation {
    const char *operand, *device, *plan;
    int64_t threads;
    bool quiet, json;
    rank_grid grid;
    mopla_context *ctx;
    struct trial *trial; /* NULL unless `tune` is running the command */
} invocation;

/* The index of a word among choices such as "a|b|c", in any letter case, or -1; and the choice at an index.
 */
int find_choice(const char *choices, const char *word);
short_text choice_name(const char *choices, int index);

/* Parse the arguments and create the context. `tuning` is NULL unless `tune` is running the command, which
 * then inherits that invocation and its context. Returns false if the command is over: after --help or an
 * error. */
bool invocation_begin(invocation *run, const invocation *tuning, const command_usage *usage, int argc,
                      char **argv, int *exit_status);

/* Make run->ctx for run->grid, and return an exit status. Collective. */
int invocation_connect(invocation *run);

/* Warn of plan entries that had no effect, and destroy the context. Returns the exit status given. */
int invocation_end(invocation *run, int exit_status);

/* Whether a word is one of the command's flags, unabbreviated. *is_switch says that the flag takes no value.
 */
bool is_flag_of(const command_usage *usage, const char *word, bool *is_switch);

#endif
