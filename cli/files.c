/* The files that a solver's command is given: checking their names. */
#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/cli.h"

/* For a file that does not exist yet. */
static bool find_folder(const char *path, struct stat *folder, const char **name)
{
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    return stat(dirname(copy), folder) == 0;
}

bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    if (!a || !b || is_standard_stream(a) || is_standard_stream(b))
        return false;
    const bool exist = stat(a, &first) == 0 && stat(b, &second) == 0;
    const bool alike = exist ? S_ISREG(first.st_mode)
                             : find_folder(a, &first, &a) && find_folder(b, &second, &b) && strcmp(a, b) == 0;
    return alike && first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

int check_files(const invocation *run, const char *const *inputs, size_t input_count,
                const char *const *outputs, size_t output_count)
{
    int reading = 0, writing = 0;
    for (size_t i = 0; i < input_count; i++) {
        reading += is_standard_stream(inputs[i]);
        PASS_EXIT(check_readable_by_all(inputs[i]));
    }
    for (size_t i = 0; i < output_count; i++) {
        writing += is_standard_stream(outputs[i]);
        if (is_same_file(outputs[i], run->operand) || is_same_file(outputs[i], run->plan))
            return complain(EXIT_BAD_INPUT, "%s is an input, which a result would overwrite", outputs[i]);
        for (size_t other = 0; other < i; other++)
            if (is_same_file(outputs[i], outputs[other]))
                return complain(EXIT_BAD_INPUT, "two results cannot both go to %s", outputs[i]);
    }
    if (reading > 1)
        return complain(EXIT_BAD_INPUT, "only one file can come from standard input");
    if (writing + run->json > 1)
        return complain(EXIT_BAD_INPUT, "%s cannot share standard output",
                        run->json ? "--json and a file named -" : "two files");
    for (size_t i = 0; i < output_count; i++)
        PASS_EXIT(check_writable(outputs[i]));
    return EXIT_DONE;
}
