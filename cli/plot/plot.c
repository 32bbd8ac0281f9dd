/* Drawing with gnuplot. It runs without a shell and reads its script from a file. */
#include "cli/plot/plot.h"

#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/common/flags.h"
#include "cli/common/messages.h"
#include "cli/common/print.h"

static const char *terminal_for(const char *path)
{
    const char *extension = strrchr(path, '.');
    if (extension && strcasecmp(extension, ".svg") == 0)
        return "svg background rgb 'white'";
    return extension && strcasecmp(extension, ".png") == 0 ? "pngcairo" : NULL;
}

int check_plot_path(const char *path)
{
    if (path && !terminal_for(path))
        return print_error(EXIT_BAD_INPUT, "--plot takes a name that ends in .svg or .png, not '%s'", path);
    return EXIT_DONE;
}

/* Within single quotes gnuplot substitutes nothing, and only a quote or a line's end can get out. */
void write_quoted(FILE *script, const char *text)
{
    fputc('\'', script);
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        if (*c == '\'')
            fputs("\u2019", script);
        else
            fputc(*c < ' ' ? ' ' : *c, script);
    fputc('\'', script);
}

static int run_gnuplot(FILE *script, int picture, const char *path)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fileno(script), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, picture, STDOUT_FILENO);
    pid_t child;
    char *const arguments[] = {"gnuplot", "--default-settings", NULL};
    const int error = posix_spawnp(&child, "gnuplot", &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error)
        return print_error(EXIT_RESOURCE, "cannot draw %s: gnuplot: %s (Debian has it as gnuplot-nox)", path,
                           strerror(error));
    int outcome;
    if (waitpid(child, &outcome, 0) != child || outcome != 0)
        return print_error(EXIT_RESOURCE, "cannot draw %s: gnuplot failed", path);
    return EXIT_DONE;
}

static int save_picture(const invocation *run, FILE *drawing, const char *path)
{
    const size_t bytes = (size_t)lseek(fileno(drawing), 0, SEEK_END);
    void *picture = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, fileno(drawing), 0);
    if (picture == MAP_FAILED)
        return print_error(EXIT_RESOURCE, "cannot draw %s: %s", path, strerror(errno));
    const int exit_status = conclude(run, mopla_file_write(run->ctx, path, bytes, picture));
    munmap(picture, bytes);
    return exit_status;
}

FILE *plot_begin(const char *path, const char *title, int width, int height)
{
    FILE *script = tmpfile();
    if (!script) {
        print_error(EXIT_RESOURCE, "cannot draw %s: no temporary file: %s", path, strerror(errno));
        return NULL;
    }
    const char *slash = strrchr(title, '/');
    fprintf(script, "set encoding utf8\nset terminal %s size %d,%d noenhanced\nset title ",
            terminal_for(path), width, height);
    write_quoted(script, slash ? slash + 1 : title);
    fputc('\n', script);
    return script;
}

int plot_end(const invocation *run, FILE *script, const char *path)
{
    FILE *drawing = tmpfile();
    int exit_status;
    if (!drawing || fflush(script) != 0 || fseek(script, 0, SEEK_SET) != 0)
        exit_status =
            print_error(EXIT_RESOURCE, "cannot draw %s: no temporary file: %s", path, strerror(errno));
    else
        exit_status = run_gnuplot(script, fileno(drawing), path);
    if (exit_status == EXIT_DONE)
        exit_status = save_picture(run, drawing, path);
    fclose(script);
    if (drawing)
        fclose(drawing);
    return exit_status;
}
