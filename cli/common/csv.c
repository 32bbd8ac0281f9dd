#include "cli/common/csv.h"

#include <stdlib.h>
#include <string.h>

#include <csv.h>

#include "cli/common/flags.h"
#include "cli/common/messages.h"
#include "cli/common/print.h"

/* The fewest digits that read back exactly. */
void write_number(FILE *file, double value)
{
    char text[32];
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtod(text, NULL) == value)
            break;
    }
    fputs(text, file);
}

/* A spreadsheet would take text that starts with one of these as a formula, so an apostrophe goes before it.
 */
void write_text(FILE *file, const char *text)
{
    char *guarded = NULL;
    if (*text && strchr("=+-@\t\r\n", *text) && asprintf(&guarded, "'%s", text) < 0)
        guarded = NULL, text = "";
    text = guarded ? guarded : text;
    if (strpbrk(text, ",;\"\t\r\n") || *text == '#' || *text == '%')
        csv_fwrite(file, text, strlen(text));
    else
        fputs(text, file);
    free(guarded);
}

int write_csv(const invocation *run, const char *path, void (*write)(FILE *, const void *), const void *data)
{
    char *text = NULL;
    size_t bytes;
    FILE *file = open_memstream(&text, &bytes);
    if (file)
        write(file, data);
    const bool failed = !file || ferror(file);
    const int exit_status = (file && fclose(file) != 0) || failed
                                ? print_error(EXIT_RESOURCE, "out of memory")
                                : conclude(run, mopla_file_write(run->ctx, path, bytes, text));
    free(text);
    return exit_status;
}
