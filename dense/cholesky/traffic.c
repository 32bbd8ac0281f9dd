/* The report's count of the bytes of tiles that move between processes, or from the host to the device. */
#include "dense/cholesky/factor.h"

void traffic_count_sent(factoring *f, int64_t i, int64_t j, mopla_format sent)
{
    f->report->bytes_sent += triangle_bytes(f->L, i, j, sent);
    f->report->bytes_sent_as_stored += triangle_bytes(f->L, i, j, triangle_at(f->L, i, j)->format);
}

void traffic_count_read(factoring *f, int64_t i, int64_t j, mopla_format format)
{
    if (owns(f->t, i, j) && f->L->columns[j].on_host)
        traffic_count_sent(f, i, j, triangle_fetched_format(triangle_at(f->L, i, j), format));
}
