/* The kernel files are compiled once for each instruction set, with ISA set to its name. */
#ifndef MOPLA_CPU_KERNELS_H
#define MOPLA_CPU_KERNELS_H

#include "accessor/kernels.h"
#include "accessor/simd/simd.h"
#include "core/operator/fused_product.h"
#include "core/parallel.h"
#include "dense/kernels.h"
#include "dense/tile/kernels.h"
#include "solvers/geostat/model/kernels.h"
#include "solvers/kernels.h"
#include "solvers/krylov/kernels.h"
#include "solvers/lsqr/band/kernels.h"
#include "solvers/lsqr/kernels.h"
#include "solvers/pagerank/kernels.h"
#include "solvers/precond/amg/kernels.h"
#include "solvers/precond/block_jacobi/kernels.h"
#include "solvers/precond/ilu/kernels.h"
#include "solvers/precond/smoother/kernels.h"
#include "sparse/block/kernels.h"
#include "sparse/csr/kernels.h"
#include "sparse/graph/kernels.h"
#include "sparse/matrix/kernels.h"
#include "sparse/sliced/kernels.h"
#include "sparse/tiled/kernels.h"

#define PASTE(name, isa) name##_##isa
#define WITH_SUFFIX(name, isa) PASTE(name, isa)
#define ISA_NAME(name) WITH_SUFFIX(name, ISA)

enum { VECTOR_GRAIN = 2048, VECTOR_AHEAD = 1024 /* bytes */ };

/* Declare `function` with the type of an entry of the back-end table. */
#define ENTRY(part, entry, function) __typeof__(*((part##_kernels *)NULL)->entry) ISA_NAME(function)

ENTRY(arrays, value_stats, cpu_value_stats);
ENTRY(arrays, pack, cpu_pack);
ENTRY(arrays, unpack, cpu_unpack);
ENTRY(dense, gemv, cpu_gemv);
ENTRY(sliced, multiply, cpu_multiply);
ENTRY(sliced, extract_blocks, cpu_extract_blocks);
ENTRY(sliced, lay_out, cpu_lay_out);
ENTRY(sliced, pack, cpu_csr_pack);
ENTRY(sliced, multiply_columns, cpu_multiply_columns);
ENTRY(tiled, multiply, cpu_tiled_multiply);
ENTRY(tiled, multiply_columns, cpu_tiled_multiply_columns);
ENTRY(tiled, extract_blocks, cpu_tiled_extract_blocks);
ENTRY(tiled, pack, cpu_tiled_pack);
ENTRY(block, multiply, cpu_block_multiply);
ENTRY(multigrid, scale_nodes, cpu_scale_nodes);
ENTRY(ilu, substitute, cpu_substitute);
ENTRY(rows, pass_rows, cpu_pass_rows);
ENTRY(graph, pull, cpu_pull);
ENTRY(weights, pass_weights, cpu_pass_weights);
ENTRY(jacobi, invert_blocks, cpu_invert_blocks);
ENTRY(jacobi, pack_blocks, cpu_pack_blocks);
ENTRY(jacobi, blocks_cg_update_residual, cpu_blocks_cg_update_residual);
ENTRY(jacobi, blocks_apply, cpu_blocks_apply);
ENTRY(smoother, relax, cpu_relax);
ENTRY(smoother, widen_slices, cpu_widen_slices);
ENTRY(smoother, relax_from_product, cpu_relax_from_product);
ENTRY(krylov, project, cpu_project);
ENTRY(krylov, combine, cpu_combine);
ENTRY(band, walk_rows, cpu_walk_rows);
ENTRY(band, solve, cpu_band_solve);
ENTRY(lsqr, pass_columns, cpu_pass_columns);
ENTRY(lsqr, multiply_normal, cpu_multiply_normal);
ENTRY(pagerank, pass_nodes, cpu_pass_nodes);
ENTRY(pagerank, pass_group, cpu_pass_group);
ENTRY(geostat, covariance, cpu_covariance);
ENTRY(geostat, pass_sites, cpu_pass_sites);
ENTRY(tile, convert, cpu_convert);
ENTRY(tile, arrange, cpu_arrange);
ENTRY(tile, gemm, cpu_gemm);
ENTRY(tile, syrk, cpu_syrk);
ENTRY(tile, trsm, cpu_trsm);
ENTRY(tile, bound_rows, cpu_bound_rows);
ENTRY(tile, bound_columns, cpu_bound_columns);
ENTRY(tile, scale, cpu_scale_tile);
ENTRY(tile, move_rows, cpu_move_rows);
ENTRY(tile, randomise, cpu_randomise_tile);

/* The tables that are defined beside their kernels, and the whole back-end table. */
extern const memory_kernels cpu_memory;
extern const vector_kernels ISA_NAME(cpu_vector);
extern const csr_kernels ISA_NAME(cpu_csr);
extern const fused_kernels ISA_NAME(cpu_fused);
extern const tile_kernels ISA_NAME(cpu_tiles);
extern const backend ISA_NAME(cpu_backend);

/* position + bytes, which may be outside its array, where pointer arithmetic would be undefined. */
MOPLA_INLINE void *bytes_on(const void *position, int64_t bytes)
{
    return (void *)((uintptr_t)position + (uintptr_t)bytes); // NOLINT(performance-no-int-to-ptr)
}

/* Prefetch some rows of a later column of T. Short runs far apart are what the hardware does not foresee. */
MOPLA_INLINE void prefetch_later_column(const tile *T, int col, int first, int count)
{
    const int64_t bytes = mopla_codec_bytes(T->format);
    for (int64_t byte = 0; col + 2 < T->cols && count <= 1024 && byte < count * bytes; byte += 64)
        __builtin_prefetch((const char *)T->data + (first + (col + 2) * T->leading) * bytes + byte);
}

/* sum v[i] w[i - first] over [first, end). Two accumulators hide the FMA latency. */
MOPLA_INLINE double dot_span(mopla_format format, int planes, const mopla_view *v, int64_t first, int64_t end,
                             const double *w)
{
    vec even = vec_splat(0), odd = even;
    int64_t i = first;
    for (; i + 2 * LANES <= end; i += 2 * LANES, w += 2 * LANES) {
        even = vec_fma(vec_read(format, planes, v, i), vec_load(w), even);
        odd = vec_fma(vec_read(format, planes, v, i + LANES), vec_load(w + LANES), odd);
    }
    double sum = vec_sum(vec_add(even, odd));
    for (; i < end; i++)
        sum += mopla_load(format, planes, v, i) * *w++;
    return sum;
}

/* sum (scale x[i])^2 over [0, n). */
MOPLA_INLINE double squares_span(double scale, const double *x, int64_t n)
{
    vec squares = vec_splat(0);
    int64_t i = 0;
    for (; i + LANES <= n; i += LANES) {
        const vec scaled = vec_mul(vec_splat(scale), vec_load(x + i));
        squares = vec_fma(scaled, scaled, squares);
    }
    double sum = vec_sum(squares);
    for (; i < n; i++)
        sum += (scale * x[i]) * (scale * x[i]);
    return sum;
}

/* x += alpha p, then p = z + beta p, over [first, end). Reads 24 bytes a row and writes 16. */
MOPLA_INLINE void update_direction_entries(double alpha, double beta, const double *z, double *p, double *x,
                                           int64_t first, int64_t end)
{
    int64_t i = first;
    for (; i + LANES <= end; i += LANES) {
        const vec old = vec_load(p + i);
        __builtin_prefetch(bytes_on(z + i, VECTOR_AHEAD));
        __builtin_prefetch(bytes_on(p + i, VECTOR_AHEAD));
        __builtin_prefetch(bytes_on(x + i, VECTOR_AHEAD));
        if (alpha != 0)
            vec_store(x + i, vec_fma(vec_splat(alpha), old, vec_load(x + i)));
        vec_store(p + i, beta != 0 ? vec_fma(vec_splat(beta), old, vec_load(z + i)) : vec_load(z + i));
    }
    for (; i < end; i++) {
        x[i] += alpha != 0 ? alpha * p[i] : 0;
        p[i] = z[i] + (beta != 0 ? beta * p[i] : 0);
    }
}

/* y[i - first] = alpha v[i] + beta y[i - first] over [first, end). With beta = 0, y is not read. */
MOPLA_INLINE void axpby_span(mopla_format format, int planes, double alpha, const mopla_view *v,
                             int64_t first, int64_t end, double beta, double *y)
{
    int64_t i = first;
    for (; i + LANES <= end; i += LANES, y += LANES) {
        const vec kept = beta == 0 ? vec_splat(0) : vec_mul(vec_splat(beta), vec_load(y));
        vec_store(y, vec_fma(vec_splat(alpha), vec_read(format, planes, v, i), kept));
    }
    for (; i < end; i++, y++)
        *y = alpha * mopla_load(format_for(format, v), planes, v, i) + (beta == 0 ? 0 : beta * *y);
}

/* Whether to prefetch what is read once with the hint that says so, which has paid only on AMD's cores.
 * Intel's server cores put such a line in L1 alone, where gathers evict it before its use, and then fetch it
 * again: that halves a product's speed. */
MOPLA_INLINE bool can_spare_cache(void)
{
#ifdef __x86_64__
    return __builtin_cpu_is("amd");
#else
    return false;
#endif
}

MOPLA_INLINE void prefetch_line(bool once, const void *line)
{
    if (once)
        __builtin_prefetch(line, 0, 0);
    else
        __builtin_prefetch(line, 0, 3);
}

#endif
