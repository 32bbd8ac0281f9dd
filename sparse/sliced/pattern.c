#include "sparse/sliced/pattern.h"

#include "core/memory.h"
#include "sparse/sliced/kernels.h"

enum { MOST_BUILDERS = 8192 };

/* Give the job its arrays at `memory`, which may be NULL, and return their bytes. */
static int64_t place_workspace(layout_job *job, char *memory)
{
    const int64_t start = job->rows.rows * (int64_t)sizeof(slice),
                  builders = start + (job->panels + 1) * (int64_t)sizeof(panel_size),
                  flags = builders + job->builder_count * (int64_t)sizeof(panel_builder);
    if (memory) {
        job->drafts = (slice *)memory;
        job->start = (panel_size *)(memory + start);
        job->builders = (panel_builder *)(memory + builders);
        job->same_pattern = (uint8_t *)(memory + flags);
    }
    return flags + job->rows.rows;
}

static layout_job job_for(const csr_view *rows, bool with_builders)
{
    const int64_t panels = divide_up(rows->rows, PANEL_ROWS);
    return (layout_job){*rows, panels, .builder_count = with_builders ? min64(panels, MOST_BUILDERS) : 0};
}

int64_t pattern_workspace_bytes(const csr_view *rows)
{
    layout_job job = job_for(rows, true);
    return place_workspace(&job, NULL);
}

/* Turn the panels' sizes into their running sum, and give the pattern its totals. */
static mopla_status sum_sizes(mopla_context *ctx, const memory_kernels *memory, const layout_job *job,
                              sliced *pattern)
{
    mopla_status status;
    panel_size *start = NULL, total = {0};
    TRY(HOST_NEW(ctx, job->panels + 1, &start));
    TRY(memory->download(ctx, job->start + 1, start + 1, (size_t)job->panels * sizeof *start));
    start[0] = total;
    for (int64_t panel = 1; panel <= job->panels; panel++) {
        total.slices += start[panel].slices;
        total.index_units += start[panel].index_units;
        total.value_units += start[panel].value_units;
        total.bandwidth = max64(total.bandwidth, start[panel].bandwidth);
        start[panel] = total;
    }
    if (max64(total.index_units, total.value_units) > UINT32_MAX)
        TRY(INVALID(ctx, "the matrix has too many entries for one piece: build it by blocks of rows"));
    pattern->bandwidth = total.bandwidth;
    pattern->slice_count = total.slices;
    pattern->index_bytes = total.index_units * INDEX_UNIT;
    pattern->value_count = total.value_units * LANES;
    TRY(memory->upload(ctx, start, job->start, (size_t)(job->panels + 1) * sizeof *start));
done:
    host_release(ctx, start);
    return status;
}

mopla_status pattern_create(mopla_context *ctx, const backend *table, const csr_view *rows,
                            uint8_t *same_pattern, sliced *pattern)
{
    mopla_status status;
    const memory_kernels *memory = table->memory;
    layout_job job = job_for(rows, table->separate_memory);
    *pattern = (sliced){.first_row = rows->first_row, .rows = rows->rows};
    char *workspace = memory->allocate(ctx, (size_t)place_workspace(&job, NULL));
    if (!workspace)
        return MOPLA_OUT_OF_MEMORY;
    place_workspace(&job, workspace);
    table->sliced->lay_out(ctx, &job);
    TRY(sum_sizes(ctx, memory, &job, pattern));
    if (same_pattern)
        TRY(memory->download(ctx, job.same_pattern, same_pattern, (size_t)rows->rows));
    if (!(job.slices = pattern->slices =
              memory->allocate(ctx, (size_t)max64(pattern->slice_count, 1) * sizeof(slice))) ||
        !(job.indices = pattern->indices = memory->allocate(ctx, (size_t)max64(pattern->index_bytes, 1))))
        TRY(MOPLA_OUT_OF_MEMORY);
    table->sliced->lay_out(ctx, &job);
done:
    memory->release(ctx, workspace);
    return status == MOPLA_OK ? memory->wait(ctx) : status;
}

mopla_status pattern_move_to_device(mopla_context *ctx, sliced *host, sliced *device)
{
    *device = *host;
    device->indices = NULL;
    host->slices = NULL;
    PASS(MOVE_TO_DEVICE(ctx, device->slice_count, &device->slices));
    device->indices = host->indices;
    host->indices = NULL;
    return MOVE_TO_DEVICE(ctx, device->index_bytes, &device->indices);
}
