/* A file does not record the type of its values. Their size shows in where the next object starts. */
#include "io/matrix/petsc_objects.h"

#include "io/matrix/stored_system.h"
#include "io/text/banner.h"

enum { DENSE_MARK = -1 };

static const char *name_of(const petsc_object *o)
{
    return o->kind == PETSC_MATRIX ? "matrix" : o->kind == PETSC_VECTOR ? "vector" : "index set";
}

/* Invalid input, with the file and the object before the message. */
#define OBJECT_ERROR(file, o, ...) \
    (context_set_message((file)->text->ctx, __VA_ARGS__), locate(file, o), MOPLA_INVALID_INPUT)

static void locate(const binary_file *file, const petsc_object *o)
{
    mopla_context *ctx = file->text->ctx;
    context_set_message(ctx, "%s, the PETSc %s at byte %" PRId64 ": %s", file->text->name, name_of(o),
                        o->start, ctx->message);
}

/* *number is 0 if the file ends first. */
static mopla_status read_integer(const binary_file *file, int64_t offset, int64_t *number)
{
    const int bytes = file->text->petsc_integer_bytes;
    char stored[8] = {0};
    if (offset + bytes <= file->bytes)
        PASS(binary_read(file, offset, bytes, stored));
    *number = big_endian(stored, bytes);
    return MOPLA_OK;
}

/* Whether another object, or the end of the file, would follow if each value had so many bytes. */
static mopla_status fits_values_of(const binary_file *file, const petsc_object *o, int bytes, bool *fits)
{
    *fits = false;
    if (o->values == 0 || o->values > (file->bytes - o->values_at) / bytes)
        return MOPLA_OK;
    const int64_t end = o->values_at + o->values * bytes;
    int64_t next;
    PASS(read_integer(file, end, &next));
    *fits = end == file->bytes || next == PETSC_VECTOR || next == PETSC_MATRIX || next == PETSC_INDEX_SET;
    return MOPLA_OK;
}

static mopla_status refuse_truncated(const binary_file *file, const petsc_object *o)
{
    return OBJECT_ERROR(file, o, "the file ends within it, after %" PRId64 " bytes: is it truncated?",
                        file->bytes);
}

/* Given its start and its class. */
static mopla_status read_header(const binary_file *file, petsc_object *o)
{
    mopla_context *ctx = file->text->ctx;
    const int64_t size = file->text->petsc_integer_bytes, count = o->kind == PETSC_MATRIX ? 3 : 1;
    int64_t numbers[3] = {0, 1, DENSE_MARK};
    o->integers_at = o->start + (1 + count) * size;
    if (o->integers_at > file->bytes)
        return refuse_truncated(file, o);
    for (int k = 0; k < count; k++)
        PASS(read_integer(file, o->start + (1 + k) * size, &numbers[k]));
    o->rows = numbers[0];
    o->cols = numbers[1];
    o->is_dense = numbers[2] == DENSE_MARK;
    if (o->kind == PETSC_MATRIX && check_dimensions(ctx, o->rows, o->cols) != MOPLA_OK)
        return OBJECT_ERROR(file, o, "%s", ctx->message);
    if (o->rows < 0 || numbers[2] < DENSE_MARK)
        return OBJECT_ERROR(file, o, "the number of entries is negative");
    o->values = o->kind == PETSC_INDEX_SET ? 0 : o->is_dense ? o->rows * o->cols : numbers[2];
    const int64_t room = (file->bytes - o->integers_at) / size,
                  lengths = o->kind == PETSC_INDEX_SET || !o->is_dense ? o->rows : 0,
                  columns = o->is_dense ? 0 : o->values;
    if (lengths > room || columns > room - lengths)
        return refuse_truncated(file, o);
    o->values_at = o->integers_at + (lengths + columns) * size;
    if (o->kind == PETSC_MATRIX && check_empty_lines(ctx, o->rows, o->cols, o->values) != MOPLA_OK)
        return OBJECT_ERROR(file, o, "%s", ctx->message);
    return MOPLA_OK;
}

/* Half of a file may pass for the doubles of its first object, so that one is always tried as singles. */
static mopla_status check_values(const binary_file *file, const petsc_object *o, bool is_first)
{
    bool is_single = false;
    if (is_first)
        PASS(fits_values_of(file, o, 4, &is_single));
    if (is_single)
        return OBJECT_ERROR(
            file, o,
            "it has room for 4 bytes a value, so it is in single precision or else truncated: "
            "write it from a PETSc built with --with-precision=double");
    return o->values > (file->bytes - o->values_at) / 8 ? refuse_truncated(file, o) : MOPLA_OK;
}

static mopla_status refuse_what_follows(const binary_file *file, const petsc_object *o)
{
    bool is_complex;
    PASS(fits_values_of(file, o, 16, &is_complex));
    return is_complex
               ? OBJECT_ERROR(file, o,
                              "its values have 16 bytes, so they are complex or in quadruple precision, "
                              "and Mopla takes only real doubles")
               : OBJECT_ERROR(file, o,
                              "no object of PETSc's follows it: the file is damaged or truncated, or goes on "
                              "with the bare numbers of PetscRealView or PetscIntView");
}

static void note(petsc_contents *contents, const petsc_object *o, const petsc_object *before)
{
    if (o->kind == PETSC_MATRIX && contents->matrices++ == 0)
        contents->matrix = *o;
    if (o->kind != PETSC_VECTOR)
        return;
    if (contents->vectors++ == 0)
        contents->vector = *o;
    else
        contents->are_columns &= before->kind == PETSC_VECTOR && before->rows == o->rows;
}

mopla_status petsc_list_contents(const binary_file *file, petsc_contents *contents)
{
    *contents = (petsc_contents){.are_columns = true};
    bool has_values = false;
    petsc_object before = {0};
    for (int64_t at = 0; at < file->bytes; at = before.values_at + 8 * before.values) {
        petsc_object o = {.start = at};
        PASS(read_integer(file, at, &o.kind));
        if (!is_petsc_class(o.kind))
            return refuse_what_follows(file, &before);
        if (o.kind != PETSC_MATRIX && o.kind != PETSC_VECTOR && o.kind != PETSC_INDEX_SET)
            return at > 0 ? MOPLA_OK
                          : INVALID(file->text->ctx,
                                    "%s starts with a PETSc object of class %" PRId64
                                    ", which is no Mat or Vec: write those to a file of their own",
                                    file->text->name, o.kind);
        PASS(read_header(file, &o));
        PASS(check_values(file, &o, !has_values));
        has_values |= o.values > 0;
        note(contents, &o, &before);
        before = o;
    }
    return MOPLA_OK;
}
