/* Noticing a matrix that may be half of a symmetric one. PETSc writes only the upper blocks of its sbaij
 * type, and nothing in the file says so. */
#include "cli/common/messages.h"
#include "cli/solve/solve.h"

enum { FEWEST_BLOCKS = 3 };

/* Of a matrix that Mopla read, whose columns are sorted. */
static bool has_only_upper_blocks(const mopla_csr *csr, int64_t first_row, int64_t size)
{
    const int64_t *start = csr->row_start;
    const int32_t *column = csr->column;
    bool below = false, above = false;
    for (int64_t row = 0; row < csr->rows && !below; row++) {
        const int64_t block = (first_row + row) / size;
        below = start[row] < start[row + 1] && column[start[row]] / size < block;
        above |= start[row] < start[row + 1] && column[start[row + 1] - 1] / size > block;
    }
    return ranks_sum(below) == 0 && ranks_sum(above) > 0;
}

void warn_of_one_triangle(const char *name, const mopla_csr *csr)
{
    const int64_t first_row = ranks_sum_before(csr->rows);
    for (int64_t size = 1; size <= MOPLA_MAX_NODE_SIZE && size * FEWEST_BLOCKS <= csr->cols; size++)
        if (csr->cols % size == 0 && has_only_upper_blocks(csr, first_row, size)) {
            print_error(
                EXIT_DONE,
                "warning: %s is upper triangular%s, and is solved so. If it is half of a symmetric matrix, "
                "say symmetric in its banner, or convert PETSc's sbaij to aij before writing it",
                name, size > 1 ? " by blocks" : "");
            return;
        }
}
