/* The caller's sites as points in three dimensions, in an order that keeps near ones together. */
#ifndef MOPLA_SOLVERS_GEOSTAT_MODEL_SITES_H
#define MOPLA_SOLVERS_GEOSTAT_MODEL_SITES_H

#include "solvers/geostat/model/correlation.h"

typedef struct site_point {
    double at[3];
    int64_t index; /* in the caller's order */
} site_point;

/* Read and check a caller's struct and its arrays. `what` names one site in messages. */
mopla_status sites_read(mopla_context *ctx, const char *what, const mopla_sites *given, mopla_sites *sites);

/* The same on all processes, which must have the same sites. */
mopla_status sites_read_together(mopla_context *ctx, const char *what, const mopla_sites *given,
                                 mopla_sites *sites);

void sites_locate(const mopla_sites *sites, site_point *places);

mopla_status sites_check_values(mopla_context *ctx, const mopla_sites *sites, const double *values);

/* repeats.c. As "7 repeats 3, 8 repeats 3", or "" if none does. */
enum { REPEAT_NAME_BYTES = 288 };
mopla_status sites_name_repeats(mopla_context *ctx, const mopla_sites *sites, const double *values,
                                char names[REPEAT_NAME_BYTES]);

/* longitude.c */
mopla_status sites_find_west(mopla_context *ctx, const mopla_sites *sites, double *west);

/* By position and then by index, which puts duplicates side by side. */
void sort_by_position(int64_t count, site_point *places);
bool same_position(const site_point *a, const site_point *b);

/* A k-d order. Each cut falls on a multiple of tile_size, so that a tile's sites are one box of the tree. */
void kd_order(int64_t count, int64_t tile_size, site_point *places);

/* The diagonal of the box around them. */
double extent_of(int64_t count, const site_point *places);

double distance_between(const site_point *a, const site_point *b);

/* The mean logarithm of the distances between sites that follow each other, and so in k-d order are near. NaN
 * if all are in one place. */
double log_spacing(int64_t count, const site_point *places);

/* In back-end memory; free p->x. */
mopla_status points_create(mopla_context *ctx, int64_t count, const site_point *places, points *p);

#endif
