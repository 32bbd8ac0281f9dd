#include "io/matrix/matrix_market.h"

#include "io/matrix/amgx.h"
#include "io/matrix/market_split.h"
#include "io/owned_csr.h"

static mopla_status read_to_end(market_reader *r, double **b)
{
    text_file *text = r->text;
    const market_header *h = &r->header;
    market_begin(r);
    if (r->shares > 1)
        PASS(market_read_split(r));
    PASS(market_read_entries(r));
    if (r->count < h->entries)
        return TEXT_ERROR(
            text, "the file ends after %" PRId64 " of the %" PRId64 " entries that its header promises",
            r->count, h->entries);
    if (amgx_appends(&h->amgx))
        return amgx_read_appended(r, b);
    PASS(text_next_record(text, 1));
    return text->line
               ? TEXT_ERROR(text, "there are more than the %" PRId64 " entries that the header promises",
                            h->entries)
               : MOPLA_OK;
}

static mopla_status read_matrix_header(text_file *text, market_header *h)
{
    PASS(market_read_banner(text, h));
    return market_read_size(text, h);
}

mopla_status matrix_market_read(text_file *text, system_part part, stored_system *s)
{
    mopla_context *ctx = text->ctx;
    const bool shares = part_is_shared(part);
    market_reader r = {.text = text, .shares = shares ? context_ranks(ctx) : 1};
    const market_header *h = &r.header;
    mopla_status status = read_matrix_header(text, &r.header);
    TRY(shares ? context_agree(ctx, status) : status);
    const bool skips_matrix = part == VECTORS_OR_MATRIX && h->amgx.has_rhs;
    r.rows =
        shares ? row_distribution(ctx, h->rows) : (distribution){h->rows, .own = skips_matrix ? 0 : h->rows};
    TRY(read_to_end(&r, skips_matrix || part == OWN_ROWS_AND_RHS ? &s->b : NULL));
    s->length = h->rows;
    s->vectors = s->b != NULL;
    if (skips_matrix)
        goto done;
    TRY(rows_assemble_from(ctx, r.rows.first, r.rows.own, h->cols, &r.entries, h->mirror, &s->A));
    TRY(check_stored_values(ctx, text->name, &s->A, r.rows.first));
done:
    market_release(&r);
    return status;
}

static mopla_status read_graph_header(text_file *text, bool weighted, market_header *h)
{
    PASS(market_read_banner(text, h));
    if (weighted && (h->is_pattern || h->mirror < 0))
        return TEXT_ERROR(text, "%s",
                          h->is_pattern ? "a pattern has no weights"
                                        : "a skew-symmetric matrix has negative weights");
    PASS(market_read_size(text, h));
    if (h->rows != h->cols)
        return TEXT_ERROR(text, "the matrix is %" PRId64 " x %" PRId64 ", and a graph needs a square one",
                          h->rows, h->cols);
    return MOPLA_OK;
}

mopla_status matrix_market_read_graph(text_file *text, bool weighted, triplets *arcs, int64_t *nodes,
                                      bool *undirected)
{
    mopla_context *ctx = text->ctx;
    mopla_status status;
    market_reader r = {.text = text,
                       .is_graph = true,
                       .drops_values = !weighted,
                       .shares = context_ranks(ctx),
                       .turn = context_rank(ctx) + 1};
    TRY(context_agree(ctx, read_graph_header(text, weighted, &r.header)));
    TRY(read_to_end(&r, NULL));
    *nodes = r.header.rows;
    *undirected = r.header.mirror != 0;
    *arcs = r.entries;
    r.entries = (triplets){0};
done:
    market_release(&r);
    return status;
}
