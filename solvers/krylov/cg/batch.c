#include "solvers/krylov/cg/batch.h"

typedef struct batch {
    cg *c;
    int64_t done, end;
} batch;

static mopla_status issue(void *job)
{
    const batch *b = job;
    for (int64_t k = b->done + 1; k <= b->end; k++)
        PASS(cg_iterate(b->c, k));
    return MOPLA_OK;
}

/* The iterations just after a check or a restart differ from the rest. A short solve would not repay a
 * recording. */
static bool is_usual(const batch *b)
{
    const cg *c = b->c;
    const mopla_operator *A = c->s->solver->A, *M = c->s->M;
    return c->ctx->backend->replay && b->end - b->done == c->ctx->backend->queued_iterations &&
           b->done > c->checked && b->done - c->restarted >= RING && A->kind->only_kernels &&
           (!M || M->kind->only_kernels) && context_is_alone(c->ctx);
}

/* A monitor may replace A's values or refresh M, which moves their arrays. Revisions only rise. */
static int64_t revision_of(const solve *s)
{
    return s->solver->A->revision + (s->M ? s->M->revision : 0);
}

void cg_forget_batches(const cg *c, cg_recordings *recordings)
{
    for (int slot = 0; slot < RING; slot++)
        if (recordings->at[slot])
            c->ctx->backend->replay->forget(c->ctx, recordings->at[slot]);
    *recordings = (cg_recordings){
        .width = c->s->width, .M = c->s->M, .weights = c->s->weights, .revision = revision_of(c->s)};
}

mopla_status cg_queue_batch(cg *c, cg_recordings *recordings, int64_t done, int64_t end)
{
    batch b = {c, done, end};
    if (!is_usual(&b) || recordings->refused)
        return issue(&b);
    if (recordings->width != c->s->width || recordings->M != c->s->M ||
        recordings->weights != c->s->weights || recordings->revision != revision_of(c->s))
        cg_forget_batches(c, recordings);
    void **recording = &recordings->at[cg_slot(done)];
    if (!*recording)
        *recording = c->ctx->backend->replay->record(c->ctx, issue, &b);
    recordings->refused = !*recording;
    if (recordings->refused)
        return issue(&b);
    c->ctx->backend->replay->replay(c->ctx, *recording);
    return MOPLA_OK;
}
