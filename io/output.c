#include "io/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <mopla/io.h>

/* The functions here return 0, or an errno. */

static int write_contents(int descriptor, bool compress, output_function write, const void *contents)
{
    const int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return errno;
    const locale_t c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    gzFile file = c_locale ? gzdopen(copy, compress ? "wb3" : "wT") : NULL;
    int error = ENOMEM;
    if (file) {
        gzbuffer(file, 1 << 16);
        const locale_t callers = uselocale(c_locale); /* for this thread alone */
        errno = 0;
        write(file, contents);
        int code;
        gzerror(file, &code);
        uselocale(callers);
        error = gzclose(file) == Z_OK && code == Z_OK ? 0 : errno ? errno : EIO;
    } else {
        close(copy);
    }
    if (c_locale)
        freelocale(c_locale);
    return error;
}

/* Not mkstemp, whose files ignore the umask. */
static int open_draft(const char *target, char draft[PATH_MAX])
{
    const char *slash = strrchr(target, '/');
    const int folder = slash ? (int)(slash - target) + 1 : 0;
    for (int attempt = 0;; attempt++) {
        errno = ENAMETOOLONG;
        if (snprintf(draft, PATH_MAX, "%.*s.mopla-%ld-%d.part", folder, target, (long)getpid(), attempt) >=
            PATH_MAX)
            return -1;
        const int descriptor = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (descriptor >= 0 || errno != EEXIST)
            return descriptor;
    }
}

static int write_path(const char *path, bool compress, output_function write, const void *contents)
{
    struct stat old;
    char resolved[PATH_MAX], draft[PATH_MAX];
    const bool exists = stat(path, &old) == 0, in_place = exists && !S_ISREG(old.st_mode);
    if (exists && access(path, W_OK) != 0)
        return errno;
    const char *target = realpath(path, resolved) ? resolved : path; /* write through a link, and keep it */
    const int descriptor = in_place ? open(path, O_WRONLY | O_CLOEXEC) : open_draft(target, draft);
    if (descriptor < 0)
        return errno;
    int error = write_contents(descriptor, compress, write, contents);
    if (!in_place) {
        if (exists)
            fchmod(descriptor, old.st_mode & 0777);
        if (!error && (fsync(descriptor) != 0 || rename(draft, target) != 0))
            error = errno;
        if (error)
            unlink(draft);
    }
    close(descriptor);
    return error;
}

mopla_status output_write(mopla_context *ctx, const char *path, output_function write, const void *contents)
{
    const char *extension = strrchr(path, '.');
    const bool standard = strcmp(path, "-") == 0, compress = extension && strcmp(extension, ".gz") == 0;
    const int error = standard ? write_contents(STDOUT_FILENO, false, write, contents)
                               : write_path(path, compress, write, contents);
    if (error)
        return FAILURE(ctx, MOPLA_CANNOT_WRITE, "cannot write %s: %s", standard ? "standard output" : path,
                       strerror(error));
    return MOPLA_OK;
}

typedef struct byte_contents {
    size_t bytes;
    const void *data;
} byte_contents;

static void write_bytes(gzFile file, const void *data)
{
    const byte_contents *contents = data;
    gzfwrite(contents->data, 1, contents->bytes, file);
}

mopla_status mopla_file_write(mopla_context *ctx, const char *path, size_t bytes, const void *data)
{
    if (!context_is_usable(ctx))
        return MOPLA_INVALID_INPUT;
    if (!path || (!data && bytes > 0))
        return INVALID(ctx, "the path or the data is NULL");
    return output_write(ctx, path, write_bytes, &(byte_contents){bytes, data});
}
