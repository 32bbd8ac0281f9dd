/* Laying incomplete factors out for the back end. Each tile's rows are sorted into levels. With pivots d = s
 * g^2, where s is their sign,
 *
 *     L U = (s g) L1 U1 g,    L1 = (s g)^-1 L (s g),    U1 = (s g)^-1 U g^-1,
 *
 * so both triangles get a unit diagonal, and are each other's transposes if A is symmetric and definite. */
#include "core/memory.h"
#include "core/parallel.h"
#include "solvers/precond/ilu/ilu.h"
#include "sparse/tiled/tiled.h"

typedef struct packing {
    const elimination *e;
    const schedule *s;
    const matching *m;
    tiled_factors F;
    int32_t *place, *row_at; /* each eliminated row's place in the layout, and the reverse */
    int32_t *level;          /* of each eliminated row */
    double *root;            /* s g */
    double *largest;         /* of each task */
} packing;

typedef struct entry_span {
    int64_t begin, end;
} entry_span;

static entry_span span_of(const elimination *e, int64_t i, int triangle)
{
    return (entry_span){e->start[i] + (triangle == LOWER ? 0 : e->middle[i]),
                        e->start[i] + (triangle == LOWER ? e->middle[i] : e->length[i])};
}

/* Where the row in place p of a tile is stored, and the reverse. */
static int64_t stored_place(const factor_tile *t, int triangle, int64_t p)
{
    return triangle == LOWER ? p : (int64_t)t->first_row + t[1].first_row - 1 - p;
}

/* Returns the number of levels. */
static int32_t find_levels(const packing *job, int32_t begin, int32_t end)
{
    const elimination E = *job->e;
    int32_t *level = job->level, levels = 0;
    memset(level + begin, 0, (size_t)(end - begin) * sizeof *level);
    for (int32_t i = begin; i < end; i++) {
        const entry_span lower = span_of(&E, i, LOWER), upper = span_of(&E, i, UPPER);
        for (int64_t e = lower.begin; e < lower.end; e++)
            if (E.column[e] >= begin)
                level[i] = (int32_t)max64(level[i], level[E.column[e]] + 1);
        for (int64_t e = upper.begin; e < upper.end; e++)
            if (E.column[e] < end)
                level[E.column[e]] = (int32_t)max64(level[E.column[e]], level[i] + 1);
        levels = (int32_t)max64(levels, level[i] + 1);
    }
    return levels;
}

/* Place a tile's rows, and leave its counts where the next row's and the next tile's starts will be. */
static void count_tile(const packing *job, factor_tile *t)
{
    const int32_t begin = t->first_row, end = t[1].first_row,
                  levels = t[1].first_level = find_levels(job, begin, end);
    uint16_t next[TILE_COLUMNS + 1];
    memset(next, 0, (size_t)(levels + 1) * sizeof *next);
    for (int32_t i = begin; i < end; i++)
        next[job->level[i] + 1]++;
    for (int32_t level = 0; level < levels; level++)
        next[level + 1] += next[level];
    for (int32_t i = begin; i < end; i++) {
        job->row_at[job->place[i] = begin + next[job->level[i]]++] = i;
        job->root[i] = copysign(sqrt(fabs(job->e->pivot[i])), job->e->pivot[i]);
        for (int triangle = LOWER; triangle <= UPPER; triangle++) {
            const entry_span span = span_of(job->e, i, triangle);
            uint32_t near = 0;
            for (int64_t e = span.begin; e < span.end; e++)
                near += job->e->column[e] >= begin && job->e->column[e] < end;
            job->F.triangles[triangle].start[stored_place(t, triangle, job->place[i]) + 1] = near;
            t[1].first_far[triangle] += (uint32_t)(span.end - span.begin) - near;
        }
    }
}

static void count_task(const void *data, parallel_task *task)
{
    const packing *job = data;
    for (int64_t t = task->begin; t < task->end; t++)
        count_tile(job, job->F.tiles + t);
}

/* Returns the largest magnitude, which is not finite if a value is not. */
static double write_triangle(const packing *job, const factor_tile *t, int triangle)
{
    const elimination E = *job->e;
    const sparse_triangle T = job->F.triangles[triangle];
    const int32_t begin = t->first_row, end = t[1].first_row;
    int64_t far = t->first_far[triangle], near = T.start[begin];
    double largest = 0;
    for (int64_t k = begin; k < end; k++) {
        const int64_t p = stored_place(t, triangle, k), i = job->row_at[p];
        const entry_span span = span_of(&E, i, triangle);
        for (int64_t e = span.begin; e < span.end; e++) {
            const int32_t j = E.column[e];
            const bool is_near = j >= begin && j < end;
            const double value = triangle == LOWER ? E.value[e] * job->root[j] / job->root[i]
                                                   : E.value[e] / (job->root[i] * fabs(job->root[j]));
            const int64_t at = is_near ? near : T.near_count + far;
            largest = isnan(value) ? INFINITY : fabs(value) > largest ? fabs(value) : largest;
            if (T.values.format == MOPLA_FP32)
                ((float *)T.values.data)[at] = (float)value;
            else
                ((double *)T.values.data)[at] = value;
            if (is_near) {
                T.column[near++] = (uint16_t)(job->place[j] - begin);
            } else {
                T.far_row[far] = (uint16_t)(p - begin);
                T.far_column[far++] = job->place[j];
            }
        }
    }
    return largest;
}

static void write_task(const void *data, parallel_task *task)
{
    const packing *job = data;
    const tiled_factors *F = &job->F;
    double largest = 0;
    for (const factor_tile *t = F->tiles + task->begin; t < F->tiles + task->end; t++) {
        largest = fmax(largest, fmax(write_triangle(job, t, LOWER), write_triangle(job, t, UPPER)));
        for (int32_t p = t->first_row; p < t[1].first_row; p++) {
            const int32_t i = job->row_at[p], j = F->column_of[p] = job->s->order[i];
            F->level_end[t->first_level + job->level[i]] = (uint16_t)(p + 1 - t->first_row);
            F->row_of[p] = job->m->row_of[j];
            F->right[p] =
                (uint32_t)mopla_encode_segment(MOPLA_SEG32, 0, job->m->right[j] / fabs(job->root[i]));
            F->left[p] = (uint32_t)mopla_encode_segment(MOPLA_SEG32, 0, job->m->left[j] / job->root[i]);
        }
    }
    job->largest[task->index] = largest;
}

/* Turn the counts into starts, and take room for the entries. */
static mopla_status take_entries(mopla_context *ctx, const incomplete_factors *ilu, int triangle,
                                 mopla_format format, tiled_factors *F)
{
    sparse_triangle *T = &F->triangles[triangle];
    T->start[0] = 0;
    for (int64_t row = 1; row <= ilu->rows; row++)
        T->start[row] = (uint32_t)(T->near_count += T->start[row]);
    for (int64_t t = 1; t <= ilu->tile_count; t++)
        F->tiles[t].first_far[triangle] = (uint32_t)(T->far_count += F->tiles[t].first_far[triangle]);
    if (T->near_count + T->far_count > UINT32_MAX)
        return INVALID(ctx, "a rank's incomplete factors have too many entries: use more ranks");
    T->values = view_packed(format, T->near_count + T->far_count, 1);
    PASS(HOST_NEW(ctx, T->near_count, &T->column));
    PASS(HOST_NEW(ctx, T->far_count, &T->far_row));
    PASS(HOST_NEW(ctx, T->far_count, &T->far_column));
    return (T->values.data = host_allocate(ctx, view_bytes(&T->values), 1)) ? MOPLA_OK : MOPLA_OUT_OF_MEMORY;
}

static mopla_status lay_out(mopla_context *ctx, mopla_format format, packing *job, incomplete_factors *ilu)
{
    const int64_t n = ilu->rows, tiles = ilu->tile_count;
    tiled_factors *F = &job->F;
    PASS(HOST_NEW(ctx, tiles + 1, &F->tiles));
    PASS(HOST_NEW(ctx, n + 1, &F->triangles[LOWER].start));
    PASS(HOST_NEW(ctx, n + 1, &F->triangles[UPPER].start));
    for (int64_t t = 0; t <= tiles; t++)
        F->tiles[t] = (factor_tile){.first_row = job->s->tile_start[t]};
    parallel_for(ctx, tiles, 1, count_task, job);
    for (int64_t t = 1; t <= tiles; t++)
        F->tiles[t].first_level = (int32_t)(ilu->level_count += F->tiles[t].first_level);
    PASS(take_entries(ctx, ilu, LOWER, format, F));
    PASS(take_entries(ctx, ilu, UPPER, format, F));
    PASS(HOST_NEW(ctx, ilu->level_count, &F->level_end));
    PASS(HOST_NEW(ctx, (job->m->is_identity ? 1 : 2) * n, &F->row_of));
    PASS(HOST_NEW(ctx, 2 * n, &F->left));
    F->column_of = F->row_of + (job->m->is_identity ? 0 : n);
    F->right = F->left + n;
    for (int task = parallel_for(ctx, tiles, 1, write_task, job); task-- > 0;)
        ilu->largest = fmax(ilu->largest, job->largest[task]);
    return MOPLA_OK;
}

int ilu_list_arrays(incomplete_factors *ilu, member_array arrays[FACTOR_ARRAYS])
{
    tiled_factors *F = &ilu->F;
    const int64_t n = ilu->rows;
    int count = 0;
    arrays[count++] = (member_array){&F->tiles, (ilu->tile_count + 1) * (int64_t)sizeof *F->tiles};
    arrays[count++] = (member_array){&F->level_end, 2 * ilu->level_count};
    arrays[count++] = (member_array){&F->row_of, (F->column_of == F->row_of ? 4 : 8) * n};
    arrays[count++] = (member_array){&F->left, 8 * n};
    for (sparse_triangle *T = F->triangles; T <= F->triangles + UPPER; T++) {
        arrays[count++] = (member_array){&T->start, 4 * (n + 1)};
        arrays[count++] = (member_array){&T->column, 2 * T->near_count};
        arrays[count++] = (member_array){&T->far_row, 2 * T->far_count};
        arrays[count++] = (member_array){&T->far_column, 4 * T->far_count};
        arrays[count++] = (member_array){&T->values.data, view_bytes(&T->values)};
    }
    return count;
}

/* After a failure the host's arrays are freed, and those already moved stay with `ilu`. */
static mopla_status move_arrays(mopla_context *ctx, mopla_status status, incomplete_factors *ilu)
{
    tiled_factors *F = &ilu->F;
    const bool has_one_order = F->column_of == F->row_of;
    member_array arrays[FACTOR_ARRAYS];
    for (int k = ilu_list_arrays(ilu, arrays); k-- > 0;) {
        if (status == MOPLA_OK) {
            status = move_to_device(ctx, arrays[k].bytes, arrays[k].pointer);
        } else {
            host_release(ctx, member_data(arrays[k]));
            memset(arrays[k].pointer, 0, sizeof(void *));
        }
    }
    PASS(status);
    F->column_of = F->row_of + (has_one_order ? 0 : ilu->rows);
    F->right = F->left + ilu->rows;
    return DEVICE_NEW(ctx, ilu->rows, &F->work);
}

mopla_status ilu_pack(mopla_context *ctx, const elimination *e, const schedule *s, const matching *m,
                      mopla_format format, incomplete_factors *ilu)
{
    const int64_t n = s->tile_start[s->tile_count];
    mopla_status status;
    double largest[MAX_TASKS];
    packing job = {e, s, m, .largest = largest};
    *ilu = (incomplete_factors){.rows = n, .tile_count = s->tile_count, .stage_count = s->stage_count};
    TRY(HOST_NEW(ctx, s->stage_count + 1, &ilu->stage_start));
    memcpy(ilu->stage_start, s->stage_start, (size_t)(s->stage_count + 1) * sizeof *s->stage_start);
    TRY(HOST_NEW(ctx, 3 * n, &job.place));
    TRY(HOST_NEW(ctx, n, &job.root));
    job.row_at = job.place + n;
    job.level = job.row_at + n;
    status = lay_out(ctx, format, &job, ilu);
    ilu->F = job.F;
    status = move_arrays(ctx, status, ilu);
done:
    host_release(ctx, job.place);
    host_release(ctx, job.root);
    return status;
}
