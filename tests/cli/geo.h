/* Reading what `mopla geo` printed or wrote. */
#ifndef MOPLA_TESTS_CLI_GEO_H
#define MOPLA_TESTS_CLI_GEO_H

#include <jansson.h>

#include "tests/support/support.h"

#define BASE " --variance 1 --range 1 --mean zero"

/* The number at `key`, or within `doubling` or `parameters`, of what the script prints. */
static inline double printed(const char *script, const char *key)
{
    json_t *object = json_loads(expect_exit(script, 0).out, 0, NULL);
    const json_t *number = json_object_get(object, key);
    number = number ? number : json_object_get(json_object_get(object, "doubling"), key);
    number = number ? number : json_object_get(json_object_get(object, "parameters"), key);
    EXPECT(json_is_number(number), "%s has no %s", script, key);
    const double value = json_number_value(number);
    json_decref(object);
    return value;
}

static inline double written(const char *path, int64_t row, const char *name)
{
    mopla_table *table;
    int64_t column;
    double value;
    OK(mopla_table_read(ctx, path, &table));
    OK(mopla_table_find(keep_table(table), name, &column));
    OK(mopla_table_number(table, row, column, &value));
    return value;
}

#endif
