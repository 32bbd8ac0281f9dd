/* HPL.dat: 31 lines, known by their places, each of which starts with its values. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <zlib.h>

#include "cli/common/files.h"
#include "cli/common/messages.h"
#include "cli/linpack/linpack.h"

enum { LINE_BYTES = 4096 };

typedef struct hpl_reader {
    const char *path;
    gzFile file;
    int line_number;
    char line[LINE_BYTES], *rest;
} hpl_reader;

static const char separators[] = " \t\r\n,;#!";

#define BAD_LINE(r, format, ...) \
    print_error(EXIT_BAD_INPUT, "%s, line %d: " format, (r)->path, (r)->line_number, __VA_ARGS__)

/* A line ends in LF, CR or both. Returns its length; LINE_BYTES if it is too long or binary; -1 at the end.
 */
static int read_line(hpl_reader *r)
{
    int length = 0, c;
    while ((c = gzgetc(r->file)) > 0 && c != '\r' && c != '\n' && length < LINE_BYTES - 1)
        r->line[length++] = (char)c;
    r->line[length] = '\0';
    r->rest = r->line + strspn(r->line, separators);
    const int next = c == '\r' ? gzgetc(r->file) : '\n';
    if (next != '\n')
        gzungetc(next, r->file);
    return c == '\r' || c == '\n' ? length : c >= 0 ? LINE_BYTES : length > 0 ? length : -1;
}

/* Below the titles and the file's name, an empty one holds no place. */
static int next_line(hpl_reader *r, const char *meaning)
{
    do {
        r->line_number++;
        const int length = read_line(r);
        if (length < 0)
            return BAD_LINE(r, "the file ends where it should give %s", meaning);
        if (length == LINE_BYTES)
            return BAD_LINE(r, "the line is not plain text of under %d bytes", LINE_BYTES);
    } while (!*r->rest && r->line_number > 3);
    return EXIT_DONE;
}

static const char *next_word(hpl_reader *r)
{
    char *word = r->rest + strspn(r->rest, separators), *end = word + strcspn(word, separators);
    r->rest = end + (*end != '\0');
    *end = '\0';
    return word;
}

static int read_values(hpl_reader *r, const char *meaning, int64_t count, int64_t least, int64_t most,
                       int64_t *values)
{
    PASS_EXIT(next_line(r, meaning));
    for (int64_t k = 0; k < count; k++) {
        const char *word = next_word(r);
        char *stop;
        values[k] = strtoll(word, &stop, 10);
        if (stop == word || *stop || values[k] < least || values[k] > most)
            return BAD_LINE(r,
                            "%s: expected %" PRId64 " whole number%s from %" PRId64 " to %" PRId64
                            ", but found '%.40s'",
                            meaning, count, count == 1 ? "" : "s", least, most, word);
    }
    return EXIT_DONE;
}

static int read_list(hpl_reader *r, const char *meaning, int64_t least, int64_t most, hpl_list *list)
{
    char counted[64];
    snprintf(counted, sizeof counted, "the number of %s", meaning);
    PASS_EXIT(read_values(r, counted, 1, 1, HPL_MOST_VALUES, &list->count));
    return read_values(r, meaning, list->count, least, most, list->values);
}

static int read_threshold(hpl_reader *r, double *threshold)
{
    PASS_EXIT(next_line(r, "the threshold"));
    const char *word = next_word(r);
    char *stop;
    *threshold = strtod(word, &stop);
    return stop == word || *stop || !isfinite(*threshold)
               ? BAD_LINE(r, "the threshold '%.40s' is not a number", word)
               : EXIT_DONE;
}

static int read_variants(hpl_reader *r, hpl_input *input)
{
    hpl_list panels, least, divisions, recursions, broadcasts;
    int64_t ignored;
    PASS_EXIT(read_list(r, "PFACTs", 0, INT32_MAX, &panels));
    PASS_EXIT(read_list(r, "NBMINs", 0, INT32_MAX, &least));
    PASS_EXIT(read_list(r, "NDIVs", 0, INT32_MAX, &divisions));
    PASS_EXIT(read_list(r, "RFACTs", 0, INT32_MAX, &recursions));
    PASS_EXIT(read_list(r, "BCASTs", 0, INT32_MAX, &broadcasts));
    PASS_EXIT(read_list(r, "DEPTHs", 0, INT32_MAX, &input->depths));
    const char *const settings[] = {"SWAP",     "the swapping threshold", "L1's form",
                                    "U's form", "the equilibration",      "the alignment"};
    for (size_t k = 0; k < sizeof settings / sizeof *settings; k++)
        PASS_EXIT(read_values(r, settings[k], 1, 0, INT32_MAX, &ignored));
    snprintf(input->variant, sizeof input->variant, "%u%c%u%c%u", (unsigned)broadcasts.values[0] % 10,
             "LCR"[recursions.values[0] % 3], (unsigned)divisions.values[0] % 10, "LCR"[panels.values[0] % 3],
             (unsigned)least.values[0] % 1000);
    return EXIT_DONE;
}

static int read_lines(hpl_reader *r, hpl_input *input)
{
    for (int line = 1; line <= 3; line++)
        PASS_EXIT(next_line(r, line < 3 ? "a title" : "the output file's name"));
    const char *name = next_word(r);
    if (strlen(name) >= sizeof input->file)
        return BAD_LINE(r, "the output file's name has %zu bytes or more", sizeof input->file);
    memcpy(input->file, name, strlen(name) + 1);
    PASS_EXIT(read_values(r, "the output device", 1, 0, INT32_MAX, &input->device));
    PASS_EXIT(read_list(r, "Ns", 0, INT32_MAX, &input->sizes));
    PASS_EXIT(read_list(r, "NBs", 1, INT32_MAX, &input->blocks));
    PASS_EXIT(read_values(r, "PMAP", 1, 0, 1, &input->by_columns));
    PASS_EXIT(read_list(r, "Ps", 1, INT32_MAX, &input->grid_rows));
    input->grid_cols.count = input->grid_rows.count;
    PASS_EXIT(read_values(r, "Qs", input->grid_cols.count, 1, INT32_MAX, input->grid_cols.values));
    PASS_EXIT(read_threshold(r, &input->threshold));
    return read_variants(r, input);
}

int read_hpl_input(const char *path, hpl_input *input)
{
    hpl_reader r = {.path = path,
                    .file =
                        is_standard_stream(path) ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path, "rbe")};
    if (!r.file)
        return print_error(EXIT_BAD_INPUT, "cannot open %s: %s; give an HPL.dat, or --size", path,
                           strerror(errno));
    const int exit_status = read_lines(&r, input);
    gzclose(r.file);
    return exit_status;
}
