/* LSQR's checkpoint: a header and then the vectors, each followed by a CRC-32. All is little-endian. The file
 * does not depend on the number of processes: the first alone reads and writes it. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>

#include "core/memory.h"
#include "dense/vector.h"
#include "io/output.h"
#include "io/stored/checkpoint_header.h"
#include "solvers/lsqr/lsqr.h"

enum { VERSION = 2, CHUNK = 1 << 17 };
static const char magic[MAGIC_BYTES] = "Mopla LSQR state";

/* Signatures are sums with random weights. They are compared as numbers, so that a solve can move to another
 * machine or layout. */
static const double signature_tolerance = 1e-11;

/* The scaled matrix's, in memory of its own: a monitor may call this while Atu is in use. */
static mopla_status sign_matrix(mopla_lsqr *lsqr)
{
    mopla_context *ctx = lsqr->ctx;
    const vector_kernels *kernels = ctx->backend->vector;
    mopla_status status;
    double *weights = NULL, *Atu = NULL;
    TRY(context_agree(ctx, DEVICE_NEW(ctx, max64(lsqr->m, lsqr->n), &weights)));
    TRY(context_agree(ctx, DEVICE_NEW(ctx, lsqr->n, &Atu)));
    vector_randomise(ctx, lsqr->rows, SIGNATURE_STREAM, weights);
    lsqr_weigh(lsqr, weights);
    vector_zero(ctx, lsqr->n, Atu);
    TRY(operator_fused_product(lsqr->A, READ_EXACT,
                               &(fused_product){.keep = 1, .from = weights, .Atu = Atu}));
    const mopla_view view = view_of_doubles(weights);
    vector_copy(ctx, lsqr->n, lsqr->v.norms, weights);
    kernels->invert(ctx, lsqr->n, weights);
    kernels->diagonal_apply(ctx, lsqr->n, &view, Atu, Atu);
    vector_randomise(ctx, lsqr->cols, SIGNATURE_STREAM + 1, weights);
    /* In a shared column, each process has a term of Atu. */
    TRY(vector_dot(ctx, lsqr->n, weights, Atu, &lsqr->A_signature));
done:
    device_release(ctx, weights);
    device_release(ctx, Atu);
    return status;
}

static uint64_t crc_of(uint64_t crc, const void *data, size_t bytes)
{
    return crc32_z((uLong)crc, data, bytes);
}

/* Moves the vectors between the solver and a file, through a buffer on the host. After a failure it goes on
 * with the messages, since other processes wait for them. */
typedef struct transfer {
    mopla_lsqr *lsqr;
    const char *path;
    bool reads, has_moved;
    double *buffer;
    gzFile file; /* NULL but on the first process */
    uint64_t crc;
    mopla_status status;
} transfer;

static mopla_status damaged(const transfer *t, const char *how)
{
    return INVALID(t->lsqr->ctx, "the checkpoint %s is damaged: %s", t->path, how);
}

static void move_through_file(transfer *t, size_t bytes)
{
    if (!t->file || t->status != MOPLA_OK)
        return;
    if (!t->reads)
        gzfwrite(t->buffer, bytes, 1, t->file);
    else if (gzfread(t->buffer, 1, bytes, t->file) < bytes)
        t->status = damaged(t, "it is cut short");
    t->crc = crc_of(t->crc, t->buffer, bytes);
}

/* Collective over the first process and the owner. Only the owner's arguments count. */
static void move_piece(transfer *t, int owner, double *piece, int64_t length)
{
    mopla_context *ctx = t->lsqr->ctx;
    const memory_kernels *memory = ctx->backend->memory;
    const bool owns = context_rank(ctx) == owner;
    if (owner > 0)
        ctx->communicator->send_recv(ctx, &length, sizeof length, owner, 0);
    for (int64_t at = 0; at < length; at += CHUNK) {
        const size_t bytes = (size_t)min64(CHUNK, length - at) * sizeof *piece;
        if (t->reads)
            move_through_file(t, bytes);
        else if (owns && t->status == MOPLA_OK)
            t->status = memory->download(ctx, piece + at, t->buffer, bytes);
        if (owner > 0)
            ctx->communicator->send_recv(ctx, t->buffer, (int64_t)bytes, t->reads ? 0 : owner,
                                         t->reads ? owner : 0);
        if (!t->reads)
            move_through_file(t, bytes);
        else if (owns && t->status == MOPLA_OK)
            t->status = memory->upload(ctx, t->buffer, piece + at, bytes);
    }
}

static mopla_status move_vectors(transfer *t)
{
    const mopla_lsqr *lsqr = t->lsqr;
    mopla_context *ctx = lsqr->ctx;
    const int rank = context_rank(ctx);
    double *const last[] = {lsqr->u, lsqr->v.q, lsqr->pre.start};
    for (int i = 0; i < SAVED_COLUMN_VECTORS + (lsqr->state.preconditioned ? 3 : 1); i++) {
        const distribution s = i == SAVED_COLUMN_VECTORS ? lsqr->rows : lsqr->cols;
        double *vector = i < SAVED_COLUMN_VECTORS ? lsqr->vectors[i] : last[i - SAVED_COLUMN_VECTORS];
        if (t->reads && vector == lsqr->v.sizes) /* the file's are not used: they were measured again */
            vector = lsqr->v.Atu;
        for (int owner = rank; owner < (rank == 0 ? context_ranks(ctx) : rank + 1); owner++)
            move_piece(t, owner, vector, s.own);
        if (rank == 0)
            move_piece(t, 0, vector + s.own, s.shared);
        else if (t->reads)
            vector_zero(ctx, s.shared, vector + s.own);
        if (t->reads)
            ctx->communicator->sum(ctx, vector + s.own, s.shared);
    }
    t->has_moved = true;
    return context_agree(ctx, t->status);
}

static mopla_status write_checkpoint(gzFile file, const void *data)
{
    transfer *t = (transfer *)data;
    const mopla_lsqr *lsqr = t->lsqr;
    header_1 h = {.version = VERSION,
                  .rows = lsqr->rows.total,
                  .cols = lsqr->cols.total,
                  .A_signature = lsqr->A_signature,
                  .state = state_1_of(&lsqr->state)};
    memcpy(h.magic, magic, sizeof magic);
    t->crc = h.crc = crc_of(0, &h, offsetof(header_1, crc));
    gzfwrite(&h, sizeof h, 1, t->file = file);
    const state_2 added = state_2_of(&lsqr->state);
    t->crc = crc_of(t->crc, &added, sizeof added);
    gzfwrite(&added, sizeof added, 1, file);
    PASS(move_vectors(t));
    gzfwrite(&t->crc, sizeof t->crc, 1, file);
    return MOPLA_OK;
}

static mopla_status begin_transfer(transfer *t)
{
    mopla_context *ctx = t->lsqr->ctx;
    return context_agree(ctx, t->path ? HOST_NEW(ctx, CHUNK, &t->buffer) : INVALID(ctx, "the path is NULL"));
}

mopla_status mopla_lsqr_save(mopla_lsqr *lsqr, const char *path)
{
    if (!lsqr)
        return MOPLA_INVALID_INPUT;
    mopla_context *ctx = lsqr->ctx;
    mopla_status status;
    transfer t = {lsqr, path, .reads = false};
    TRY(begin_transfer(&t));
    if (!lsqr->has_state || !isfinite(lsqr->state.tau + lsqr->state.step))
        TRY(INVALID(ctx, "there is nothing to save: no solve has begun, or the last one failed"));
    if (isnan(lsqr->A_signature))
        TRY(sign_matrix(lsqr));
    if (context_rank(ctx) == 0)
        t.status = output_write(ctx, path, write_checkpoint, &t);
    TRY(t.has_moved ? t.status : move_vectors(&t));
done:
    host_release(ctx, t.buffer);
    return context_agree(ctx, status);
}

static mopla_status foreign(const transfer *t, const char *what)
{
    return INVALID(t->lsqr->ctx, "the checkpoint %s belongs to another problem: its %s differs", t->path,
                   what);
}

/* A file's scalars. One of version 1 has those of a solve without a preconditioner. */
typedef struct header {
    header_1 first;
    state_2 added;
} header;

/* The integers bound loops and choose formats, so a right checksum is not enough for them. */
static bool is_possible(const state_1 *s, const state_2 *added)
{
    const int64_t most = INT64_MAX / 2;
    const int64_t ranges[][3] = {{0, s->iteration, most},
                                 {0, s->checks, most},
                                 {0, s->stalls, s->checks},
                                 {0, s->checked_at, s->iteration},
                                 {-1, s->widened_at, s->iteration},
                                 {0, s->started, 1},
                                 {0, s->narrow, 1},
                                 {0, s->narrow_format, INT_MAX},
                                 {0, added->preconditioned, 1},
                                 {0, added->searching, 1},
                                 {added->searching - 1, added->solved_at, s->iteration}};
    for (size_t k = 0; k < sizeof ranges / sizeof *ranges; k++)
        if (ranges[k][1] < ranges[k][0] || ranges[k][1] > ranges[k][2])
            return false;
    return mopla_format_name((mopla_format)s->narrow_format);
}

static mopla_status read_header(transfer *t, header *whole)
{
    header_1 *h = &whole->first;
    mopla_context *ctx = t->lsqr->ctx;
    if (!(t->file = gzopen(t->path, "rbe")))
        return INVALID(ctx, "cannot open %s: %s", t->path, strerror(errno));
    const size_t bytes = gzfread(h, 1, sizeof *h, t->file);
    if (bytes < sizeof magic || memcmp(h->magic, magic, sizeof magic) != 0)
        return INVALID(ctx, "%s is not a Mopla checkpoint, or is damaged", t->path);
    if (bytes >= offsetof(header_1, rows) && (h->version < 1 || h->version > VERSION))
        return INVALID(ctx,
                       "the checkpoint %s is damaged, or from a later Mopla: it has version %" PRId64
                       ", and this one reads up to version %d",
                       t->path, h->version, VERSION);
    if (bytes < sizeof *h)
        return damaged(t, "it is cut short");
    if (h->crc != crc_of(0, h, offsetof(header_1, crc)))
        return damaged(t, "its checksum is wrong");
    t->crc = h->crc;
    whole->added = state_2_of(&t->lsqr->state);
    if (h->version > 1) {
        if (gzfread(&whole->added, sizeof whole->added, 1, t->file) != 1)
            return damaged(t, "it is cut short");
        t->crc = crc_of(t->crc, &whole->added, sizeof whole->added);
    }
    if (!is_possible(&h->state, &whole->added))
        return damaged(t, "no solve can be in its state");
    if (h->rows != t->lsqr->rows.total || h->cols != t->lsqr->cols.total)
        return INVALID(ctx, "the checkpoint %s belongs to another problem, of %" PRId64 " x %" PRId64,
                       t->path, h->rows, h->cols);
    return MOPLA_OK;
}

static mopla_status read_end(const transfer *t)
{
    uint64_t stored;
    if (gzfread(&stored, 1, sizeof stored, t->file) < sizeof stored)
        return damaged(t, "it is cut short");
    return stored != t->crc        ? damaged(t, "its checksum is wrong")
           : gzgetc(t->file) != -1 ? damaged(t, "it is too long")
                                   : MOPLA_OK;
}

static bool agree(double a, double b, double size)
{
    return fabs(a - b) <= signature_tolerance * size;
}

/* On other threads, ranks or layouts the preconditioner may be another, whose recurrence starts again. */
static mopla_status check_preconditioner(mopla_lsqr *lsqr)
{
    mopla_context *ctx = lsqr->ctx;
    double *change = lsqr->v.Atu, size, distance;
    PASS(operator_apply(lsqr->pre.M, READ_EXACT, lsqr->v.q, change, NULL));
    vector_axpby(ctx, lsqr->n, -1, lsqr->v.p, 1, change);
    PASS(vector_norm(ctx, lsqr->counted, lsqr->v.p, &size));
    PASS(vector_norm(ctx, lsqr->counted, change, &distance));
    lsqr->state.started = lsqr->state.started && agree(distance, 0, size);
    return MOPLA_OK;
}

static mopla_status read_checkpoint(transfer *t, const double *b)
{
    mopla_lsqr *lsqr = t->lsqr;
    mopla_context *ctx = lsqr->ctx;
    union {
        int64_t words[sizeof(header) / sizeof(int64_t)];
        header whole;
    } found = {{0}};
    lsqr_reset(lsqr);
    PASS(context_agree(ctx, context_rank(ctx) == 0 ? read_header(t, &found.whole) : MOPLA_OK));
    ctx->communicator->allreduce(ctx, REDUCE_OR, found.words, sizeof found.words / sizeof *found.words);
    const header_1 h = found.whole.first;
    PASS(lsqr_measure_rhs(lsqr, b));
    PASS(lsqr_measure_columns(lsqr));
    take_state_2(&found.whole.added, &lsqr->state);
    PASS(lsqr_prepare_preconditioner(lsqr, lsqr->state.preconditioned));
    if (lsqr->state.preconditioned && !lsqr->pre.M)
        return INVALID(ctx, "the checkpoint %s is damaged, or needs a preconditioner", t->path);
    PASS(move_vectors(t));
    PASS(context_agree(ctx, t->file ? read_end(t) : MOPLA_OK));
    double largest, least;
    PASS(vector_range(ctx, lsqr->n, lsqr->v.norms, &largest, &least));
    lsqr->state.scaled = !lsqr_keeps_units(h.state.scale) || lsqr->state.preconditioned || largest != least;
    PASS(sign_matrix(lsqr));
    const lsqr_state asked = lsqr->state;
    if (!agree(lsqr->A_signature, h.A_signature, h.state.matrix_norm))
        return foreign(t, lsqr->roots ? "matrix or weighting" : "matrix");
    if (!agree(asked.b_signature, h.state.b_signature, asked.b_norm * asked.unit))
        return foreign(t, "right-hand side");
    /* Automatic scaling solves the same problem as none. */
    const bool alike = asked.scale == h.state.scale ||
                       (asked.scale == MOPLA_SCALING_AUTO && h.state.scale == MOPLA_SCALING_NONE);
    if (asked.damp != h.state.damp || !alike)
        return foreign(t, asked.damp != h.state.damp ? "damping" : "scaling");
    take_state_1(&h.state, &lsqr->state);
    if (h.state.narrow && (!asked.narrow || asked.narrow_format != h.state.narrow_format)) {
        /* u is for another rounded matrix. */
        lsqr->state.narrow = asked.narrow;
        lsqr->state.narrow_format = asked.narrow_format;
        lsqr->state.started = false;
    }
    return lsqr->state.preconditioned ? check_preconditioner(lsqr) : MOPLA_OK;
}

static mopla_status begin_from_file(lsqr_run *run, const void *path)
{
    mopla_status status;
    transfer t = {run->lsqr, path, .reads = true};
    TRY(begin_transfer(&t));
    TRY(read_checkpoint(&t, run->b));
    run->resumed_at = run->lsqr->state.iteration;
done:
    host_release(run->lsqr->ctx, t.buffer);
    if (t.file)
        gzclose(t.file);
    return status;
}

mopla_status mopla_lsqr_resume(mopla_lsqr *lsqr, const char *path, const double *b, double *x,
                               mopla_lsqr_report *report)
{
    return lsqr_solve_from(lsqr, begin_from_file, path, b, x, report);
}
