/* The one guard on the files that a command is given: no result may replace an input, or another result. */
#include "cli/common/files.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/common/flags.h"
#include "cli/common/messages.h"
#include "cli/common/ranks.h"
#include "cli/common/trial.h"

bool is_standard_stream(const char *path)
{
    return path && strcmp(path, "-") == 0;
}

int check_readable_by_all(const invocation *run, const char *path)
{
    struct stat file;
    const bool flows = is_standard_stream(path) ||
                       (path && stat(path, &file) == 0 && (S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode)));
    if (flows && run->trial)
        return print_error(EXIT_BAD_INPUT,
                           "tune reads its input for each run, so that cannot be standard input or a pipe");
    return flows && ranks_count() > 1
               ? print_error(EXIT_BAD_INPUT,
                             "standard input or a pipe reaches only one rank: name a file that all can read")
               : EXIT_DONE;
}

/* Try the path now, so that long work is not lost to a typing mistake. It may be NULL. */
static int check_writable(const char *path)
{
    if (!path || is_standard_stream(path) || !ranks_is_first())
        return EXIT_DONE;
    char copy[PATH_MAX];
    struct stat file;
    snprintf(copy, sizeof copy, "%s", path);
    const bool exists = stat(path, &file) == 0;
    errno = *path ? EISDIR : ENOENT;
    if (!*path || (exists && S_ISDIR(file.st_mode)) || access(exists ? path : dirname(copy), W_OK) != 0)
        return print_error(EXIT_RESOURCE, "cannot write %s: %s", path, strerror(errno));
    return EXIT_DONE;
}

/* Where a file is or will be: an existing one itself, or else its folder and its name there. */
typedef struct location {
    struct stat file;
    char name[PATH_MAX]; /* empty if the file exists */
} location;

/* Writing follows links, also one that leads to no file yet. */
static bool locate(const char *path, location *place)
{
    enum { MOST_LINKS = 40 };
    char target[PATH_MAX], link[PATH_MAX];
    *place->name = '\0';
    if (stat(path, &place->file) == 0)
        return S_ISREG(place->file.st_mode);
    snprintf(target, sizeof target, "%s", path);
    for (int k = 0; k < MOST_LINKS; k++) {
        char *name = strrchr(target, '/') ? strrchr(target, '/') + 1 : target;
        const ssize_t length = readlink(target, link, sizeof link);
        if (length < 0) {
            snprintf(place->name, sizeof place->name, "%s", name);
            return stat(dirname(target), &place->file) == 0;
        }
        name = link[0] == '/' ? target : name;
        snprintf(name, sizeof target - (size_t)(name - target), "%.*s", (int)length, link);
    }
    return false;
}

static bool is_same_file(const char *a, const char *b)
{
    location first, second;
    return a && b && !is_standard_stream(a) && !is_standard_stream(b) && locate(a, &first) &&
           locate(b, &second) && first.file.st_dev == second.file.st_dev &&
           first.file.st_ino == second.file.st_ino && strcmp(first.name, second.name) == 0;
}

/* The shell may have opened a file as standard input. */
static bool would_replace(const char *output, const char *input)
{
    return is_same_file(output, is_standard_stream(input) ? "/dev/stdin" : input);
}

int check_start(const invocation *run, const char *start)
{
    return is_same_file(start, run->operand)
               ? print_error(EXIT_BAD_INPUT, "--x0 names the system's own file, which would give its "
                                             "right-hand side: write the start to a file of its own")
               : EXIT_DONE;
}

const char *start_unless_updated(const char *start, const char *out)
{
    return is_same_file(start, out) ? NULL : start;
}

static int check_output(const invocation *run, const char *output, const char *const *inputs,
                        size_t input_count, const char *const *others, size_t other_count)
{
    bool is_input = would_replace(output, run->operand) || would_replace(output, run->plan);
    for (size_t i = 0; i < input_count; i++)
        is_input |= would_replace(output, inputs[i]);
    if (is_input)
        return print_error(EXIT_BAD_INPUT, "%s is an input, which a result would overwrite", output);
    for (size_t i = 0; i < other_count; i++)
        if (is_same_file(output, others[i]))
            return print_error(EXIT_BAD_INPUT, "two results cannot both go to %s", output);
    return EXIT_DONE;
}

int check_files(const invocation *run, const char *const *inputs, size_t input_count,
                const char *const *outputs, size_t output_count)
{
    int reading = 0, writing = 0;
    for (size_t i = 0; i < input_count; i++) {
        reading += is_standard_stream(inputs[i]);
        PASS_EXIT(check_readable_by_all(run, inputs[i]));
    }
    for (size_t i = 0; i < output_count; i++) {
        writing += is_standard_stream(outputs[i]);
        PASS_EXIT(check_output(run, outputs[i], inputs, input_count, outputs, i));
    }
    for (size_t i = 0; i < TUNE_OUTPUTS && run->trial; i++)
        PASS_EXIT(check_output(run, run->trial->outputs[i], inputs, input_count, outputs, output_count));
    if (reading > 1)
        return print_error(EXIT_BAD_INPUT, "only one file can come from standard input");
    if (writing + run->json > 1)
        return print_error(EXIT_BAD_INPUT, "%s cannot share standard output",
                           run->json ? "--json and a file named -" : "two files");
    for (size_t i = 0; i < output_count; i++)
        PASS_EXIT(check_writable(outputs[i]));
    return EXIT_DONE;
}
