#include "sparse/block/pack.h"

#include "accessor/round.h"
#include "core/memory.h"
#include "core/parallel.h"

enum { WINDOW_SLICES = WINDOW_ROWS / LANES };

typedef struct pack_job {
    block_csr A;
    block_places places;
    block_slices layout;
    double *largest; /* of each task */
} pack_job;

typedef struct row_span {
    int64_t start;
    int32_t length;
} row_span;

static row_span span_of(const pack_job *job, int64_t row)
{
    const int64_t at = row >= job->places.rows ? job->A.rows
                       : job->places.row_at    ? job->places.row_at[row]
                                               : row;
    return at < job->A.rows ? (row_span){job->A.start[at], job->A.length[at]} : (row_span){0, 0};
}

static int32_t column_of(const pack_job *job, int64_t e)
{
    return job->places.column_place ? job->places.column_place[job->A.column[e]] : job->A.column[e];
}

/* Longest first, by a radix sort. Rows past the last come last. */
static void sort_window(const int32_t lengths[WINDOW_ROWS], uint8_t rows[WINDOW_ROWS])
{
    int32_t longest = 0;
    for (int i = 0; i < WINDOW_ROWS; i++) {
        rows[i] = (uint8_t)i;
        longest = lengths[i] > longest ? lengths[i] : longest;
    }
    for (int shift = 0; (int64_t)longest >> shift; shift += 8) {
        int place[257] = {0};
        uint8_t sorted[WINDOW_ROWS];
        for (int i = 0; i < WINDOW_ROWS; i++)
            place[256 - (lengths[i] >> shift & 255)]++;
        for (int digit = 1; digit < 256; digit++)
            place[digit] += place[digit - 1];
        for (int i = 0; i < WINDOW_ROWS; i++)
            sorted[place[255 - (lengths[rows[i]] >> shift & 255)]++] = rows[i];
        memcpy(rows, sorted, sizeof sorted);
    }
}

static int32_t find_base(const pack_job *job, int64_t slice_number)
{
    int64_t lowest = INT32_MAX, highest = 0;
    for (int lane = 0; lane < LANES && job->A.cols > UINT16_MAX; lane++) {
        const row_span r = span_of(job, block_slice_row(&job->layout, slice_number, lane));
        for (int64_t e = r.start; e < r.start + r.length; e++) {
            lowest = min64(lowest, column_of(job, e));
            highest = max64(highest, column_of(job, e));
        }
    }
    return highest - lowest <= UINT16_MAX ? (int32_t)min64(lowest, highest) : -1;
}

static void draft_task(const void *data, parallel_task *task)
{
    const pack_job job = *(const pack_job *)data;
    for (int64_t first = task->begin; first < task->end; first += WINDOW_SLICES) {
        int32_t lengths[WINDOW_ROWS];
        uint8_t rows[WINDOW_ROWS];
        for (int i = 0; i < WINDOW_ROWS; i++)
            lengths[i] = span_of(&job, first * LANES + i).length;
        sort_window(lengths, rows);
        for (int64_t k = first; k < min64(first + WINDOW_SLICES, task->end); k++) {
            block_slice *s = &job.layout.slices[k];
            memcpy(s->row, rows + (k - first) * LANES, sizeof s->row);
            s->steps = (uint32_t)lengths[s->row[0]];
            s->base = find_base(&job, k);
        }
    }
}

/* Returns the largest magnitude, as its bits, among which a NaN's are the greatest. */
MOPLA_INLINE uint64_t write_lane(int height, int width, bool single, const pack_job *job,
                                 int64_t slice_number, int lane)
{
    const block_slices *layout = &job->layout;
    const block_slice s = layout->slices[slice_number];
    const row_span r = span_of(job, block_slice_row(layout, slice_number, lane));
    uint16_t *indices = layout->indices + (int64_t)s.index_start * LANES;
    uint64_t largest = 0;
    for (int64_t step = 0; step < r.length; step++) {
        const int64_t e = r.start + step, first = (s.first_step + step) * height * width * LANES + lane;
        if (s.base < 0)
            ((int32_t *)indices)[step * LANES + lane] = column_of(job, e);
        else
            indices[step * LANES + lane] = (uint16_t)(column_of(job, e) - s.base);
        for (int i = 0; i < height; i++)
            for (int j = 0; j < width; j++) {
                const double value = job->A.value[(e * height + i) * width + j];
                const uint64_t bits = mopla_codec_bits_of(fabs(value));
                largest = bits > largest ? bits : largest;
                if (single)
                    ((float *)layout->values.data)[first + (j * height + i) * (int64_t)LANES] = (float)value;
                else
                    ((double *)layout->values.data)[first + (j * height + i) * (int64_t)LANES] = value;
            }
    }
    return largest;
}

MOPLA_INLINE void write_slices(int height, int width, const pack_job job, const parallel_task *task)
{
    const block_slices *layout = &job.layout;
    const int64_t step_bytes = (int64_t)height * width * LANES * mopla_codec_bytes(layout->values.format);
    uint64_t largest = 0;
    for (int64_t k = task->begin; k < task->end; k++) {
        const block_slice *s = &layout->slices[k];
        memset(layout->indices + (int64_t)s->index_start * LANES, 0,
               (size_t)s->steps * LANES * (s->base < 0 ? 4 : 2));
        memset((char *)layout->values.data + s->first_step * step_bytes, 0, (size_t)(s->steps * step_bytes));
        for (int lane = 0; lane < LANES; lane++) {
            const uint64_t bits = layout->values.format == MOPLA_FP32
                                      ? write_lane(height, width, true, &job, k, lane)
                                      : write_lane(height, width, false, &job, k, lane);
            largest = bits > largest ? bits : largest;
        }
    }
    job.largest[task->index] = fmin(mopla_codec_double_of(largest), INFINITY);
}

static void write_task(const void *data, parallel_task *task)
{
    const pack_job *job = data;
    if (job->A.height == 6 && job->A.width == 3)
        write_slices(6, 3, *job, task);
    else
        DISPATCH_BLOCKS(job->A.height, job->A.width, write_slices, *job, task);
}

static mopla_status place_slices(mopla_context *ctx, block_slices *layout)
{
    for (block_slice *s = layout->slices; s < layout->slices + layout->slice_count; s++) {
        s->first_step = (uint32_t)layout->step_count;
        s->index_start = (uint32_t)(layout->index_count / LANES);
        layout->step_count += s->steps;
        layout->index_count += (int64_t)s->steps * LANES * (s->base < 0 ? 2 : 1);
    }
    return layout->index_count / LANES <= UINT32_MAX
               ? MOPLA_OK
               : INVALID(ctx, "a rank has too many entries: use more ranks");
}

mopla_status blocks_pack(mopla_context *ctx, const block_csr *A, block_places places, mopla_format format,
                         packed_blocks *packed)
{
    mopla_status status;
    double largest[MAX_TASKS];
    pack_job job = {*A,
                    places,
                    {places.rows, divide_up(places.rows, LANES), .height = A->height, .width = A->width},
                    largest};
    block_slices *host = &job.layout, *layout = &packed->layout;
    *packed = (packed_blocks){.entries = A->entries * A->height * A->width};
    TRY(HOST_NEW(ctx, host->slice_count, &host->slices));
    parallel_for(ctx, host->slice_count, WINDOW_SLICES, draft_task, &job);
    TRY(place_slices(ctx, host));
    host->values = view_packed(format, block_value_count(host), 1);
    TRY(HOST_NEW(ctx, host->index_count, &host->indices));
    if (!(host->values.data = host_allocate(ctx, view_bytes(&host->values), 1)))
        TRY(MOPLA_OUT_OF_MEMORY);
    for (int task = parallel_for(ctx, host->slice_count, 16, write_task, &job); task-- > 0;)
        packed->largest = fmax(packed->largest, largest[task]);
    *layout = *host;
    *host = (block_slices){0};
    const mopla_status moved[] = {MOVE_TO_DEVICE(ctx, layout->slice_count, &layout->slices),
                                  MOVE_TO_DEVICE(ctx, layout->index_count, &layout->indices),
                                  move_to_device(ctx, view_bytes(&layout->values), &layout->values.data)};
    status = moved[0] || moved[1] || moved[2] ? MOPLA_OUT_OF_MEMORY : MOPLA_OK;
done:
    host_release(ctx, host->slices);
    host_release(ctx, host->indices);
    host_release(ctx, host->values.data);
    return status;
}

mopla_status packed_blocks_round(mopla_context *ctx, mopla_format format, packed_blocks *packed)
{
    mopla_view *values = &packed->layout.values, rounded;
    if (!values->data || values->format == format)
        return MOPLA_OK;
    PASS(view_round(ctx, values, block_value_count(&packed->layout), packed->largest, format, &rounded));
    device_release(ctx, values->data);
    *values = rounded;
    return MOPLA_OK;
}

int64_t packed_blocks_bytes(const packed_blocks *packed)
{
    const block_slices *A = &packed->layout;
    return A->slices ? A->slice_count * (int64_t)sizeof *A->slices +
                           A->index_count * (int64_t)sizeof *A->indices + view_bytes(&A->values)
                     : 0;
}

void packed_blocks_release(mopla_context *ctx, packed_blocks *packed)
{
    device_release(ctx, packed->layout.slices);
    device_release(ctx, packed->layout.indices);
    device_release(ctx, packed->layout.values.data);
    *packed = (packed_blocks){0};
}
