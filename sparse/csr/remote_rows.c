/* Three exchanges: the requests go to the rows' owners, and their lengths and then their entries come back.
 */
#include "sparse/csr/remote_rows.h"
#include "core/distributed/comm_pattern.h"
#include "core/memory.h"
#include "core/parallel.h"

typedef struct reply {
    const host_csr *own;
    const int64_t *global_column;
    int64_t first_row;
    int64_t *asked; /* the rows that other processes want */
    remote_rows rows;
} reply;

void remote_rows_release(mopla_context *ctx, remote_rows *fetched)
{
    host_release(ctx, fetched->start);
    host_release(ctx, fetched->entries);
    *fetched = (remote_rows){0};
}

static mopla_status address_requests(mopla_context *ctx, distribution rows, int64_t count,
                                     const int64_t *wanted, comm_pattern *requests)
{
    mopla_status status;
    int64_t *starts = NULL;
    TRY(distribution_list_starts(ctx, rows, &starts));
    TRY(comm_pattern_begin(ctx, requests));
    for (int64_t k = 0; k < count; k++)
        requests->out[distribution_owner(starts, context_ranks(ctx), wanted[k]) + 1]++;
    TRY(comm_pattern_connect(ctx, true, requests));
done:
    host_release(ctx, starts);
    return status;
}

/* Turn the lengths in start[1] to start[count] into starts, and allocate the entries. */
static mopla_status allocate_entries(mopla_context *ctx, int64_t count, remote_rows *rows)
{
    rows->start[0] = 0;
    for (int64_t k = 0; k < count; k++)
        rows->start[k + 1] += rows->start[k];
    return context_agree(ctx, HOST_NEW(ctx, rows->start[count], &rows->entries));
}

static void copy_task(const void *data, parallel_task *task)
{
    const reply *r = data;
    for (int64_t k = task->begin; k < task->end; k++)
        for (int64_t e = r->rows.start[k], from = r->own->start[r->asked[k] - r->first_row];
             e < r->rows.start[k + 1]; e++, from++)
            r->rows.entries[e] = (global_entry){r->global_column[r->own->column[from]], r->own->value[from]};
}

mopla_status csr_fetch_rows(mopla_context *ctx, distribution rows, const host_csr *own,
                            const int64_t *global_column, int64_t count, const int64_t *wanted,
                            remote_rows *fetched)
{
    mopla_status status;
    comm_pattern requests = {0}, entries = {0};
    reply r = {own, global_column, .first_row = rows.first};
    *fetched = (remote_rows){0};
    TRY(context_agree(ctx, HOST_NEW(ctx, count + 1, &fetched->start)));
    if (context_is_alone(ctx))
        return allocate_entries(ctx, 0, fetched);
    TRY(address_requests(ctx, rows, count, wanted, &requests));
    TRY(context_agree(ctx, HOST_NEW(ctx, requests.received, &r.asked)));
    TRY(context_agree(ctx, HOST_NEW(ctx, requests.received + 1, &r.rows.start)));
    comm_pattern_carry(ctx, &requests, false, sizeof *wanted, wanted, r.asked);

    for (int64_t k = 0; k < requests.received; k++)
        r.rows.start[k + 1] = row_length(own, r.asked[k] - rows.first);
    comm_pattern_carry(ctx, &requests, true, sizeof *fetched->start, r.rows.start + 1, fetched->start + 1);
    TRY(allocate_entries(ctx, requests.received, &r.rows));
    TRY(allocate_entries(ctx, count, fetched));

    parallel_for(ctx, requests.received, 1024, copy_task, &r);
    TRY(comm_pattern_begin(ctx, &entries));
    for (int rank = 0; rank < context_ranks(ctx); rank++)
        entries.out[rank + 1] = r.rows.start[requests.in[rank + 1]] - r.rows.start[requests.in[rank]];
    TRY(comm_pattern_connect(ctx, true, &entries));
    comm_pattern_carry(ctx, &entries, false, sizeof *fetched->entries, r.rows.entries, fetched->entries);
done:
    comm_pattern_release(ctx, &requests);
    comm_pattern_release(ctx, &entries);
    remote_rows_release(ctx, &r.rows);
    host_release(ctx, r.asked);
    return status;
}
