#include "io/text/plain_lines.h"

#include <stdlib.h>

#include "core/memory.h"
#include "core/parallel.h"

enum { TASK_LINES = 4096 };

typedef struct parse_job {
    const plain_lines *plain;
    const text_file *text;
    int64_t least_bytes; /* of a line */
    int64_t *first, *count;
    bool *stopped;
} parse_job;

static char *skip_blanks(char *c)
{
    while (*c == ' ' || *c == '\t')
        c++;
    return c;
}

static bool parse_line(const parse_job *job, char *c, plain_line *line)
{
    for (int k = 0; k < job->plain->integers; k++) {
        const char *first = c = skip_blanks(c);
        int32_t whole = 0;
        for (; *c >= '0' && *c <= '9' && c - first < 9; c++)
            whole = 10 * whole + (*c - '0');
        if (c == first || (unsigned char)*c > ' ')
            return false;
        line->integers[k] = whole;
    }
    line->value = 1;
    if (job->plain->has_value) {
        const char *first = c = skip_blanks(c);
        if ((unsigned char)*first <= ' ') /* strtod would go on to the next line */
            return false;
        line->value = strtod_l(first, &c, job->text->c_locale);
        if (c == first || !isfinite(line->value))
            return false;
        if (!job->text->doubtful_point_line && may_mark_thousands((field){first, (int)(c - first)}, '.'))
            return false; /* text_number must see one */
    }
    c = skip_blanks(c);
    c += *c == '\r';
    line->next = c + 1;
    return *c == '\n';
}

/* A task takes the lines that start within its bytes, and has room for as many as can. */
static void parse_task(const void *data, parallel_task *task)
{
    const parse_job *job = data;
    char *c = job->text->next + task->begin, *end = job->text->next + task->end;
    while (task->begin > 0 && c < end && c[-1] != '\n')
        c++;
    plain_line *lines = job->plain->lines + task->begin / job->least_bytes;
    int64_t count = 0;
    for (plain_line line; c < end && parse_line(job, c, &line); c = line.next)
        lines[count++] = line;
    job->first[task->index] = lines - job->plain->lines;
    job->count[task->index] = count;
    job->stopped[task->index] = c < end;
}

static void parse_buffer(plain_lines *plain, const text_file *text, int64_t least_bytes)
{
    int64_t first[MAX_TASKS], count[MAX_TASKS];
    bool stopped[MAX_TASKS];
    const int tasks =
        parallel_for(text->ctx, min64(text->end - text->next, READ_BYTES), TASK_LINES * least_bytes,
                     parse_task, &(parse_job){plain, text, least_bytes, first, count, stopped});
    plain->count = plain->taken = 0;
    for (int t = 0; t < tasks && (t == 0 || !stopped[t - 1]); t++) {
        memmove(plain->lines + plain->count, plain->lines + first[t],
                (size_t)count[t] * sizeof *plain->lines);
        plain->count += count[t];
    }
}

mopla_status plain_lines_next(plain_lines *plain, text_file *text, const plain_line **line)
{
    /* Once for each read, so that a file with many other lines is still read in linear time. */
    if (plain->taken == plain->count && plain->reads != text->reads) {
        const int64_t least_bytes = 2 * (plain->integers + plain->has_value);
        if (!plain->lines)
            PASS(HOST_NEW(text->ctx, READ_BYTES / least_bytes + 1, &plain->lines));
        plain->reads = text->reads;
        parse_buffer(plain, text, least_bytes);
    }
    *line = plain->taken < plain->count ? &plain->lines[plain->taken++] : NULL;
    if (*line) {
        text->next = (*line)->next;
        text->line_number++;
    }
    return MOPLA_OK;
}
