#include "io/matrix/binary_file.h"

#include "core/memory.h"

static mopla_status measure(text_file *text, binary_file *file)
{
    for (int count = 1; count > 0; file->bytes += count)
        PASS(text_read_on(text, READ_BYTES, text->buffer, &count));
    return MOPLA_OK;
}

static mopla_status hold(text_file *text, binary_file *file)
{
    int64_t capacity = file->bytes + READ_BYTES;
    PASS(HOST_NEW(text->ctx, capacity, &file->held));
    memcpy(file->held, text->buffer, (size_t)file->bytes);
    for (int count = 1; count > 0; file->bytes += count) {
        if (file->bytes + READ_BYTES > capacity) {
            PASS(host_check_capacity(text->ctx, "holding the input", 2.0 * (double)capacity));
            PASS(HOST_RESIZE(text->ctx, file->bytes, capacity *= 2, &file->held));
        }
        PASS(text_read_on(text, READ_BYTES, file->held + file->bytes, &count));
    }
    return MOPLA_OK;
}

mopla_status binary_open(text_file *text, binary_file *file)
{
    *file = (binary_file){text, text->is_plain ? text->stored_bytes : text->offset, NULL};
    return text->is_plain ? MOPLA_OK : (text->is_gzipped ? measure : hold)(text, file);
}

void binary_close(binary_file *file)
{
    host_release(file->text->ctx, file->held);
}

mopla_status binary_read(const binary_file *file, int64_t offset, int bytes, void *to)
{
    text_file *text = file->text;
    if (text->is_plain)
        return text_read_at(text, offset, bytes, to);
    if (file->held) {
        memcpy(to, file->held + offset, (size_t)bytes);
        return MOPLA_OK;
    }
    int count = -1;
    if (gzseek(text->file, offset, SEEK_SET) == offset)
        PASS(text_read_on(text, bytes, to, &count));
    return count == bytes ? MOPLA_OK : INVALID(text->ctx, "cannot read %s a second time", text->name);
}
