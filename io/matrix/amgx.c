/* The numbers may be broken into lines in any way. AmgX's writer puts each vector's length before it, but its
 * reader expects none, so both forms are met. The count of the numbers tells them apart. */
#include "io/matrix/amgx.h"

#include "core/memory.h"

enum { FIRST_CAPACITY = 1 << 12 };

typedef struct number_stream {
    text_file *text;
    int taken;  /* of the text's fields */
    char *rest; /* of a line that has more fields than a text keeps; or NULL */
} number_stream;

/* Split only so much of the rest as has few enough fields. */
static void split_rest(number_stream *s)
{
    char *end = s->rest + strnlen(s->rest, MAX_FIELDS);
    end += strcspn(end, " \t");
    s->text->line = s->rest;
    s->rest = *end ? end + 1 : NULL;
    *end = '\0';
    text_split(s->text, 1);
}

/* f->text is NULL at the end of the file. */
static mopla_status next_field(number_stream *s, field *f)
{
    text_file *text = s->text;
    *f = (field){0};
    while (s->taken == text->field_count) {
        s->taken = 0;
        if (!s->rest) {
            PASS(text_next_record(text, 1));
            if (!text->line)
                return MOPLA_OK;
            s->rest = text->field_count > MAX_FIELDS ? text->line : NULL;
        }
        if (s->rest)
            split_rest(s);
        if (text->field_count > MAX_FIELDS)
            return TEXT_ERROR(text, "more than %d numbers on a line must be parted by spaces", MAX_FIELDS);
    }
    *f = text->fields[s->taken++];
    if (s->taken < text->field_count && f->text[f->length] == ',' &&
        text->fields[s->taken].text == f->text + f->length + 1)
        return TEXT_ERROR(text, "the comma after '%.*s' may be within a number: part the numbers by spaces",
                          SHOWN(*f));
    return MOPLA_OK;
}

/* Block after block, each by rows. */
static mopla_status read_diagonal(market_reader *r, number_stream *s)
{
    const int64_t size = r->header.amgx.block_cols, count = market_diagonal_values(&r->header);
    for (int64_t k = 0; k < count; k++) {
        field f;
        PASS(next_field(s, &f));
        if (!f.text)
            return TEXT_ERROR(s->text,
                              "the file ends after %" PRId64 " of the %" PRId64
                              " values of the diagonal that its AmgX line promises",
                              k, count);
        PASS((r->is_graph && !r->drops_values ? text_weight : text_number)(s->text, f, &r->value));
        r->row = k / size + 1;
        r->column = k / size / size * size + k % size + 1;
        PASS(market_keep_entry(r));
    }
    return MOPLA_OK;
}

typedef struct vectors {
    int count;
    int64_t lengths[2], values; /* that are promised; and in all */
    int64_t numbers;            /* that were found */
    int spelled_lengths;        /* how many of those are a length, in digits and in its place */
    bool has_fractions;         /* some number is not digits alone */
    int64_t capacity;
} vectors;

static bool is_digits(field f)
{
    const int sign = *f.text == '-';
    return strspn(f.text + sign, "0123456789") >= (size_t)(f.length - sign);
}

/* b keeps one number more than its length, in case the first is that length. */
static mopla_status read_numbers(number_stream *s, vectors *v, double **b)
{
    for (field f;; v->numbers++) {
        double value;
        PASS(next_field(s, &f));
        if (!f.text)
            return MOPLA_OK;
        if (v->numbers == v->values + v->count)
            return TEXT_ERROR(s->text, "there are more numbers than the header and its AmgX line promise");
        PASS(text_number(s->text, f, &value));
        v->has_fractions |= !is_digits(f);
        if (v->numbers == 0 || v->numbers == v->lengths[0] + 1)
            v->spelled_lengths += is_digits(f) && value == (double)v->lengths[v->numbers > 0];
        if (!b || v->numbers > v->lengths[0])
            continue;
        if (v->numbers == v->capacity) {
            v->capacity = min64(16 * v->capacity, v->lengths[0] + 1);
            PASS(HOST_RESIZE(s->text->ctx, v->numbers, v->capacity, b));
        }
        (*b)[v->numbers] = value;
    }
}

/* A file whose vectors were cut off whole still serves as a matrix. */
static mopla_status read_vectors(const market_header *h, number_stream *s, double **b)
{
    const amgx_line *amgx = &h->amgx;
    const char *what = !amgx->has_rhs       ? "solution"
                       : amgx->has_solution ? "right-hand side and solution"
                                            : "right-hand side";
    vectors v = {0, .capacity = min64(FIRST_CAPACITY, h->rows + 1)};
    if (amgx->has_rhs)
        v.values += v.lengths[v.count++] = h->rows;
    if (amgx->has_solution)
        v.values += v.lengths[v.count++] = h->cols;
    if (b)
        PASS(HOST_NEW(s->text->ctx, v.capacity, b));
    PASS(read_numbers(s, &v, b));
    if (!b && v.numbers == 0)
        return MOPLA_OK;
    const bool has_lengths = v.count > 0 && v.spelled_lengths == v.count;
    if (has_lengths && v.numbers == v.values + v.count) {
        if (b)
            memmove(*b, *b + 1, (size_t)h->rows * sizeof **b);
        return MOPLA_OK;
    }
    if (has_lengths && v.numbers == v.values && v.has_fractions)
        return TEXT_ERROR(s->text,
                          "the %s may be cut short, as the first number, %" PRId64
                          ", looks like a length: if it is a value, write it with a decimal point",
                          what, v.lengths[0]);
    if (v.numbers > v.values && v.spelled_lengths == 1)
        return TEXT_ERROR(s->text, "only one of the %s has its length before it, but both or neither must",
                          what);
    if (v.numbers != v.values)
        return TEXT_ERROR(s->text,
                          "the AmgX line promises a %s of %" PRId64 " values, but the file has %" PRId64,
                          what, v.values, v.numbers - v.spelled_lengths);
    return MOPLA_OK;
}

mopla_status amgx_read_appended(market_reader *r, double **b)
{
    number_stream s = {r->text, .taken = r->text->field_count};
    PASS(read_diagonal(r, &s));
    return read_vectors(&r->header, &s, r->header.amgx.has_rhs ? b : NULL);
}
