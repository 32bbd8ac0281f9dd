/* Classical Gram-Schmidt against a rounded basis. Its columns are orthogonal only to their roundoff, and the
 * plain method would multiply that error at each step. So the pass that finds V' w also finds the new row of
 * V' V, for no more bytes, and h solves V' V h = V' w. A second pass is needed only when most of w cancels.
 */
#include "solvers/krylov/basis.h"

#include "accessor/view.h"
#include "core/memory.h"
#include "dense/vector.h"
#include "solvers/krylov/kernels.h"

/* Of w's square. Pythagoras gives a remainder of this size to ten digits. */
static const double least_remainder = 1e-6;

static packed_columns columns_of(int64_t n, mopla_format format)
{
    /* No entry of a unit vector passes 1, and fp16 needs all its range for the small ones. */
    const mopla_view values = view_packed(format, n, format == MOPLA_FP16 ? 0x1p-15 : 1);
    return (packed_columns){values, n, values.plane_stride, 0};
}

int64_t basis_bytes(int64_t n, basis_shape shape)
{
    const packed_columns column = columns_of(n, shape.format);
    return view_bytes(&column.values) * shape.length * (shape.flexible ? 2 : 1);
}

mopla_status basis_create(mopla_context *ctx, int64_t n, basis_shape shape, krylov_basis *basis)
{
    const packed_columns columns = columns_of(n, shape.format);
    const int64_t sums = projection_sums(shape.length), triangle = triangle_start(shape.length);
    char *data;
    *basis = (krylov_basis){.ctx = ctx, .shape = shape, .V = columns, .Z = columns};
    PASS(DEVICE_NEW(ctx, basis_bytes(n, shape), &data));
    basis->V.values.data = data;
    basis->Z.values.data = shape.flexible ? data + basis_bytes(n, shape) / 2 : NULL;
    PASS(DEVICE_NEW(ctx, sums + shape.length + sums * projection_pieces(n), &basis->sums));
    basis->weights = basis->sums + sums;
    basis->partials = basis->weights + shape.length;
    PASS(HOST_NEW(ctx, sums + 2 * triangle + BASIS_LISTS * (shape.length + 1), &basis->fetched));
    basis->gram = basis->fetched + sums;
    basis->scratch = basis->gram + triangle;
    return MOPLA_OK;
}

void basis_release(krylov_basis *basis)
{
    device_release(basis->ctx, basis->V.values.data);
    device_release(basis->ctx, basis->sums);
    host_release(basis->ctx, basis->fetched);
    *basis = (krylov_basis){0};
}

mopla_status basis_combine(const krylov_basis *basis, packed_columns *columns, const double *weights,
                           column_mix c)
{
    mopla_context *ctx = basis->ctx;
    packed_columns taken = *columns;
    if (weights) {
        PASS(context_agree_on_gpu(ctx, ctx->backend->memory->upload(ctx, weights, basis->weights,
                                                                    (size_t)taken.count * sizeof *weights)));
    } else {
        taken.values.data = (char *)taken.values.data + taken.count * view_bytes(&taken.values);
        taken.count = 0;
    }
    c.weights = basis->weights;
    ctx->backend->krylov->combine(ctx, &taken, &c);
    columns->count += c.append;
    return MOPLA_OK;
}

static mopla_status project(const krylov_basis *basis, const double *w, const double *v)
{
    mopla_context *ctx = basis->ctx;
    const int sums = projection_sums(basis->V.count);
    ctx->backend->krylov->project(ctx, &basis->V, &(projection){w, v, basis->sums, basis->partials});
    ctx->communicator->sum(ctx, basis->sums, sums);
    return context_fetch(ctx, basis->sums, basis->fetched, (size_t)sums * sizeof(double));
}

/* Solve L y = (every second of `sums`), and return y . y. */
static double substitute_forward(const double *L, int count, const double *sums, double *y)
{
    double squares = 0;
    for (int i = 0; i < count; i++, sums += 2) {
        const double *row = L + triangle_start(i);
        double rest = *sums;
        for (int k = 0; k < i; k++)
            rest -= row[k] * y[k];
        y[i] = rest / row[i];
        squares += y[i] * y[i];
    }
    return squares;
}

/* From a projection: minus the weights of w's part in the span, in place of the sums, and the square of the
 * rest. */
static double split(const krylov_basis *basis)
{
    const int count = basis->V.count, last = count - 1;
    double *L = basis->gram, *new_row = L + triangle_start(last), *y = basis->fetched;
    new_row[last] = sqrt(y[2 * last + 1] - substitute_forward(L, last, y + 1, new_row));
    const double remainder = y[2 * count] - substitute_forward(L, count, y, y);
    for (int i = last; i >= 0; i--) {
        const double *row = L + triangle_start(i);
        y[i] /= -row[i];
        for (int k = 0; k < i; k++)
            y[k] += row[k] * y[i];
    }
    return remainder;
}

/* Project w, which is first divided by a power of two, *unit, if its square is out of range. */
static mopla_status project_in_range(const krylov_basis *basis, double *w, const double *v, double *unit)
{
    PASS(project(basis, w, v));
    const double squares = basis->fetched[2 * basis->V.count];
    if (!(squares < 0x1p-800 || squares > 0x1p800))
        return MOPLA_OK;
    const double factor = squares < 1 ? 0x1p600 : 0x1p-600;
    vector_axpby(basis->ctx, basis->V.rows, factor, w, 0, w);
    *unit /= factor;
    return project(basis, w, v);
}

mopla_status basis_extend(krylov_basis *basis, double *w, double *v, double *h)
{
    const int count = basis->V.count;
    double *weights = basis->fetched, unit = 1;
    memset(h, 0, (size_t)(count + 1) * sizeof *h);
    for (int pass = 0; pass < 2; pass++) {
        if (pass > 0)
            PASS(basis_combine(basis, &basis->V, weights, (column_mix){.keep = 1, .w = w, .u = w}));
        PASS(project_in_range(basis, w, v, &unit));
        const double squares = basis->fetched[2 * count], remainder = split(basis);
        if (!isfinite(remainder)) {
            h[count] = NAN;
            break;
        }
        for (int i = 0; i < count; i++)
            h[i] -= weights[i] * unit;
        if (remainder > least_remainder * squares) {
            const double length = sqrt(remainder);
            h[count] = length * unit;
            if (count == basis->shape.length)
                break;
            for (int i = 0; i < count; i++)
                weights[i] /= length;
            return basis_combine(basis, &basis->V, weights, (column_mix){1 / length, w, NULL, v, true});
        }
    }
    return MOPLA_OK;
}
