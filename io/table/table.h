/* A table from a file that is already open. */
#ifndef MOPLA_IO_TABLE_TABLE_H
#define MOPLA_IO_TABLE_TABLE_H

#include <mopla/table.h>

#include "io/text/text.h"

/* Read a text of which no line has been taken. Once the table has taken it over, *text is left empty. The
 * caller closes *text and destroys *table, whatever the status. */
mopla_status table_from_text(text_file *text, mopla_table **table);

#endif
