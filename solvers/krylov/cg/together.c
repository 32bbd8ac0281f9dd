/* CG on several columns, which share their products and nothing else. All of a column's work between two
 * products is done in one turn, while its vectors are in the cache. */
#include "solvers/krylov/cg/convergence.h"

typedef struct column {
    cg c;
    int64_t k, batch_end; /* k is the iteration that waits for its product */
} column;

static bool is_running(const column *one)
{
    return one->c.s->report.stop == STILL_RUNNING;
}

static void begin_batch(column *one)
{
    one->k = one->c.s->report.iterations + 1;
    one->batch_end = cg_plan_batch(&one->c);
}

/* The columns that read A at one width share a product. */
static void multiply(const column *columns, int count, read_precision width)
{
    mopla_operator *A = columns->c.s->solver->A;
    column_products p = {.alpha = 1};
    for (const column *one = columns; one < columns + count; one++)
        if (is_running(one) && one->c.s->width == width) {
            p.x[p.count] = one->c.p;
            p.y[p.count++] = one->c.z;
        }
    A->kind->apply_together(A, width, &p);
}

static mopla_status take_turn(column *one)
{
    PASS(cg_after_product(&one->c, one->k));
    if (one->k++ == one->batch_end) {
        PASS(cg_judge_batch(&one->c, one->batch_end));
        begin_batch(one);
    }
    if (is_running(one))
        cg_before_product(&one->c, one->k);
    return MOPLA_OK;
}

mopla_status cg_solve_together(solve *const *solves, int count, char (*causes)[MESSAGE_BYTES])
{
    column columns[COLUMNS_AT_ONCE];
    for (int j = 0; j < count; j++) {
        PASS(cg_begin(solves[j], &columns[j].c));
        begin_batch(&columns[j]);
        cg_before_product(&columns[j].c, columns[j].k);
    }
    for (int left = count; left > 0;) {
        multiply(columns, count, READ_NARROW);
        multiply(columns, count, READ_EXACT);
        for (int j = 0; j < count; j++) {
            if (!is_running(&columns[j]))
                continue;
            PASS(take_turn(&columns[j]));
            if (!is_running(&columns[j])) {
                memcpy(causes[j], columns[j].c.ctx->message, MESSAGE_BYTES);
                left--;
            }
        }
    }
    return MOPLA_OK;
}
