/* Opening a text file, and reading its lines. */
#include "io/text/text.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/memory.h"
#include "io/text/banner.h"

void text_locate(const text_file *text)
{
    context_set_message(text->ctx, "%s, line %" PRId64 ": %s", text->name, text->line_number,
                        text->ctx->message);
}

mopla_status text_read_on(text_file *text, int bytes, char *to, int *count)
{
    *count = gzread(text->file, to, (unsigned)bytes);
    int code;
    gzerror(text->file, &code);
    if (code == Z_ERRNO)
        return INVALID(text->ctx, "cannot read %s: %s", text->name, strerror(errno));
    if (code == Z_MEM_ERROR)
        return FAILURE(text->ctx, MOPLA_OUT_OF_MEMORY, "out of memory while reading %s", text->name);
    if (code != Z_OK)
        return INVALID(text->ctx, "%s: the gzip data is %s", text->name,
                       code == Z_BUF_ERROR ? "truncated" : "damaged");
    return MOPLA_OK;
}

mopla_status text_read_at(const text_file *text, int64_t offset, int64_t bytes, void *to)
{
    for (int64_t done = 0; done < bytes;) {
        const ssize_t count =
            pread(text->descriptor, (char *)to + done, (size_t)(bytes - done), offset + done);
        if (count == 0 || (count < 0 && errno != EINTR))
            return INVALID(text->ctx, "cannot read %s: %s", text->name,
                           count == 0 ? "it has become shorter" : strerror(errno));
        done += max64(count, 0);
    }
    return MOPLA_OK;
}

/* Move what is unread to the front, and read more behind it. */
static mopla_status refill(text_file *text)
{
    const size_t unread = (size_t)(text->end - text->next);
    memmove(text->buffer, text->next, unread);
    int count = text->limit < 0 ? READ_BYTES : (int)min64(READ_BYTES, text->limit - text->offset);
    PASS(text->limit < 0 ? text_read_on(text, count, text->buffer + unread, &count)
                         : text_read_at(text, text->offset, count, text->buffer + unread));
    text->offset += count;
    text->next = text->buffer;
    text->end = text->buffer + unread + count;
    *text->end = '\0';
    text->exhausted = count == 0;
    text->reads++;
    return MOPLA_OK;
}

mopla_status text_select(text_file *text, int64_t begin, int64_t end)
{
    text->next = text->end = text->buffer;
    text->offset = begin;
    text->limit = end;
    return refill(text);
}

mopla_status text_find_line_start(const text_file *text, int64_t offset, int64_t *start)
{
    enum { STEP = 256 };
    const int64_t last = min64(offset + MAX_LINE_BYTES + 2, text->stored_bytes);
    char around[STEP + 1]; /* from the byte before *start */
    for (*start = min64(offset, last); *start < last;) {
        const int64_t count = min64(STEP, last - *start);
        PASS(text_read_at(text, *start - 1, count + 1, around));
        for (int k = 0; k < count; k++, ++*start)
            if (around[k] == '\n' || (around[k] == '\r' && around[k + 1] != '\n'))
                return MOPLA_OK;
    }
    return MOPLA_OK;
}

static mopla_status refuse_binary_formats(const text_file *text, const char *expected_format)
{
    static const struct {
        int offset;
        const char *magic, *advice;
    } formats[] = {
        {0, "MATLAB 5.0 MAT", "a MATLAB file: load it, as with scipy.io.loadmat, and write it"},
        {0, "MATLAB 7.3 MAT", "a MATLAB file: load it in MATLAB, and write it"},
        {0, "%%NVAMGBinary", "in AmgX's binary format: have AmgX write it"},
        {257, "ustar", "a tar archive: unpack it with tar -xf, and give what is inside"},
        {0, "PK\3\4", "a zip archive, spreadsheet or .npz file: unpack it, or save it"},
        {0, "\xd0\xcf\x11\xe0", "an Excel workbook: save it"},
    };
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++) {
        const size_t length = strlen(formats[i].magic);
        if ((size_t)(text->end - text->next) >= (size_t)formats[i].offset + length &&
            memcmp(text->next + formats[i].offset, formats[i].magic, length) == 0)
            return INVALID(text->ctx, "%s is %s as %s", text->name, formats[i].advice, expected_format);
    }
    return MOPLA_OK;
}

mopla_status text_open(mopla_context *ctx, const char *path, const char *expected_format, text_file *text)
{
    const bool standard = strcmp(path, "-") == 0;
    *text = (text_file){.ctx = ctx, .name = standard ? "standard input" : path, .limit = -1};
    PASS(HOST_NEW(ctx, MAX_LINE_BYTES + READ_BYTES + 2, &text->buffer));
    text->next = text->end = text->buffer;
    const int descriptor =
        standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return INVALID(ctx, "cannot open %s: %s", text->name, strerror(errno));
    struct stat file;
    text->descriptor = descriptor;
    text->stored_bytes = fstat(descriptor, &file) == 0 ? file.st_size : 0;
    text->c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    text->file = text->c_locale ? gzdopen(descriptor, "rb") : NULL;
    if (!text->file) {
        close(descriptor);
        return FAILURE(ctx, MOPLA_OUT_OF_MEMORY, "out of memory while opening %s", text->name);
    }
    gzbuffer(text->file, 1 << 16);
    PASS(refill(text));
    const bool is_regular = !standard && text->stored_bytes > 0 && S_ISREG(file.st_mode);
    text->is_plain = is_regular && gzdirect(text->file) && text->offset <= text->stored_bytes;
    text->is_gzipped = is_regular && !gzdirect(text->file);
    text->petsc_integer_bytes = petsc_integer_bytes(text->next, text->offset);
    if (strncmp(text->next, "\xef\xbb\xbf", 3) == 0)
        text->next += 3;
    return refuse_binary_formats(text, expected_format);
}

void text_close(text_file *text)
{
    if (text->file)
        gzclose(text->file);
    if (text->c_locale)
        freelocale(text->c_locale);
    host_release(text->ctx, text->buffer);
}

mopla_status text_next_line(text_file *text)
{
    if (text->petsc_integer_bytes)
        return INVALID(text->ctx,
                       "%s is in PETSc's binary format, which serves only for matrices and vectors",
                       text->name);
    char *stop;
    /* Two bytes must be in hand at the stop, to tell CR from CRLF. */
    while (stop = text->next + strcspn(text->next, "\r\n"),
           stop + 1 >= text->end && !text->exhausted && stop - text->next <= MAX_LINE_BYTES)
        PASS(refill(text));
    text->line = text->next < text->end ? text->next : NULL;
    if (!text->line)
        return MOPLA_OK;
    text->line_number++;
    if (stop - text->next > MAX_LINE_BYTES)
        return TEXT_ERROR(text, "the line is longer than the limit of %d bytes", MAX_LINE_BYTES);
    if (*stop == '\0' && stop < text->end)
        return TEXT_ERROR(
            text, "a zero byte: the file is binary or UTF-16, and must be saved as plain text (UTF-8)");
    text->next = stop == text->end ? stop : stop + (stop[0] == '\r' && stop[1] == '\n' ? 2 : 1);
    *stop = '\0';
    if (stop == text->end && stop[-1] == '\x1a') /* DOS's end of file */
        stop[-1] = '\0';
    return MOPLA_OK;
}
