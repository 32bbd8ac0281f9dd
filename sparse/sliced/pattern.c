#include "sparse/sliced/pattern.h"

#include "core/memory.h"
#include "core/parallel.h"

enum { PANEL_GRAIN = 4 };

typedef struct pattern_job {
    const row_block *block;
    uint8_t *same_pattern;
    slice *drafts;     /* PANEL_ROWS for each panel */
    panel_size *start; /* each panel's size, in start[panel + 1], and then their running sum */
    sliced *pattern;
} pattern_job;

static void lay_out_panels(const void *data, parallel_task *task)
{
    const pattern_job *job = data;
    for (int64_t panel = task->begin; panel < task->end; panel++)
        job->start[panel + 1] =
            panel_layout(job->block, panel, job->same_pattern, job->drafts + panel * PANEL_ROWS);
}

static void write_panels(const void *data, parallel_task *task)
{
    const pattern_job *job = data;
    for (int64_t panel = task->begin; panel < task->end; panel++) {
        const panel_size *start = &job->start[panel];
        int64_t written = start->index_units;
        for (int64_t i = 0; i < start[1].slices - start->slices; i++) {
            slice s = job->drafts[panel * PANEL_ROWS + i];
            s.value_start += (uint32_t)start->value_units;
            s.index_start += (uint32_t)start->index_units;
            job->pattern->slices[start->slices + i] = s;
            if (s.index_start == written) { /* or else it shares an earlier list */
                slice_write_indices(job->block, &s, job->pattern->indices + written * INDEX_UNIT);
                written += slice_index_units(&s);
            }
        }
    }
}

mopla_status pattern_create(mopla_context *ctx, const row_block *block, uint8_t *same_pattern,
                            sliced *pattern)
{
    mopla_status status;
    const int64_t rows = block->rows->rows, panels = divide_up(rows, PANEL_ROWS);
    pattern_job job = {.block = block, .same_pattern = same_pattern, .pattern = pattern};
    *pattern = (sliced){.first_row = block->first_row, .rows = rows};
    TRY(HOST_NEW(ctx, rows, &job.drafts));
    TRY(HOST_NEW(ctx, panels + 1, &job.start));
    parallel_for(ctx, panels, PANEL_GRAIN, lay_out_panels, &job);

    panel_size total = job.start[0] = (panel_size){0};
    for (int64_t panel = 1; panel <= panels; panel++) {
        total.slices += job.start[panel].slices;
        total.index_units += job.start[panel].index_units;
        total.value_units += job.start[panel].value_units;
        total.bandwidth = max64(total.bandwidth, job.start[panel].bandwidth);
        job.start[panel] = total;
    }
    if (max64(total.index_units, total.value_units) > UINT32_MAX)
        TRY(INVALID(ctx, "the matrix has too many entries for one piece: build it by blocks of rows"));
    pattern->bandwidth = total.bandwidth;
    pattern->slice_count = total.slices;
    pattern->index_bytes = total.index_units * INDEX_UNIT;
    pattern->value_count = total.value_units * LANES;
    TRY(HOST_NEW(ctx, pattern->slice_count, &pattern->slices));
    TRY(HOST_NEW(ctx, pattern->index_bytes, &pattern->indices));
    parallel_for(ctx, panels, PANEL_GRAIN, write_panels, &job);
done:
    host_release(ctx, job.drafts);
    host_release(ctx, job.start);
    return status;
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
