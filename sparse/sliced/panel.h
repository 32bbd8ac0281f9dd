/* Cutting one panel of rows into slices, shared with the back ends. Each choice minimises the bytes that a
 * product reads, counting four for a value. Rows are numbered as in the whole matrix. */
#ifndef MOPLA_SPARSE_SLICED_PANEL_H
#define MOPLA_SPARSE_SLICED_PANEL_H

#include "sparse/sliced/layout.h"

MOPLA_INLINE int64_t slice_index_units(const slice *s)
{
    const int64_t step_bytes = s->columns == COLUMNS_STRIDED  ? 4
                               : s->columns == COLUMNS_NARROW ? 2 * LANES
                                                              : 4 * LANES;
    return divide_up(step_bytes * s->width, INDEX_UNIT);
}

MOPLA_INLINE void copy_list(int32_t *to, const int32_t *from, int count)
{
    for (int k = 0; k < count; k++)
        to[k] = from[k];
}

/* Merge a row's diagonals, as column less row, into a sorted list. Returns its new width, or -1 past the
 * limit. */
MOPLA_INLINE int merge_diagonals(const csr_view *A, int64_t row, int32_t *list, int width, int limit,
                                 int32_t *merged)
{
    const int64_t begin = csr_start(A, row), length = csr_length(A, row);
    int32_t differences = width != length;
    for (int k = 0; k < width && width == length; k++)
        differences |= list[k] ^ ((int32_t)csr_column(A, begin + k) - (int32_t)row);
    if (!differences)
        return width;
    int count = 0, k = 0;
    for (int64_t e = 0; k < width || e < length; count++) {
        if (count == limit)
            return -1;
        const int64_t ours = k < width ? list[k] : INT64_MAX,
                      theirs = e < length ? csr_column(A, begin + e) - row : INT64_MAX;
        merged[count] = (int32_t)min64(ours, theirs);
        k += ours <= theirs;
        e += theirs <= ours;
    }
    copy_list(list, merged, count);
    return count;
}

/* The diagonals that LANES adjacent lanes lie on. Returns how many, or -1 past the limit. */
MOPLA_INLINE int find_diagonals(const csr_view *A, panel_builder *p, int64_t row, int group, int limit,
                                int32_t *list)
{
    int width = 0;
    for (int l = 0; l < LANES && width >= 0; l++, row += group)
        width = merge_diagonals(A, row, list, width, limit, p->merged);
    return width;
}

/* Start the panel's next slice. It counts only once it is ended. */
MOPLA_INLINE slice *begin_slice(const panel_builder *p, const panel_lane *lanes, int count)
{
    slice *s = &p->slices[p->size.slices];
    memset(s, 0, sizeof *s);
    s->value_start = (uint32_t)p->size.value_units;
    s->index_start = (uint32_t)p->size.index_units;
    s->panel_row = (int32_t)p->first;
    s->group = lanes[0].group;
    s->lanes = (uint8_t)count;
    for (int l = 0; l < LANES; l++)
        s->row[l] = lanes[l < count ? l : 0].row;
    return s;
}

MOPLA_INLINE void end_slice(panel_builder *p, const slice *s, bool shares_indices)
{
    p->size.slices++;
    p->size.value_units += (int64_t)s->width * s->group;
    p->size.index_units += shares_indices ? 0 : slice_index_units(s);
}

/* Make a strided slice of the next LANES lanes, if they are that regular. */
MOPLA_INLINE bool try_strided(const csr_view *A, panel_builder *p, const panel_lane *lanes)
{
    const int group = lanes[0].group;
    int64_t entries = 0;
    for (int l = 0; l < LANES; l++) {
        if (lanes[l].group != group)
            return false;
        entries += lanes[l].length;
    }
    const int64_t listed_bytes = entries * (group * VALUE_BYTES + 2),
                  step_bytes = LANES * group * VALUE_BYTES + 4;
    const int64_t base = p->first + lanes[0].row;
    const int width =
        find_diagonals(A, p, base, group, (int)min64(listed_bytes / step_bytes, MAX_STRIDED_WIDTH), p->list);
    if (width <= 0 || base + p->list[0] < 0 || base + p->list[width - 1] + (LANES - 1) * group >= A->cols)
        return false;
    slice *s = begin_slice(p, lanes, LANES);
    int32_t differences = width != p->shared_width;
    for (int k = 0; k < width && width == p->shared_width; k++)
        differences |= p->list[k] ^ p->shared_list[k];
    if (differences) {
        copy_list(p->shared_list, p->list, width);
        p->shared_width = width;
        p->shared_start = s->index_start;
    }
    s->base = (int32_t)base;
    s->columns = COLUMNS_STRIDED;
    s->width = width;
    s->index_start = p->shared_start;
    end_slice(p, s, !differences);
    return true;
}

/* A slice that lists each lane's columns. The first lane is the longest. */
MOPLA_INLINE void add_listed(const csr_view *A, panel_builder *p, const panel_lane *lanes, int count,
                             bool folded)
{
    int64_t lowest = INT32_MAX, highest = 0;
    for (int l = 0; l < count && lanes[l].length > 0; l++) {
        const int64_t begin = csr_start(A, p->first + lanes[l].row);
        lowest = min64(lowest, csr_column(A, begin));
        highest = max64(highest, csr_column(A, begin + lanes[l].length - 1));
    }
    slice *s = begin_slice(p, lanes, count);
    s->folded = folded;
    s->width = folded ? (int32_t)divide_up(lanes[0].length, LANES) : lanes[0].length;
    s->columns = highest - lowest <= UINT16_MAX ? COLUMNS_NARROW : COLUMNS_WIDE;
    s->base = s->columns == COLUMNS_NARROW ? (int32_t)min64(lowest, highest) : 0;
    end_slice(p, s, false);
}

/* Longest first, and otherwise in order. A radix sort: most panels need one pass of it. */
MOPLA_INLINE void sort_lanes(panel_builder *p, panel_lane *lanes, int count)
{
    int64_t longest = 0;
    for (int l = 0; l < count; l++)
        longest = max64(longest, lanes[l].length);
    for (int shift = 0; count > 1 && longest >> shift; shift += 6) {
        int *place = p->places;
        memset(p->places, 0, sizeof p->places);
        for (int l = 0; l < count; l++)
            place[64 - (lanes[l].length >> shift & 63)]++;
        for (int digit = 1; digit < 64; digit++)
            place[digit] += place[digit - 1];
        for (int l = 0; l < count; l++)
            p->sorted[place[63 - (lanes[l].length >> shift & 63)]++] = lanes[l];
        for (int l = 0; l < count; l++)
            lanes[l] = p->sorted[l];
    }
}

/* Whether the first of these sorted lanes may set a slice's width: up to half as many zeros as values. */
MOPLA_INLINE bool pads_little(const panel_lane *lanes, int count)
{
    int64_t entries = 0;
    for (int l = 0; l < count; l++)
        entries += lanes[l].length;
    return 2 * LANES * (int64_t)lanes[0].length <= 3 * entries;
}

MOPLA_INLINE void add_lane(lane_list *list, int64_t length, int row, int group)
{
    const panel_lane added = {(int32_t)length, (uint8_t)row, (uint16_t)group};
    list->lanes[list->count++] = added;
}

/* Slice lanes of one group by length. A lane that would pad the rest goes to `singles` row by row, or, being
 * single already, is folded. */
MOPLA_INLINE void add_sorted(const csr_view *A, panel_builder *p, lane_list *list, lane_list *singles)
{
    sort_lanes(p, list->lanes, list->count);
    for (int l = 0; l < list->count;) {
        const panel_lane *first = &list->lanes[l];
        const int count = (int)min64(LANES, list->count - l);
        if (pads_little(first, count) || (first->group == 1 && first->length <= LANES)) {
            add_listed(A, p, first, count, false);
            l += count;
            continue;
        }
        if (first->group == 1)
            add_listed(A, p, first, 1, true);
        else
            for (int member = 0; member < first->group; member++)
                add_lane(singles, first->length, first->row + member, 1);
        l++;
    }
}

MOPLA_INLINE bool has_previous_pattern(const csr_view *A, int64_t row)
{
    const int64_t begin = csr_start(A, row), length = csr_length(A, row);
    if (row == A->first_row || length == 0 || length != csr_length(A, row - 1) ||
        csr_column(A, begin) != csr_column(A, begin - length))
        return false;
    int32_t differences = 0;
    for (int64_t e = begin; e < begin + length; e++)
        differences |= (int32_t)csr_column(A, e) ^ (int32_t)csr_column(A, e - length);
    return !differences;
}

/* Rows with one pattern go into lanes of three, or of two where that leaves none alone. */
MOPLA_INLINE void find_lanes(const csr_view *A, const panel_builder *p, int rows, const uint8_t *same_pattern,
                             lane_list *list)
{
    list->count = 0;
    for (int row = 0; row < rows;) {
        int alike = 1;
        while (row + alike < rows && alike <= MAX_GROUP + 1 && same_pattern[row + alike])
            alike++;
        const int group = alike == MAX_GROUP + 1 ? 2 : (int)min64(alike, MAX_GROUP);
        add_lane(list, csr_length(A, p->first + row), row, group);
        row += group;
    }
}

/* Draft a panel's slices, with starts counted from the panel's own, and leave its size in start[panel + 1].
 */
MOPLA_INLINE void panel_draft(const csr_view *A, const layout_job *job, int64_t panel, panel_builder *p)
{
    const int rows = (int)min64(PANEL_ROWS, A->rows - panel * PANEL_ROWS);
    uint8_t *same_pattern = job->same_pattern + panel * PANEL_ROWS;
    p->first = A->first_row + panel * PANEL_ROWS;
    p->slices = job->drafts + panel * PANEL_ROWS;
    p->shared_width = 0;
    memset(&p->size, 0, sizeof p->size);
    for (int64_t row = p->first; row < p->first + rows; row++) {
        const int64_t begin = csr_start(A, row), end = csr_start(A, row + 1);
        same_pattern[row - p->first] = has_previous_pattern(A, row);
        if (end > begin)
            p->size.bandwidth =
                max64(p->size.bandwidth, max64(row - csr_column(A, begin), csr_column(A, end - 1) - row));
    }

    const lane_list *all = &p->all;
    find_lanes(A, p, rows, same_pattern, &p->all);
    for (int group = 0; group < MAX_GROUP; group++)
        p->by_group[group].count = 0;
    for (int first = 0; first < all->count; first += LANES) {
        if (first + LANES <= all->count && try_strided(A, p, &all->lanes[first]))
            continue;
        for (int l = first; l < first + LANES && l < all->count; l++) {
            lane_list *list = &p->by_group[all->lanes[l].group - 1];
            list->lanes[list->count++] = all->lanes[l];
        }
    }
    for (int group = MAX_GROUP; group >= 1; group--)
        add_sorted(A, p, &p->by_group[group - 1], &p->by_group[0]);
    job->start[panel + 1] = p->size;
}

/* Fill `count` places, `stride` apart, with a row's columns; its last is repeated as padding. */
MOPLA_INLINE void write_lane(const csr_view *A, const slice *s, int l, int64_t count, int stride,
                             char *indices)
{
    const int64_t row = s->panel_row + s->row[l], begin = csr_start(A, row), length = csr_length(A, row);
    const bool narrow = s->columns == COLUMNS_NARROW;
    const int32_t base = s->base;
    int32_t index = 0;
    for (int64_t k = 0; k < count; k++) {
        if (k < length)
            index = (int32_t)csr_column(A, begin + k) - base;
        if (narrow)
            ((uint16_t *)indices)[k * stride + l] = (uint16_t)index;
        else
            ((int32_t *)indices)[k * stride + l] = index;
    }
}

/* Write a slice's column indices, padded to a multiple of INDEX_UNIT. */
MOPLA_INLINE void slice_write_indices(const csr_view *A, panel_builder *p, const slice *s, char *indices)
{
    if (s->columns == COLUMNS_STRIDED) {
        find_diagonals(A, p, s->base, s->group, s->width, (int32_t *)indices);
        for (int64_t k = s->width; k < slice_index_units(s) * INDEX_UNIT / 4; k++)
            ((int32_t *)indices)[k] = 0;
    } else if (s->folded) {
        write_lane(A, s, 0, (int64_t)s->width * LANES, 1, indices);
    } else {
        for (int l = 0; l < LANES; l++)
            write_lane(A, s, l, s->width, LANES, indices);
    }
}

/* Write a panel's drafts to their places in the pattern, with their indices. */
MOPLA_INLINE void panel_write(const csr_view *A, const layout_job *job, int64_t panel, panel_builder *p)
{
    const panel_size *start = &job->start[panel];
    int64_t written = start->index_units;
    for (int64_t i = 0; i < start[1].slices - start->slices; i++) {
        slice *s = &job->slices[start->slices + i];
        *s = job->drafts[panel * PANEL_ROWS + i];
        s->value_start += (uint32_t)start->value_units;
        s->index_start += (uint32_t)start->index_units;
        if (s->index_start == written) { /* or else it shares an earlier list */
            slice_write_indices(A, p, s, job->indices + written * INDEX_UNIT);
            written += slice_index_units(s);
        }
    }
}

#endif
