/* LSQR's checkpoint: a header with its CRC-32, the vectors, and theirs. All is little-endian. */
#include <errno.h>
#include <inttypes.h>

#include "core/memory.h"
#include "dense/vector.h"
#include "io/output.h"
#include "solvers/lsqr/lsqr.h"

enum { VERSION = 1, CHUNK = 1 << 17 };
static const char magic[16] = "Mopla LSQR state";

/* Signatures are sums with random weights. They are compared as numbers, so that a solve can move to another
 * machine or layout. */
static const double signature_tolerance = 1e-11;

typedef struct header {
    char magic[sizeof magic];
    int64_t version, rows, cols;
    double A_signature;
    lsqr_state state;
    uint64_t crc;
} header;

_Static_assert(sizeof(header) == 456, "version 1 has this header");

/* The scaled matrix's, in memory of its own: a monitor may call this while the image is in use. */
static mopla_status sign_matrix(mopla_lsqr *lsqr)
{
    mopla_context *ctx = lsqr->ctx;
    const vector_kernels *kernels = ctx->backend->vector;
    mopla_status status;
    double *weights = NULL, *image = NULL;
    TRY(DEVICE_NEW(ctx, max64(lsqr->m, lsqr->n), &weights));
    TRY(DEVICE_NEW(ctx, lsqr->n, &image));
    kernels->randomise(ctx, lsqr->m, SIGNATURE_STREAM, NULL, weights);
    vector_zero(ctx, lsqr->n, image);
    TRY(operator_sweep(lsqr->A, WIDTH_EXACT, &(sweep){.keep = 1, .from = weights, .image = image}));
    const mopla_view view = view_of_doubles(weights);
    vector_copy(ctx, lsqr->n, lsqr->v.norms, weights);
    kernels->invert(ctx, lsqr->n, weights);
    kernels->diagonal_apply(ctx, lsqr->n, &view, image, image);
    kernels->randomise(ctx, lsqr->n, SIGNATURE_STREAM + 1, NULL, weights);
    TRY(vector_dot(ctx, lsqr->n, weights, image, &lsqr->A_signature));
done:
    device_release(ctx, weights);
    device_release(ctx, image);
    return status;
}

static uint64_t crc_of(uint64_t crc, const void *data, size_t bytes)
{
    return crc32_z((uLong)crc, data, bytes);
}

/* Moves the vectors between the solver and a file, through a buffer on the host. */
typedef struct transfer {
    mopla_lsqr *lsqr;
    const char *path;
    double *buffer;
} transfer;

static double *saved_vector(const mopla_lsqr *lsqr, int i, int64_t *length)
{
    *length = i < SAVED_COLUMN_VECTORS ? lsqr->n : lsqr->m;
    return i < SAVED_COLUMN_VECTORS ? lsqr->vectors[i] : lsqr->u;
}

static mopla_status write_checkpoint(gzFile file, const void *data)
{
    const transfer *t = data;
    const mopla_lsqr *lsqr = t->lsqr;
    header h = {.version = VERSION,
                .rows = lsqr->m,
                .cols = lsqr->n,
                .A_signature = lsqr->A_signature,
                .state = lsqr->state};
    memcpy(h.magic, magic, sizeof magic);
    h.crc = crc_of(0, &h, offsetof(header, crc));
    gzfwrite(&h, sizeof h, 1, file);
    uint64_t crc = h.crc;
    for (int i = 0; i <= SAVED_COLUMN_VECTORS; i++) {
        int64_t length;
        const double *vector = saved_vector(lsqr, i, &length);
        for (int64_t at = 0; at < length; at += CHUNK) {
            const size_t bytes = (size_t)min64(CHUNK, length - at) * sizeof *vector;
            PASS(lsqr->ctx->backend->memory->download(lsqr->ctx, vector + at, t->buffer, bytes));
            crc = crc_of(crc, t->buffer, bytes);
            gzfwrite(t->buffer, bytes, 1, file);
        }
    }
    gzfwrite(&crc, sizeof crc, 1, file);
    return MOPLA_OK;
}

mopla_status mopla_lsqr_save(mopla_lsqr *lsqr, const char *path)
{
    if (!lsqr)
        return MOPLA_INVALID_INPUT;
    mopla_context *ctx = lsqr->ctx;
    if (!path)
        return INVALID(ctx, "the path is NULL");
    if (!lsqr->has_state || !isfinite(lsqr->state.tau + lsqr->state.step))
        return INVALID(ctx, "there is nothing to save: no solve has begun, or the last one failed");
    if (isnan(lsqr->A_signature))
        PASS(sign_matrix(lsqr));
    transfer t = {lsqr, path, NULL};
    PASS(HOST_NEW(ctx, CHUNK, &t.buffer));
    const mopla_status status = output_write(ctx, path, write_checkpoint, &t);
    host_release(ctx, t.buffer);
    return status;
}

static mopla_status damaged(const transfer *t, const char *how)
{
    return INVALID(t->lsqr->ctx, "the checkpoint %s is damaged: %s", t->path, how);
}

static mopla_status foreign(const transfer *t, const char *what)
{
    return INVALID(t->lsqr->ctx, "the checkpoint %s belongs to another problem: its %s differs", t->path,
                   what);
}

static mopla_status read_header(const transfer *t, gzFile file, header *h)
{
    mopla_context *ctx = t->lsqr->ctx;
    const size_t bytes = gzfread(h, 1, sizeof *h, file);
    if (bytes < sizeof magic || memcmp(h->magic, magic, sizeof magic) != 0)
        return INVALID(ctx, "%s is not a Mopla checkpoint, or is damaged", t->path);
    if (bytes >= offsetof(header, rows) && h->version != VERSION)
        return INVALID(ctx,
                       "the checkpoint %s is damaged, or from a later Mopla: it has version %" PRId64
                       ", and this one reads version %d",
                       t->path, h->version, VERSION);
    if (bytes < sizeof *h)
        return damaged(t, "it is cut short");
    if (h->crc != crc_of(0, h, offsetof(header, crc)))
        return damaged(t, "its checksum is wrong");
    if (h->rows != t->lsqr->m || h->cols != t->lsqr->n)
        return INVALID(ctx, "the checkpoint %s belongs to another problem, of %" PRId64 " x %" PRId64,
                       t->path, h->rows, h->cols);
    return MOPLA_OK;
}

static mopla_status read_vectors(const transfer *t, gzFile file, uint64_t crc)
{
    const mopla_lsqr *lsqr = t->lsqr;
    for (int i = 0; i <= SAVED_COLUMN_VECTORS; i++) {
        int64_t length;
        double *vector = saved_vector(lsqr, i, &length);
        for (int64_t at = 0; at < length; at += CHUNK) {
            const size_t bytes = (size_t)min64(CHUNK, length - at) * sizeof *vector;
            if (gzfread(t->buffer, 1, bytes, file) < bytes)
                return damaged(t, "it is cut short");
            crc = crc_of(crc, t->buffer, bytes);
            PASS(lsqr->ctx->backend->memory->upload(lsqr->ctx, t->buffer, vector + at, bytes));
        }
    }
    uint64_t stored;
    if (gzfread(&stored, 1, sizeof stored, file) < sizeof stored)
        return damaged(t, "it is cut short");
    return stored != crc        ? damaged(t, "its checksum is wrong")
           : gzgetc(file) != -1 ? damaged(t, "it is too long")
                                : MOPLA_OK;
}

static bool agree(double a, double b, double size)
{
    return fabs(a - b) <= signature_tolerance * size;
}

static mopla_status read_checkpoint(const transfer *t, gzFile file, const double *b)
{
    mopla_lsqr *lsqr = t->lsqr;
    header h;
    PASS(read_header(t, file, &h));
    lsqr_reset(lsqr);
    PASS(lsqr_measure_rhs(lsqr, b));
    PASS(read_vectors(t, file, h.crc));
    PASS(sign_matrix(lsqr));
    const lsqr_state asked = lsqr->state;
    if (!agree(lsqr->A_signature, h.A_signature, h.state.matrix_norm))
        return foreign(t, "matrix");
    if (!agree(asked.b_signature, h.state.b_signature, asked.b_norm * asked.unit))
        return foreign(t, "right-hand side");
    if (asked.damp != h.state.damp || asked.scale != h.state.scale)
        return foreign(t, asked.damp != h.state.damp ? "damping" : "scaling");
    lsqr->state = h.state;
    if (h.state.narrow &&
        asked.narrow_format != h.state.narrow_format) { /* u is for another rounded matrix */
        lsqr->state.narrow = asked.narrow;
        lsqr->state.narrow_format = asked.narrow_format;
        lsqr->state.started = false;
    }
    return MOPLA_OK;
}

static mopla_status begin_from_file(lsqr_run *run, const void *path)
{
    mopla_context *ctx = run->lsqr->ctx;
    if (!path)
        return INVALID(ctx, "the path is NULL");
    mopla_status status;
    transfer t = {run->lsqr, path, NULL};
    gzFile file = gzopen(path, "rbe");
    if (!file)
        return INVALID(ctx, "cannot open %s: %s", t.path, strerror(errno));
    TRY(HOST_NEW(ctx, CHUNK, &t.buffer));
    TRY(read_checkpoint(&t, file, run->b));
    run->resumed_at = run->lsqr->state.iteration;
done:
    host_release(ctx, t.buffer);
    gzclose(file);
    return status;
}

mopla_status mopla_lsqr_resume(mopla_lsqr *lsqr, const char *path, const double *b, double *x,
                               mopla_lsqr_report *report)
{
    return lsqr_solve_from(lsqr, begin_from_file, path, b, x, report);
}
