/* The fused product on slices, tiles and CSR, with a thread to a row or to a slice's lane. Each reads its
 * entries twice, the second time from the cache, and neighbours with one column merge their terms before an
 * atomic addition. */
#include "cuda/sparse/fused.cuh"

/* One member of one lane. A zero counts as absent, so that padding carries no NaN. */
template <mopla_format format, int planes>
DEVICE_INLINE void fused_lane(const sliced &pattern, const mopla_view &values, const fused_product &s,
                              const slice *in_memory, int member, double &squares)
{
    const int lane = (int)threadIdx.x % LANES, row = in_memory->panel_row + in_memory->row[lane] + member;
    const slice here = *in_memory;
    const char *indices = slice_indices(&pattern, &here);
    const int64_t first = ((int64_t)here.value_start + member) * LANES + lane, stride = here.group * LANES;
    const int read_planes = planes ? planes : values.planes;
    double sum = 0;
#pragma unroll 4
    for (int step = 0; step < (s.x ? here.width : 0); step++) {
        const double value = load(format, read_planes, values, first + step * stride),
                     x = s.x[slice_column(&here, indices, step, lane)];
        sum = value != 0 ? fma(value, x, sum) : sum;
    }
    if (here.folded)
        sum = team_sum(sum, LANES);
    double u = lane < here.lanes ? fused_row(&s, sum, row, &squares) : 0;
    if (here.folded) /* only the first lane has one */
        u = team_sum(u, LANES);
#pragma unroll 1
    for (int step = 0; step < (s.Atu ? here.width : 0); step++) {
        const double value = load(format, read_planes, values, first + step * stride);
        double terms[] = {fused_term(&s, value, u)};
        add_merged<LANES>(column_sink{s.Atu, 0, 0},
                          value != 0 ? (int)slice_column(&here, indices, step, lane) : -1, terms);
    }
}

template <mopla_format format, int planes>
static __global__ void __launch_bounds__(BLOCK, planes ? 4 : 2)
    mopla_slices_kernel(sliced pattern, mopla_view values, fused_product s, grid_reduction<double> total)
{
    double squares = 0;
    FOR_GRID (i, pattern.slice_count, LANES)
#pragma unroll 1
        for (int member = 0; member < pattern.slices[i].group; member++)
            fused_lane<format, planes>(pattern, values, s, pattern.slices + i, member, squares);
    reduce_grid(squares, total);
}

static __global__ void mopla_fused_tiles_kernel(tiled pattern, mopla_view values, fused_product s,
                                                grid_reduction<double> total)
{
    const int lane = (int)threadIdx.x % LANES;
    double squares = 0;
    FOR_GRID (i, pattern.slice_count, LANES) {
        const tile_slice here = pattern.slices[i];
        const int first = here.folded ? lane : 0, stride = here.folded ? LANES : 1;
        for (int member = 0; member < (int)here.group && (lane < (int)here.lanes || here.folded); member++) {
            const tiled_row r =
                tiled_row_at(&pattern, tile_with_slice(&pattern, i), &here, lane - first, member);
            double sum =
                s.x ? tiled_row_sum(values.format, values.planes, &pattern, &values, &r, s.x, first, stride)
                    : 0;
            sum = here.folded ? team_sum(sum, LANES) : sum;
            double u = first == 0 ? fused_row(&s, sum, r.row, &squares) : 0;
            u = here.folded ? team_sum(u, LANES) : u;
#pragma unroll 1
            for (int64_t k = first; k < r.length && s.Atu; k += stride) {
                const double value = tiled_row_value(values.format, values.planes, &values, &r, k);
                if (value != 0)
                    atomicAdd(s.Atu + tiled_row_column(&pattern, &r, k), fused_term(&s, value, u));
            }
        }
    }
    reduce_grid(squares, total);
}

static __global__ void mopla_csr_kernel(csr_view A, fused_product s, grid_reduction<double> total)
{
    double squares = 0;
    FOR_GRID (team, (A.rows + LANES - 1) / LANES, LANES) {
        const int64_t row = team * LANES + threadIdx.x % LANES;
        const bool exists = row < A.rows;
        const double u = exists ? fused_row(&s, s.x ? csr_row_sum(&A, row, s.x) : 0, row, &squares) : 0;
        const int64_t end = exists ? csr_start(&A, row + 1) : 0;
        for (int64_t e = exists ? csr_start(&A, row) : 0; s.Atu && __any_sync(team_mask(LANES), e < end);
             e++) {
            double terms[] = {e < end ? fused_term(&s, A.value[e], u) : 0};
            add_merged<LANES>(column_sink{s.Atu, 0, 0}, e < end ? (int)csr_column(&A, e) : -1, terms);
        }
    }
    reduce_grid(squares, total);
}

void cuda_fused_product(mopla_context *ctx, const stored_rows *A, read_precision width,
                        const fused_product *s)
{
    bool has_sum = cuda_fused_runs(ctx, A, width, s);
    for (const matrix_part *part = A->parts; part < A->parts + A->part_count; part++) {
        const grid_reduction<double> squares = reduce_into<double>(ctx, s->squares, has_sum);
        if (part->layout == LAYOUT_SLICED) {
            void (*kernel)(sliced, mopla_view, fused_product, grid_reduction<double>);
            DISPATCH_COMMON(part_values(part, width), CHOOSE_KERNEL, kernel, mopla_slices_kernel);
            launch(ctx, kernel, blocks_for(ctx, part->pattern.slice_count * LANES), BLOCK, part->pattern,
                   *part_values(part, width), *s, squares);
        } else if (part->layout == LAYOUT_TILED) {
            launch(ctx, mopla_fused_tiles_kernel, blocks_for(ctx, part->tiles.slice_count * LANES), BLOCK,
                   part->tiles, *part_values(part, width), *s, squares);
        } else if (part->layout == LAYOUT_CSR) {
            launch(ctx, mopla_csr_kernel, blocks_for(ctx, part->csr.rows), BLOCK, part->csr, *s, squares);
        }
        has_sum = true;
    }
}
