/* Telling a data frame's labels from its nodes, where both are whole numbers. All look at the file's sample.
 */
#ifndef MOPLA_IO_GRAPH_FRAME_LABELS_H
#define MOPLA_IO_GRAPH_FRAME_LABELS_H

#include "io/text/records.h"

/* Whether the line numbers the columns from 0, above rows that are numbered too. Its corner is empty. */
bool heads_a_bare_array(const record_file *file, const record *r);

/* Whether the line may number the columns from 0. With no corner, that is also the commonest first edge. */
bool may_head_a_bare_array(const record_file *file, const record *r);

/* Whether the first column, from record `first` on, seems to label rows that were filtered or sorted. No two
 * labels are the same, and the next two columns are more like each other than like the labels. */
bool has_row_labels(const record_file *file, const record *first, bool weighted);

#endif
