/* gaia:STARS as a caller would have it, and Mopla's solve of it. */
#include "benchmarks/gaia.h"

gaia_problem gaia_of(const std::string &name)
{
    gaia_problem g = {problem(name), 0, 0, {}, {}};
    const auto *column = static_cast<const int32_t *>(g.csr.column);
    g.observations = g.csr.rows - gaia_constraints;
    g.stride = column[9] - column[5];
    for (int64_t row = 0; row < g.observations; row++)
        for (const int entry : {0, 5, 17, 18, 19, 20, 21, 22, 23})
            g.indices.push_back(column[24 * row + entry]);
    g.b.resize(g.csr.rows);
    require(mopla_problem_rhs(context(), name.c_str(), 0, g.csr.rows, g.b.data()));
    return g;
}

static mopla_status create_runs(mopla_context *ctx, const gaia_problem &g,
                                const mopla_sparse_options &options, mopla_operator **A)
{
    const mopla_section sections[] = {mopla_section_runs(1, 5, 0), mopla_section_runs(3, 4, g.stride),
                                      mopla_section_listed(6), mopla_section_listed(1)};
    const int64_t *start = static_cast<const int64_t *>(g.csr.row_start) + g.observations;
    int64_t from_zero[gaia_constraints + 1];
    for (int k = 0; k <= gaia_constraints; k++)
        from_zero[k] = start[k] - start[0];
    mopla_csr last = g.csr;
    last.rows = gaia_constraints;
    last.row_start = from_zero;
    last.column = static_cast<const int32_t *>(g.csr.column) + start[0];
    last.value += start[0];
    mopla_run_builder *builder;
    const bool failed =
        mopla_run_builder_create(ctx, g.csr.rows, g.csr.cols, 4, sections, &options, &builder) ||
        mopla_run_builder_append(builder, g.observations, g.indices.data(), g.csr.value) ||
        mopla_run_builder_append_csr(builder, &last) || mopla_run_builder_finish(builder, A);
    mopla_run_builder_destroy(builder);
    return failed ? MOPLA_INVALID_INPUT : MOPLA_OK;
}

lsqr_timing time_lsqr(mopla_context *ctx, const gaia_problem &g, gaia_form form, mopla_format storage,
                      mopla_scaling scale)
{
    mopla_sparse_options matrix = MOPLA_SPARSE_OPTIONS_INIT;
    mopla_lsqr_options options = MOPLA_LSQR_OPTIONS_INIT;
    matrix.storage = storage;
    options.scale = scale;
    lsqr_timing t;
    t.x.resize(g.csr.cols);
    mopla_operator *A = nullptr;
    mopla_lsqr *lsqr = nullptr;
    double *b = nullptr, *x = nullptr;
    bool failed = mopla_vector_create(ctx, g.csr.rows, &b) || mopla_vector_create(ctx, g.csr.cols, &x) ||
                  mopla_vector_upload(ctx, g.csr.rows, g.b.data(), b);
    t.setup = seconds([&] {
        failed = failed ||
                 (form == AS_RUNS  ? create_runs(ctx, g, matrix, &A)
                  : form == AS_CSR ? mopla_sparse_create(ctx, &g.csr, &matrix, &A)
                                   : mopla_sparse_wrap(ctx, &g.csr, &A)) ||
                 mopla_lsqr_create(A, &options, &lsqr);
    });
    t.solve = seconds([&] { failed = failed || mopla_lsqr_solve(lsqr, b, x, &t.report); });
    failed = failed || mopla_operator_describe(A, &t.matrix) ||
             mopla_vector_download(ctx, g.csr.cols, x, t.x.data());
    mopla_lsqr_destroy(lsqr);
    mopla_operator_destroy(A);
    mopla_vector_destroy(ctx, b);
    mopla_vector_destroy(ctx, x);
    if (failed)
        throw std::runtime_error(mopla_context_message(ctx));
    return t;
}

double solve_bytes(const lsqr_timing &t)
{
    const mopla_lsqr_report &r = t.report;
    const int64_t narrow = r.matrix_formats == 1 << MOPLA_FP64 ? 0
                           : r.widened_at >= 0                 ? r.widened_at
                                                               : r.iterations;
    return static_cast<double>(
        narrow * t.matrix.iteration_bytes + (r.iterations - narrow + r.checks) * t.matrix.bytes +
        r.iterations * (16 * t.matrix.rows + 120 * t.matrix.cols) + r.checks * 8 * t.matrix.rows);
}
