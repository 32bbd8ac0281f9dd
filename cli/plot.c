/* The convergence history, drawn by gnuplot. It runs without a shell and reads its script from a file. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"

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
        return complain(EXIT_BAD_INPUT, "--plot takes a name that ends in .svg or .png, not '%s'", path);
    return check_writable(path);
}

/* Within single quotes gnuplot substitutes nothing, and only a quote or a line's end can get out. */
static void write_quoted(FILE *script, const char *text)
{
    fputc('\'', script);
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        if (*c == '\'')
            fputs("\u2019", script);
        else
            fputc(*c < ' ' ? ' ' : *c, script);
    fputc('\'', script);
}

/* A data block of the true residuals, or of the recurrence's while the matrix was read as `format`. */
static bool write_points(FILE *script, const char *name, const watch *w, bool checked, mopla_format format)
{
    bool any = false;
    fprintf(script, "$%s << END\n", name);
    for (const mopla_progress *p = w->history; p < w->history + w->length; p++)
        if ((checked ? p->checked : p->format == format && (!p->checked || p->iteration == 0)) &&
            isfinite(p->relative_residual)) {
            fprintf(script, "%" PRId64 " %g\n", p->iteration, fmax(p->relative_residual, 1e-18));
            any = true;
        }
    fputs("END\n", script);
    return any;
}

static void write_script(FILE *script, const char *terminal, const char *title, const watch *w,
                         double tolerance)
{
    const mopla_progress *first = w->history, *last = first + w->length - 1, *widened = first;
    while (widened < last && widened->format == first->format)
        widened++;
    fprintf(script, "set encoding utf8\nset terminal %s size 900,540 noenhanced\nset title ", terminal);
    write_quoted(script, title);
    fprintf(script,
            "\nset logscale y\nset format y '%%.0e'\nset offsets 0, 0, graph 0.03, graph 0.03\n"
            "set grid\nset key top right opaque\nset xlabel 'iteration'\nset ylabel 'relative residual'\n"
            "set xrange [0:%g]\n",
            1.02 * (double)last->iteration + 1);
    write_points(script, "narrow", w, false, first->format);
    write_points(script, "checked", w, true, MOPLA_AUTO);
    const bool changed =
        last->format != first->format && write_points(script, "wide", w, false, last->format);
    if (changed)
        fprintf(script,
                "set arrow from %" PRId64 ", graph 0 to %" PRId64 ", graph 1 nohead dashtype 3\n"
                "set label 'widened after %" PRId64 "' at %" PRId64 ", graph 0.04 offset 0.5, 0\n",
                widened[-1].iteration, widened[-1].iteration, widened[-1].iteration, widened[-1].iteration);
    fprintf(script, "plot $narrow with lines linewidth 2 linecolor '#0072b2' title 'reading %s'",
            mopla_format_name(first->format));
    if (changed)
        fprintf(script, ", $wide with lines linewidth 2 linecolor '#d55e00' title 'reading %s'",
                mopla_format_name(last->format));
    fprintf(script, ", $checked with points pointtype 7 linecolor 'black' title 'true residual'");
    if (tolerance > 0)
        fprintf(script, ", %.17e dashtype 2 linecolor 'gray40' title 'tolerance'", tolerance);
    fputc('\n', script);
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
        return complain(EXIT_RESOURCE, "cannot draw %s: gnuplot: %s (Debian has it as gnuplot-nox)", path,
                        strerror(error));
    int outcome;
    if (waitpid(child, &outcome, 0) != child || outcome != 0)
        return complain(EXIT_RESOURCE, "cannot draw %s: gnuplot failed", path);
    return EXIT_DONE;
}

static int save_picture(const invocation *run, FILE *drawing, const char *path)
{
    const size_t bytes = (size_t)lseek(fileno(drawing), 0, SEEK_END);
    void *picture = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, fileno(drawing), 0);
    if (picture == MAP_FAILED)
        return complain(EXIT_RESOURCE, "cannot draw %s: %s", path, strerror(errno));
    const int exit_status = conclude(run, mopla_file_write(run->ctx, path, bytes, picture));
    munmap(picture, bytes);
    return exit_status;
}

int plot_convergence(const invocation *run, const char *path, const char *title, const watch *w,
                     double tolerance)
{
    if (w->short_of_memory)
        return complain(EXIT_RESOURCE, "cannot draw %s: the history did not fit in memory", path);
    FILE *script = tmpfile(), *drawing = tmpfile();
    int exit_status;
    if (script && drawing)
        write_script(script, terminal_for(path), title, w, tolerance);
    if (!script || !drawing || fflush(script) != 0 || fseek(script, 0, SEEK_SET) != 0)
        exit_status = complain(EXIT_RESOURCE, "cannot draw %s: no temporary file: %s", path, strerror(errno));
    else
        exit_status = run_gnuplot(script, fileno(drawing), path);
    if (exit_status == EXIT_DONE)
        exit_status = save_picture(run, drawing, path);
    if (script)
        fclose(script);
    if (drawing)
        fclose(drawing);
    return exit_status;
}
