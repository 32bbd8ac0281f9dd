#include "io/output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <locale.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include <mopla/io.h>

typedef struct contents {
    output_function write;
    const void *data;
    bool compress;
    mopla_status *status; /* of `write` */
} contents;

/* The functions that write return 0, or an errno. */

static int write_contents(int descriptor, const contents *c)
{
    const int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return errno;
    const locale_t c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    gzFile file = c_locale ? gzdopen(copy, c->compress ? "wb3" : "wT") : NULL;
    int error = ENOMEM;
    if (file) {
        gzbuffer(file, 1 << 16);
        const locale_t callers = uselocale(c_locale); /* for this thread alone */
        errno = 0;
        *c->status = c->write(file, c->data);
        int code;
        gzerror(file, &code);
        uselocale(callers);
        error = gzclose(file) == Z_OK && code == Z_OK ? 0 : errno ? errno : EIO;
        error = *c->status != MOPLA_OK ? ECANCELED : error;
    } else {
        close(copy);
    }
    if (c_locale)
        freelocale(c_locale);
    return error;
}

/* Give a draft in `folder` a name of its own: a new file, or the nameless one at the path `unnamed`. Returns
 * the new file's descriptor, or 0 for a link, or -1. Not mkstemp, whose files ignore the umask. */
static int name_draft(const char *folder, const char *unnamed, char draft[PATH_MAX])
{
    for (int attempt = 0;; attempt++) {
        errno = ENAMETOOLONG;
        if (snprintf(draft, PATH_MAX, "%s/.mopla-%ld-%d.part", folder, (long)getpid(), attempt) >= PATH_MAX)
            return -1;
        const int result = unnamed ? linkat(AT_FDCWD, unnamed, AT_FDCWD, draft, AT_SYMLINK_FOLLOW)
                                   : open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (result >= 0 || errno != EEXIST)
            return result;
    }
}

/* Where the file system allows, the draft has no name until it is whole, so that not even a kill leaves it
 * behind. */
static int replace_file(const char *target, const struct stat *old, const contents *c)
{
    char copy[PATH_MAX], draft[PATH_MAX], unnamed[32];
    snprintf(copy, sizeof copy, "%s", target);
    const char *folder = dirname(copy);
    int descriptor =
        access("/proc/self/fd", X_OK) == 0 ? open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666) : -1;
    bool named = descriptor < 0;
    if (named && (descriptor = name_draft(folder, NULL, draft)) < 0)
        return errno;
    if (old)
        fchmod(descriptor, old->st_mode & 0777);
    snprintf(unnamed, sizeof unnamed, "/proc/self/fd/%d", descriptor);
    int error = write_contents(descriptor, c);
    if (!error && fsync(descriptor) != 0)
        error = errno;
    if (!error && !named)
        named = name_draft(folder, unnamed, draft) == 0;
    if (!error && (!named || rename(draft, target) != 0))
        error = errno;
    if (error && named)
        unlink(draft);
    close(descriptor);
    return error;
}

/* Write through links and keep them, also where the last leads to no file yet. */
static int replace_target(const char *path, const struct stat *old, const contents *c)
{
    char link[PATH_MAX], target[PATH_MAX];
    const ssize_t length = readlink(path, link, sizeof link - 1);
    if (length < 0)
        return replace_file(path, old, c);
    link[length] = '\0';
    const char *slash = link[0] == '/' ? NULL : strrchr(path, '/');
    if (snprintf(target, sizeof target, "%.*s%s", slash ? (int)(slash - path) + 1 : 0, path, link) >=
        PATH_MAX)
        return ENAMETOOLONG;
    return replace_target(target, old, c);
}

static int write_path(const char *path, const contents *c)
{
    struct stat old, stream;
    if (stat(path, &old) != 0)
        return errno == ENOENT ? replace_target(path, NULL, c) : errno;       /* a loop of links ends here */
    for (int standard = STDOUT_FILENO; standard <= STDERR_FILENO; standard++) /* as in /dev/stdout >> log */
        if (fstat(standard, &stream) == 0 && stream.st_dev == old.st_dev && stream.st_ino == old.st_ino)
            return write_contents(standard, c);
    if (S_ISREG(old.st_mode))
        return access(path, W_OK) == 0 ? replace_target(path, &old, c) : errno;
    const int descriptor = open(path, O_WRONLY | O_CLOEXEC);
    if (descriptor < 0)
        return errno;
    const int error = write_contents(descriptor, c);
    close(descriptor);
    return error;
}

mopla_status output_write(mopla_context *ctx, const char *path, output_function write, const void *data)
{
    const char *extension = strrchr(path, '.');
    const bool standard = strcmp(path, "-") == 0;
    mopla_status status = MOPLA_OK;
    const contents c = {write, data, extension && strcmp(extension, ".gz") == 0, &status};
    const int error = standard ? write_contents(STDOUT_FILENO, &c) : write_path(path, &c);
    if (error && status == MOPLA_OK)
        return FAILURE(ctx, MOPLA_CANNOT_WRITE, "cannot write %s: %s", standard ? "standard output" : path,
                       strerror(error));
    return status;
}

typedef struct byte_contents {
    size_t bytes;
    const void *data;
} byte_contents;

static mopla_status write_bytes(gzFile file, const void *data)
{
    const byte_contents *block = data;
    gzfwrite(block->data, 1, block->bytes, file);
    return MOPLA_OK;
}

mopla_status mopla_file_write(mopla_context *ctx, const char *path, size_t bytes, const void *data)
{
    if (!context_is_usable(ctx))
        return MOPLA_INVALID_INPUT;
    if (!path || (!data && bytes > 0))
        return INVALID(ctx, "the path or the data is NULL");
    return output_write(ctx, path, write_bytes, &(byte_contents){bytes, data});
}
