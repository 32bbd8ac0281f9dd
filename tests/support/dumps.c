#include "tests/support/dumps.h"

enum { MOST_BYTES = 4 << 20 };

dump dump_new(int integer_bytes, int value_bytes)
{
    return (dump){integer_bytes, value_bytes, 0, scratch(MOST_BYTES, 1)};
}

static void put(dump *d, uint64_t bits, int bytes)
{
    EXPECT(d->size + 8 <= MOST_BYTES, "the dump is full");
    for (int k = bytes - 1; k >= 0; k--)
        d->bytes[d->size++] = (unsigned char)(bits >> 8 * k);
}

void dump_integer(dump *d, int64_t number)
{
    put(d, (uint64_t)number, d->integer_bytes);
}

void dump_values(dump *d, int64_t n, const double *values)
{
    for (int64_t i = 0; i < n; i++) {
        uint32_t single;
        memcpy(&single, &(float){(float)values[i]}, sizeof single);
        put(d, d->value_bytes == 4 ? single : mopla_codec_bits_of(values[i]), d->value_bytes == 4 ? 4 : 8);
        if (d->value_bytes == 16)
            put(d, 0, 8);
    }
}

void dump_vector(dump *d, int64_t n, const double *values)
{
    dump_integer(d, PETSC_VECTOR);
    dump_integer(d, n);
    dump_values(d, n, values);
}

static void dump_header(dump *d, int64_t rows, int64_t cols, int64_t entries)
{
    const int64_t header[] = {PETSC_MATRIX, rows, cols, entries};
    for (int k = 0; k < 4; k++)
        dump_integer(d, header[k]);
}

void dump_matrix(dump *d, const mopla_csr *csr)
{
    const int64_t entries = row_begin(csr, csr->rows);
    dump_header(d, csr->rows, csr->cols, entries);
    for (int64_t row = 0; row < csr->rows; row++)
        dump_integer(d, row_begin(csr, row + 1) - row_begin(csr, row));
    for (int64_t e = 0; e < entries; e++)
        dump_integer(d, column_at(csr, e));
    dump_values(d, entries, csr->value);
}

void dump_dense(dump *d, int64_t rows, int64_t cols, const double *by_rows)
{
    dump_header(d, rows, cols, -1);
    dump_values(d, rows * cols, by_rows);
}

const char *dump_save(const dump *d, const char *name)
{
    OK(mopla_file_write(ctx, name, d->size, d->bytes));
    return name;
}

void expect_rows(const mopla_csr *found, const mopla_csr *whole, int64_t first)
{
    const int64_t before = row_begin(whole, first), entries = row_begin(found, found->rows);
    EXPECT(found->cols == whole->cols && first + found->rows <= whole->rows, "the shapes differ");
    for (int64_t row = 0; row <= found->rows; row++)
        EXPECT(row_begin(found, row) == row_begin(whole, first + row) - before, "row %d starts elsewhere",
               (int)(first + row));
    for (int64_t e = 0; e < entries; e++)
        EXPECT(column_at(found, e) == column_at(whole, before + e) &&
                   same_bits(found->value[e], whole->value[before + e]),
               "entry %d differs", (int)(before + e));
}
