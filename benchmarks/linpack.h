/* A random dense system in the context's memory, and Mopla's time to solve it. */
#ifndef MOPLA_BENCHMARKS_LINPACK_H
#define MOPLA_BENCHMARKS_LINPACK_H

#include "benchmarks/common.h"

struct dense_system {
    int64_t n;
    vector A, b, x;

    explicit dense_system(int64_t order) : n(order), A(random_vector(n * n)), b(random_vector(n)), x(zeros(n))
    {
        const std::vector<double> ones(n, 1);
        require(
            mopla_vector_upload(context(), n, ones.data(), b.get())); /* or it would be A's first column */
    }

    /* With equilibrating and copying A, and with refinement. */
    void solve(const mopla_lu_options &options, mopla_refine_report *report) const
    {
        require(mopla_lu_solve(context(), n, A.get(), n, &options, 1, b.get(), n, x.get(), n, report));
    }

    double time_mopla(const mopla_lu_options &options, mopla_refine_report *report) const
    {
        return seconds([&] { solve(options, report); });
    }
};

inline mopla_lu_options lu_options(mopla_arithmetic arithmetic, mopla_format storage = MOPLA_AUTO)
{
    mopla_lu_options options = MOPLA_LU_OPTIONS_INIT;
    options.arithmetic = arithmetic;
    options.storage = storage;
    return options;
}

#endif
