/* The standard errors and covariances that `mopla lsqr` finds after its solve. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/common/messages.h"
#include "cli/common/print.h"
#include "cli/lsqr/lsqr.h"

enum { MOST_COVARIANCES = 4096 };

/* Numbers from 1, between commas or spaces. There is a result for each, or for each pair. */
static int parse_unknowns(const char *name, const char *list, int64_t n, bool in_pairs, chosen_unknowns *c)
{
    if (!list)
        return EXIT_DONE;
    if (!(c->list = calloc(strlen(list) + 1, sizeof *c->list)))
        return print_error(EXIT_RESOURCE, "out of memory");
    for (char *rest = (char *)list; *rest || c->count == 0; rest += strspn(rest, ", ")) {
        const int64_t unknown = strtoll(rest, &rest, 10);
        if (unknown < 1 || unknown > n || !strchr(", ", *rest))
            return print_error(EXIT_BAD_INPUT,
                               "--%s takes unknowns from 1 to %" PRId64 " between commas, not '%s'", name, n,
                               list);
        c->list[c->count++] = unknown - 1;
    }
    if (in_pairs && c->count > MOST_COVARIANCES)
        return print_error(EXIT_BAD_INPUT, "--%s takes at most %d unknowns", name, MOST_COVARIANCES);
    const int64_t results = in_pairs ? c->count * c->count : c->count;
    if (!(c->values = calloc((size_t)(c->count + results), sizeof *c->values)))
        return print_error(EXIT_RESOURCE, "out of memory");
    c->results = c->values + c->count;
    for (int64_t k = 0; k < results; k++)
        c->results[k] = NAN;
    return EXIT_DONE;
}

int choose_unknowns(lsqr_job *job)
{
    const lsqr_request *r = job->request;
    const int64_t n = job->cols.total;
    if (r->blocks * r->block_size > n)
        return print_error(EXIT_BAD_INPUT,
                           "%" PRId64 " blocks of %" PRId64 " do not fit in %" PRId64 " unknowns", r->blocks,
                           r->block_size, n);
    PASS_EXIT(ranks_agree(parse_unknowns("exact-errors", r->exact_errors, n, false, &job->outcome.exact)));
    return ranks_agree(parse_unknowns("covariance", r->covariance, n, true, &job->outcome.covariance));
}

void release_unknowns(lsqr_outcome *outcome)
{
    free(outcome->exact.list);
    free(outcome->exact.values);
    free(outcome->covariance.list);
    free(outcome->covariance.values);
}

static mopla_status write_errors(lsqr_job *job)
{
    mopla_context *ctx = job->run->ctx;
    mopla_status status;
    TRY(mopla_lsqr_estimated_errors(job->lsqr, job->x));
    TRY(fetch_vector(ctx, job->cols, job->x, job->host));
    TRY(write_vector(ctx, job->request->errors_out, job->cols.total, job->host));
done:
    return status;
}

static mopla_status find_exact_errors(lsqr_job *job)
{
    const chosen_unknowns *c = &job->outcome.exact;
    return mopla_lsqr_exact_errors(job->lsqr, c->count, c->list, c->results);
}

static mopla_status find_covariance(lsqr_job *job)
{
    const chosen_unknowns *c = &job->outcome.covariance;
    return mopla_lsqr_covariance(job->lsqr, c->count, c->list, c->results);
}

/* The blocks' matrices, one below another. */
static mopla_status write_blocks(lsqr_job *job)
{
    mopla_context *ctx = job->run->ctx;
    const lsqr_request *r = job->request;
    const int64_t rows = ranks_is_first() ? r->blocks * r->block_size : 0;
    mopla_status status;
    double *columns = NULL, *table = calloc((size_t)(rows * r->block_size + 1), sizeof *table);
    TRY(mopla_context_agree(ctx, table ? MOPLA_OK : MOPLA_OUT_OF_MEMORY));
    TRY(create_vector(ctx, job->n * r->block_size, &columns));
    TRY(mopla_lsqr_block_covariances(job->lsqr, 0, r->block_size, r->blocks, columns));
    for (int64_t k = 0; k < r->block_size && table; k++) {
        TRY(fetch_vector(ctx, job->cols, columns + k * job->n, job->host));
        memcpy(table + k * rows, job->host, (size_t)rows * sizeof *table);
    }
    TRY(mopla_context_agree(ctx, ranks_is_first()
                                     ? mopla_columns_write(ctx, r->blocks_out, rows, r->block_size, table)
                                     : MOPLA_OK));
done:
    mopla_vector_destroy(ctx, columns);
    free(table);
    return status;
}

/* The further solves show their progress and answer Ctrl-C, but are neither saved nor plotted. */
static int monitor_errors(lsqr_job *job, mopla_status (*find)(lsqr_job *job))
{
    lsqr_outcome *o = &job->outcome;
    progress_monitor w;
    mopla_lsqr_options options = job->request->solver;
    options.weights = job->weights;
    options.monitor = monitor_solve;
    options.monitor_user = &w;
    monitor_begin(&w, job->run, false);
    mopla_status status = mopla_lsqr_set_options(job->lsqr, &options);
    if (status == MOPLA_OK)
        status = find(job);
    monitor_end(&w);
    if (status != MOPLA_OK)
        snprintf(o->message, sizeof o->message, "%s", mopla_context_message(job->run->ctx));
    mopla_lsqr_describe_errors(job->lsqr, &o->errors);
    return conclude(job->run, status);
}

int deliver_errors(lsqr_job *job)
{
    const lsqr_request *r = job->request;
    chosen_unknowns *const chosen[] = {&job->outcome.exact, &job->outcome.covariance};
    for (size_t i = 0; i < sizeof chosen / sizeof(chosen_unknowns *); i++)
        for (int64_t k = 0; k < chosen[i]->count; k++)
            chosen[i]->values[k] = job->host[chosen[i]->list[k]];
    const struct {
        const char *asked;
        mopla_status (*find)(lsqr_job *job);
    } results[] = {{r->errors_out, write_errors},
                   {r->exact_errors, find_exact_errors},
                   {r->covariance, find_covariance},
                   {r->blocks_out, write_blocks}};
    int exit_status = EXIT_DONE;
    for (size_t k = 0; k < sizeof results / sizeof *results; k++)
        if (results[k].asked)
            exit_status = worse(exit_status, monitor_errors(job, results[k].find));
    return exit_status;
}
