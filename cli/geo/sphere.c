/* Whether the coordinates are degrees on the sphere: by the flags, the model, or the columns' names. */
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "cli/common/flags.h"
#include "cli/common/messages.h"
#include "cli/geo/geo.h"

static bool continues_word(const char *c)
{
    const unsigned char before = (unsigned char)c[-1], here = (unsigned char)*c;
    return isalpha(before) && isalpha(here) && !(islower(before) && isupper(here));
}

/* The whole word anywhere, as in decimalLatitude, or a short one by itself, as in lat_dd and LatDD. */
static bool is_named(const char *name, const char *whole, const char *short_words)
{
    for (const char *c = name; *c; c++) {
        short_text word = {""};
        size_t length = 0;
        for (; (length == 0 || continues_word(c + length)) && length + 1 < sizeof word.text; length++)
            word.text[length] = c[length];
        const bool starts_word = c == name || !continues_word(c);
        if (strncasecmp(c, whole, strlen(whole)) == 0 ||
            (starts_word && find_choice(short_words, word.text) >= 0))
            return true;
    }
    return false;
}

/* The first of the coordinates with such a name, or -1. Of known degrees, a name's start tells: latdd. */
static int find_axis(const site_table *t, bool are_degrees, const char *whole, const char *short_words)
{
    for (int axis = 0; axis < t->sites.dimensions; axis++) {
        const char *name = mopla_table_name(t->table, t->columns[axis]);
        if (is_named(name, whole, short_words) || (are_degrees && strncasecmp(name, whole, 3) == 0))
            return axis;
    }
    return -1;
}

int settle_sphere(geo_request *request, site_table *t)
{
    const int east = find_axis(t, request->lonlat, "longitude", "lon|long|lng"),
              north = find_axis(t, request->lonlat, "latitude", "lat");
    if (east < 0 || north < 0 || east == north)
        return EXIT_DONE;
    const int64_t columns[] = {t->columns[east], t->columns[north]};
    const char *longitude = mopla_table_name(t->table, columns[0]),
               *latitude = mopla_table_name(t->table, columns[1]);
    if (request->lonlat && request->model && t->sites.dimensions == 2)
        memcpy(t->columns, columns, sizeof columns);
    else if (request->lonlat && east > north)
        return print_error(EXIT_BAD_INPUT, "--lonlat takes the longitude first: use --coords %s,%s",
                           longitude, latitude);
    if (request->lonlat || request->planar || request->model)
        return EXIT_DONE;
    if (t->sites.dimensions > 2)
        return print_error(EXIT_BAD_INPUT,
                           "%s and %s look like degrees, and the sphere has no third coordinate: make that a "
                           "covariate or the --time, or give --planar",
                           longitude, latitude);
    if (!isnan(request->parameters[MOPLA_PARAMETER_RANGE]))
        return print_error(
            EXIT_BAD_INPUT,
            "%s and %s look like degrees, so the unit of --range is in doubt: give --lonlat for km "
            "on the sphere, or --planar for the columns' own unit",
            longitude, latitude);
    memcpy(t->columns, columns, sizeof columns);
    request->lonlat = true;
    return EXIT_DONE;
}

int take_saved_sphere(geo_request *request, bool saved_lonlat)
{
    const bool changed = saved_lonlat ? request->planar : request->lonlat;
    if (changed && isnan(request->parameters[MOPLA_PARAMETER_RANGE]))
        return print_error(EXIT_BAD_INPUT, "the range in %s is %s: leave out --%s, or give --range too",
                           request->model, saved_lonlat ? "in km on the sphere" : "on a plane",
                           saved_lonlat ? "planar" : "lonlat");
    request->lonlat = saved_lonlat != changed;
    return EXIT_DONE;
}
