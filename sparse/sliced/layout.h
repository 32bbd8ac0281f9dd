/* The job of laying out a pattern in slices, and its workspace. sparse/sliced/panel.h does the work. */
#ifndef MOPLA_SPARSE_SLICED_LAYOUT_H
#define MOPLA_SPARSE_SLICED_LAYOUT_H

#include "sparse/csr/csr_view.h"
#include "sparse/sliced/sliced.h"

enum { VALUE_BYTES = 4, MAX_STRIDED_WIDTH = 512 };

typedef struct panel_size {
    int64_t slices, index_units, value_units, bandwidth;
} panel_size;

typedef struct panel_lane {
    int32_t length;
    uint16_t row, group;
} panel_lane;

typedef struct lane_list {
    panel_lane lanes[PANEL_ROWS];
    int count;
} lane_list;

/* The workspace of one panel at a time. */
typedef struct panel_builder {
    int64_t first; /* the panel's first row */
    slice *slices;
    panel_size size;
    lane_list all, by_group[MAX_GROUP];
    panel_lane sorted[PANEL_ROWS];
    int places[65];
    int32_t list[MAX_STRIDED_WIDTH], merged[MAX_STRIDED_WIDTH];
    /* The last strided slice's list, which the next may share. */
    int32_t shared_list[MAX_STRIDED_WIDTH];
    int shared_width;
    uint32_t shared_start;
} panel_builder;

typedef struct layout_job {
    csr_view rows; /* sorted, and without duplicates. On a CPU they are a host_csr's. */
    int64_t panels;
    uint8_t *same_pattern; /* for each row, whether it has the pattern of the row before */
    slice *drafts;         /* PANEL_ROWS for each panel */
    panel_size *start;     /* each panel's size, in start[panel + 1], and then their running sum */
    slice *slices;
    char *indices;
    panel_builder *builders; /* for a back end whose threads have no room for one */
    int64_t builder_count;
} layout_job;

#endif
