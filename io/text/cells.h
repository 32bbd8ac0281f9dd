/* A delimited file as records of cells, before anything is known of their meaning. */
#ifndef MOPLA_IO_TEXT_CELLS_H
#define MOPLA_IO_TEXT_CELLS_H

#include "io/text/text.h"

typedef struct record {
    int64_t first_cell, line;
    int64_t cells, filled; /* all of them, and those up to the last that is not empty */
    bool starts_quoted;
} record;

typedef struct cells {
    text_file text; /* read to its end; it still serves messages and numbers */
    char separator;
    char *pool;
    int64_t *starts; /* of each cell in the pool */
    record *records; /* those that are not empty */
    int64_t pool_bytes, cell_count, record_count;
} cells;

/* Read all of a text into cells, which take it over and leave *text empty. */
mopla_status cells_read(text_file *text, cells *c);
void cells_release(cells *c);

static inline const char *cell_text(const cells *c, const record *r, int64_t k)
{
    return k >= 0 && k < r->cells ? c->pool + c->starts[r->first_cell + k] : "";
}

#endif
