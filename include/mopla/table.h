/** Tables of text and numbers, as spreadsheets and R save them: CSV with commas, tabs, semicolons or spaces,
 *  with or without a header. The rules of io.h hold. Rows and columns are counted from 0. */
#ifndef MOPLA_TABLE_H
#define MOPLA_TABLE_H

#include <mopla/context.h>

typedef struct mopla_table mopla_table;

/** Read a whole file of under 256 MiB. */
MOPLA_API mopla_status mopla_table_read(mopla_context *ctx, const char *path, mopla_table **table);
MOPLA_API void mopla_table_destroy(mopla_table *table);

/** Rows do not count a title, the header or empty rows. */
MOPLA_API int64_t mopla_table_rows(const mopla_table *table);
MOPLA_API int64_t mopla_table_columns(const mopla_table *table);

/** These last as long as the table. A name that is not given is "", and so is anything out of range. */
MOPLA_API const char *mopla_table_name(const mopla_table *table, int64_t column);
MOPLA_API const char *mopla_table_cell(const mopla_table *table, int64_t row, int64_t column);

/** The line of the file on which a row ends, from 1. */
MOPLA_API int64_t mopla_table_line(const mopla_table *table, int64_t row);

/** A column by its name, in any letter case, or by its number from 1. The message of a failure lists the
 *  names. */
MOPLA_API mopla_status mopla_table_find(const mopla_table *table, const char *name, int64_t *column);

/** A finite number; or NaN for a cell that is empty or marked as missing, as by NA. Other text is an
 *  error. */
MOPLA_API mopla_status mopla_table_number(mopla_table *table, int64_t row, int64_t column, double *value);

#endif
