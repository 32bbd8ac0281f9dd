/* The caller's sites as points in space and time, in an order that keeps near ones together. */
#ifndef MOPLA_SOLVERS_GEOSTAT_MODEL_SITES_H
#define MOPLA_SOLVERS_GEOSTAT_MODEL_SITES_H

#include "solvers/geostat/model/correlation.h"

/* What a point's coordinates are. Those in space come first, three for the sphere; then any time; then zeros.
 */
typedef struct site_space {
    int axes; /* in space */
    bool has_time;
} site_space;

static inline site_space space_of(const mopla_sites *sites)
{
    return (site_space){sites->on_sphere ? 3 : sites->dimensions, sites->times != NULL};
}

typedef struct site_point {
    double at[MOST_AXES], noise;
    int64_t index; /* in the caller's order */
} site_point;

/* Read and check a caller's struct and its arrays. `what` names one site in messages. */
mopla_status sites_read(mopla_context *ctx, const char *what, const mopla_sites *given, mopla_sites *sites);

/* As sites_read, and refuse sites that differ between processes. Collective. */
mopla_status sites_read_together(mopla_context *ctx, const char *what, const mopla_sites *given,
                                 mopla_sites *sites);

void sites_locate(const mopla_sites *sites, site_point *places);

mopla_status sites_check_values(mopla_context *ctx, const mopla_sites *sites, const double *values);

/* repeats.c. Repeated rows are named as "7 repeats 3, 8 repeats 3", or "" if there are none. */
enum { REPEAT_NAME_BYTES = 288 };
mopla_status sites_name_repeats(mopla_context *ctx, const mopla_sites *sites, const double *values,
                                char names[REPEAT_NAME_BYTES]);

/* longitude.c. Find the longitude from which a linear mean on the sphere counts: the middle of the widest gap
 * between sites. */
mopla_status sites_find_west(mopla_context *ctx, const mopla_sites *sites, double *west);

/* Sort by position, noise and index, which puts duplicates side by side. */
void sort_by_position(int64_t count, site_point *places);
bool same_position(const site_point *a, const site_point *b);

/* Two sites whose covariance only a nugget keeps from being singular. */
static inline bool are_duplicates(const site_point *a, const site_point *b)
{
    return a->noise == 0 && b->noise == 0 && same_position(a, b);
}

/* Sort into k-d order. Each cut falls on a multiple of tile_size, so that a tile's sites are one box of the
 * tree. */
void kd_order(int64_t count, int64_t tile_size, site_point *places);

/* How many of a box's sites its first half has. */
static inline int64_t kd_cut(int64_t count, int64_t tile_size)
{
    return count > tile_size ? divide_up(count, tile_size) / 2 * tile_size : count / 2;
}

/* The length of the diagonal of the sites' bounding box, on the axes from `first` to `end`. */
double extent_of(int64_t count, const site_point *places, int first, int end);

double distance_between(const site_point *a, const site_point *b);

/* The mean logarithm of the distances between sites that follow each other, and so in k-d order are near. NaN
 * if all are in one place. */
double log_spacing(int64_t count, const site_point *places);

#endif
