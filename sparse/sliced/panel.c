/* Cutting a panel into slices. Each choice minimises the bytes that a product reads, counting four for a
 * value. */
#include "sparse/sliced/panel.h"

enum { VALUE_BYTES = 4, MAX_STRIDED_WIDTH = 512 };

typedef struct lane {
    int32_t length;
    uint8_t row, group;
} lane;

typedef struct panel_builder {
    const row_block *block;
    int64_t first; /* the panel's first row in the block */
    slice *slices;
    panel_size size;
    /* The last strided slice's list, which the next may share. */
    int32_t list[MAX_STRIDED_WIDTH];
    int list_width;
    uint32_t list_start;
} panel_builder;

int64_t slice_index_units(const slice *s)
{
    const int64_t step_bytes = s->columns == COLUMNS_STRIDED  ? 4
                               : s->columns == COLUMNS_NARROW ? 2 * LANES
                                                              : 4 * LANES;
    return divide_up(step_bytes * s->width, INDEX_UNIT);
}

static const int32_t *columns_of(const row_block *block, int64_t row)
{
    return block->rows->column + block->rows->start[row];
}

/* Merge a row's columns, less `origin`, into a sorted list. Returns its new width, or -1 past the limit. */
static int merge_diagonals(int32_t *list, int width, int limit, const int32_t *column, int64_t length,
                           int64_t origin)
{
    int32_t differences = width != length;
    for (int k = 0; k < width && width == length; k++)
        differences |= list[k] ^ (column[k] - (int32_t)origin);
    if (!differences)
        return width;
    int32_t merged[MAX_STRIDED_WIDTH];
    int count = 0, k = 0;
    for (int64_t e = 0; k < width || e < length; count++) {
        if (count == limit)
            return -1;
        const int64_t ours = k < width ? list[k] : INT64_MAX,
                      theirs = e < length ? column[e] - origin : INT64_MAX;
        merged[count] = (int32_t)min64(ours, theirs);
        k += ours <= theirs;
        e += theirs <= ours;
    }
    memcpy(list, merged, (size_t)count * sizeof *list);
    return count;
}

/* The diagonals that LANES adjacent lanes lie on, as column less row. Returns how many, or -1 past the limit.
 */
static int find_diagonals(const row_block *block, int64_t row, int group, int limit, int32_t *list)
{
    int width = 0;
    for (int l = 0; l < LANES && width >= 0; l++, row += group)
        width = merge_diagonals(list, width, limit, columns_of(block, row), row_length(block->rows, row),
                                block->first_row + row);
    return width;
}

static slice begin_slice(const panel_builder *p, const lane *lanes, int count)
{
    slice s = {.value_start = (uint32_t)p->size.value_units,
               .index_start = (uint32_t)p->size.index_units,
               .panel_row = (int32_t)(p->block->first_row + p->first),
               .group = lanes[0].group,
               .lanes = (uint8_t)count};
    for (int l = 0; l < LANES; l++)
        s.row[l] = lanes[l < count ? l : 0].row;
    return s;
}

static void end_slice(panel_builder *p, const slice *s, bool shares_indices)
{
    p->slices[p->size.slices++] = *s;
    p->size.value_units += (int64_t)s->width * s->group;
    p->size.index_units += shares_indices ? 0 : slice_index_units(s);
}

/* Make a strided slice of the next LANES lanes, if they are that regular. */
static bool try_strided(panel_builder *p, const lane *lanes)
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
    int32_t list[MAX_STRIDED_WIDTH];
    const int width = find_diagonals(p->block, p->first + lanes[0].row, group,
                                     (int)min64(listed_bytes / step_bytes, MAX_STRIDED_WIDTH), list);
    slice s = begin_slice(p, lanes, LANES);
    s.base = s.panel_row + s.row[0];
    if (width <= 0 || (int64_t)s.base + list[0] < 0 ||
        (int64_t)s.base + list[width - 1] + (LANES - 1) * group >= p->block->rows->cols)
        return false;
    const bool shared = width == p->list_width && memcmp(list, p->list, (size_t)width * sizeof *list) == 0;
    if (!shared) {
        memcpy(p->list, list, (size_t)width * sizeof *list);
        p->list_width = width;
        p->list_start = s.index_start;
    }
    s.columns = COLUMNS_STRIDED;
    s.width = width;
    s.index_start = p->list_start;
    end_slice(p, &s, shared);
    return true;
}

/* A slice that lists each lane's columns. The first lane is the longest. */
static void add_listed(panel_builder *p, const lane *lanes, int count, bool folded)
{
    int64_t lowest = MAX_DIMENSION, highest = 0;
    for (int l = 0; l < count && lanes[l].length > 0; l++) {
        const int32_t *column = columns_of(p->block, p->first + lanes[l].row);
        lowest = min64(lowest, column[0]);
        highest = max64(highest, column[lanes[l].length - 1]);
    }
    slice s = begin_slice(p, lanes, count);
    s.folded = folded;
    s.width = folded ? (int32_t)divide_up(lanes[0].length, LANES) : lanes[0].length;
    s.columns = highest - lowest <= UINT16_MAX ? COLUMNS_NARROW : COLUMNS_WIDE;
    s.base = s.columns == COLUMNS_NARROW ? (int32_t)min64(lowest, highest) : 0;
    end_slice(p, &s, false);
}

/* Longest first, and otherwise in order. A radix sort: most panels need one pass of it. */
static void sort_lanes(lane *lanes, int count)
{
    int64_t longest = 0;
    for (int l = 0; l < count; l++)
        longest = max64(longest, lanes[l].length);
    for (int shift = 0; count > 1 && longest >> shift; shift += 6) {
        lane sorted[PANEL_ROWS];
        int place[65] = {0};
        for (int l = 0; l < count; l++)
            place[64 - (lanes[l].length >> shift & 63)]++;
        for (int digit = 1; digit < 64; digit++)
            place[digit] += place[digit - 1];
        for (int l = 0; l < count; l++)
            sorted[place[63 - (lanes[l].length >> shift & 63)]++] = lanes[l];
        memcpy(lanes, sorted, (size_t)count * sizeof *lanes);
    }
}

/* Whether the first of these sorted lanes may set a slice's width: up to half as many zeros as values. */
static bool pads_little(const lane *lanes, int count)
{
    int64_t entries = 0;
    for (int l = 0; l < count; l++)
        entries += lanes[l].length;
    return 2 * LANES * (int64_t)lanes[0].length <= 3 * entries;
}

typedef struct lane_list {
    lane lanes[PANEL_ROWS];
    int count;
} lane_list;

/* Slice lanes of one group by length. A lane that would pad the rest goes to `singles` row by row, or, being
 * single already, is folded. */
static void add_sorted(panel_builder *p, lane_list *list, lane_list *singles)
{
    sort_lanes(list->lanes, list->count);
    for (int l = 0; l < list->count;) {
        const lane *first = &list->lanes[l];
        const int count = (int)min64(LANES, list->count - l);
        if (pads_little(first, count) || (first->group == 1 && first->length <= LANES)) {
            add_listed(p, first, count, false);
            l += count;
            continue;
        }
        if (first->group == 1)
            add_listed(p, first, 1, true);
        else
            for (int member = 0; member < first->group; member++)
                singles->lanes[singles->count++] = (lane){first->length, (uint8_t)(first->row + member), 1};
        l++;
    }
}

static bool has_previous_pattern(const row_block *block, int64_t row)
{
    const int64_t length = row_length(block->rows, row);
    if (row == 0 || length == 0 || length != row_length(block->rows, row - 1))
        return false;
    const int32_t *column = columns_of(block, row), *previous = columns_of(block, row - 1);
    return column[0] == previous[0] && memcmp(column, previous, (size_t)length * sizeof *column) == 0;
}

/* Rows with one pattern go into lanes of three, or of two where that leaves none alone. */
static void find_lanes(const panel_builder *p, int rows, const uint8_t *same_pattern, lane_list *list)
{
    list->count = 0;
    for (int row = 0; row < rows;) {
        int alike = 1;
        while (row + alike < rows && alike <= MAX_GROUP + 1 && same_pattern[row + alike])
            alike++;
        const int group = alike == MAX_GROUP + 1 ? 2 : (int)min64(alike, MAX_GROUP);
        list->lanes[list->count++] =
            (lane){(int32_t)row_length(p->block->rows, p->first + row), (uint8_t)row, (uint8_t)group};
        row += group;
    }
}

panel_size panel_layout(const row_block *block, int64_t panel, uint8_t *same_pattern, slice *slices)
{
    panel_builder p = {.block = block, .first = panel * PANEL_ROWS, .slices = slices};
    const int rows = (int)min64(PANEL_ROWS, block->rows->rows - p.first);
    for (int64_t row = p.first; row < p.first + rows; row++) {
        const int64_t length = row_length(block->rows, row), diagonal = block->first_row + row;
        const int32_t *column = columns_of(block, row);
        same_pattern[row] = has_previous_pattern(block, row);
        if (length > 0)
            p.size.bandwidth =
                max64(p.size.bandwidth, max64(diagonal - column[0], column[length - 1] - diagonal));
    }

    lane_list all, by_group[MAX_GROUP] = {0};
    find_lanes(&p, rows, same_pattern + p.first, &all);
    for (int first = 0; first < all.count; first += LANES) {
        if (first + LANES <= all.count && try_strided(&p, &all.lanes[first]))
            continue;
        for (int l = first; l < first + LANES && l < all.count; l++) {
            lane_list *list = &by_group[all.lanes[l].group - 1];
            list->lanes[list->count++] = all.lanes[l];
        }
    }
    for (int group = MAX_GROUP; group >= 1; group--)
        add_sorted(&p, &by_group[group - 1], &by_group[0]);
    return p.size;
}

/* Fill `count` places, `stride` apart, with a row's columns; its last is repeated as padding. */
static void write_lane(const row_block *block, const slice *s, int l, int64_t count, int stride,
                       char *indices)
{
    const int64_t row = s->panel_row + s->row[l] - block->first_row, length = row_length(block->rows, row);
    const int32_t *column = columns_of(block, row);
    const bool narrow = s->columns == COLUMNS_NARROW;
    const int32_t base = s->base;
    int32_t index = 0;
    for (int64_t k = 0; k < count; k++) {
        if (k < length)
            index = column[k] - base;
        if (narrow)
            ((uint16_t *)indices)[k * stride + l] = (uint16_t)index;
        else
            ((int32_t *)indices)[k * stride + l] = index;
    }
}

void slice_write_indices(const row_block *block, const slice *s, char *indices)
{
    if (s->columns == COLUMNS_STRIDED) {
        memset(indices, 0, (size_t)slice_index_units(s) * INDEX_UNIT);
        find_diagonals(block, s->base - block->first_row, s->group, s->width, (int32_t *)indices);
    } else if (s->folded) {
        write_lane(block, s, 0, (int64_t)s->width * LANES, 1, indices);
    } else {
        for (int l = 0; l < LANES; l++)
            write_lane(block, s, l, s->width, LANES, indices);
    }
}
