/* Parsing the entries of a Matrix Market file, and keeping those that belong to this process. */
#ifndef MOPLA_IO_MATRIX_MARKET_ENTRIES_H
#define MOPLA_IO_MATRIX_MARKET_ENTRIES_H

#include "core/distributed/distribution.h"
#include "io/matrix/market_header.h"
#include "io/text/plain_lines.h"
#include "sparse/csr/host_csr.h"

typedef struct market_reader {
    text_file *text;
    market_header header;
    plain_lines plain;
    bool is_graph, drops_values;
    int shares, turn;  /* how many processes share the entries; and the edges before this one's next */
    distribution rows; /* of a matrix: an entry is kept if it or its mirror image is in one of these */
    triplets entries;  /* those kept, numbered from 0 as in the whole matrix */
    int64_t capacity;
    int64_t count;                  /* of the file's entries so far */
    int64_t row, column;            /* from 1: of the last entry */
    double value;                   /* likewise */
    int64_t line_above, line_below; /* the first with an entry in each triangle */
} market_reader;

/* Call once the header is read. */
void market_begin(market_reader *r);
void market_release(market_reader *r);

/* Parse and check the next entry, unless the text ends. It is not counted, and in an array not placed. */
mopla_status market_parse_entry(market_reader *r, bool *found);

/* Move the row and column on by so many entries of an array. */
void market_step_down_array(market_reader *r, int64_t steps);

/* An array's zeros are not stored; -0 is, so that it reads back as written. */
static inline bool market_stores(const market_header *h, double value)
{
    return !h->is_array || mopla_codec_bits_of(value) != 0;
}

/* Make room to keep so many more entries. */
mopla_status market_reserve(market_reader *r, int64_t more);

/* Keep the last entry if it belongs to this process. */
mopla_status market_keep_entry(market_reader *r);

/* Parse and keep entries, until the text ends or the header's count is reached. */
mopla_status market_read_entries(market_reader *r);

#endif
