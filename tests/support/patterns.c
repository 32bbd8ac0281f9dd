/* Matrices that take every path of the packed layout. */
#include "tests/support/support.h"

/* Runs of `group` rows (or 1 to 7, if 0) with one pattern of up to `longest` columns, anywhere within
 * `spread`. */
static const mopla_csr *random_pattern(int64_t rows, int64_t cols, int group, int longest, int64_t spread)
{
    matrix *A = matrix_new(rows, cols, rows * longest);
    int64_t *columns = scratch(longest, sizeof *columns);
    const double *values = random_values(rows * longest);
    for (int64_t row = 0; row < rows;) {
        const int length =
            (int)(random_bits() % 16 ? random_bits() % 12 : random_bits() % (uint64_t)(longest + 1));
        int count = 0;
        for (int64_t column = 0; count < length; count++) {
            column += 1 + (int64_t)(random_bits() % (uint64_t)(spread / length));
            columns[count] = column - 1;
        }
        for (int left = group ? group : 1 + (int)(random_bits() % 7); left > 0 && row < rows; left--, row++)
            for (int k = 0; k < count; k++)
                matrix_add(A, row, columns[k], *values++);
    }
    return matrix_done(A);
}

/* Nodes of `group` unknowns on a line, each coupled to most of its near neighbours. */
static const mopla_csr *ragged_band(int64_t nodes, int group)
{
    matrix *A = matrix_new(nodes * group, nodes * group, nodes * group * group * 9);
    const double *values = random_values(nodes * group * group * 9);
    for (int64_t node = 0; node < nodes; node++) {
        const int64_t missing = (int64_t)(random_bits() % 30);
        for (int64_t row = node * group; row < (node + 1) * group; row++)
            for (int64_t column = (node - 4) * group; column < (node + 5) * group; column++)
                if (column >= 0 && column < nodes * group && column / group - node + 4 != missing)
                    matrix_add(A, row, column, *values++);
    }
    return matrix_done(A);
}

const mopla_csr *pattern(int index)
{
    switch (index) {
    case 0:
    case 1:
    case 2:
        return ragged_band(700, index + 1);
    case 3:
    case 4:
    case 5:
        return random_pattern(901, 3000, index - 2, 400, 3000);
    case 6:
        return random_pattern(1000, 200000, 0, 300, 200000);
    case 7:
        return random_pattern(500, 66000, 0, 12, 66000);
    case 8:
        return generated("elasticity:5");
    case 9:
        return generated("unstructured:1500");
    case 10:
        return from_dense(37, 29, random_values(37 * 29));
    default:
        return matrix_done(matrix_new(5, 0, 0));
    }
}

/* The array's rounding is tested against the original elsewhere. */
const mopla_csr *decoded(const mopla_csr *csr, mopla_format format)
{
    const int64_t entries = row_begin(csr, csr->rows);
    double *values = on_device(entries, csr->value);
    mopla_array *array;
    if (mopla_codec_is_scaled(format))
        OK(mopla_array_pack(ctx, entries, values, format, 0, &array));
    else
        OK(mopla_array_segment(ctx, entries, values, format == MOPLA_SEG32 ? 2 : 4, &array));
    OK(mopla_array_unpack(keep_array(array), format, values));
    mopla_csr *copy = scratch(1, sizeof *copy);
    *copy = *csr;
    copy->value = on_host(entries, values);
    return copy;
}

const mopla_csr *shuffled(const mopla_csr *csr, int node_size)
{
    const int64_t n = csr->rows;
    int64_t *order = scratch(n / node_size, sizeof *order), *number = scratch(n, sizeof *number);
    for (int64_t node = 0; node < n / node_size; node++) {
        const int64_t other = (int64_t)(random_bits() % (uint64_t)(node + 1));
        order[node] = order[other];
        order[other] = node;
    }
    for (int64_t i = 0; i < n; i++)
        number[order[i / node_size] * node_size + i % node_size] = i;
    matrix *A = matrix_new(n, n, row_begin(csr, n));
    for (int64_t i = 0; i < n; i++) {
        const int64_t row = order[i / node_size] * node_size + i % node_size;
        for (int64_t e = row_begin(csr, row); e < row_begin(csr, row + 1); e++)
            matrix_add(A, i, number[column_at(csr, e)], csr->value[e]);
    }
    return matrix_done(A);
}
