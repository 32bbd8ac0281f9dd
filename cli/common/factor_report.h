/* Dense factors in summaries and JSON: Cholesky in factor_report.c, and LU with its flags in lu_report.c. */
#ifndef MOPLA_CLI_COMMON_FACTOR_REPORT_H
#define MOPLA_CLI_COMMON_FACTOR_REPORT_H

#include <stdio.h>

#include <jansson.h>

#include "cli/common/flags.h"

typedef struct factor_summary {
    mopla_cholesky_info report;
    double shares[64]; /* the fraction of tiles that are dense in each format; at MOPLA_AUTO, dropped */
    double low_rank_share;
} factor_summary;

factor_summary summarise_factor(const mopla_operator *factor);
const char *tile_format_name(mopla_format format);
void print_factor(FILE *stream, const mopla_operator *factor);
void add_factor_json(json_t *object, json_t *buffers, const mopla_operator *factor);

#define UPDATES "auto|fp32|tf32|fp16"

typedef struct lu_flags {
    int arithmetic, updates;
    const char *cpu_share;
} lu_flags;

#define LU_GPU_FLAGS(lu)                                                   \
    {"updates", UPDATES, FLAG_CHOICE, &(lu).updates,                       \
     .help = "LU's mixed products on a GPU (fp16 from order 8192)"},       \
    {                                                                      \
        "cpu-share", "auto|X", FLAG_TEXT, &(lu).cpu_share,                 \
            .help = "of LU's updates beside a GPU; auto measures both (0)" \
    }

int read_lu_flags(const invocation *run, const lu_flags *flags,
                  mopla_lu_options *options); /* returns an exit status */
void print_lu(FILE *stream, const mopla_operator *factors);
void print_refinement(FILE *stream, const mopla_refine_report *report);
void add_lu_json(json_t *object, json_t *buffers, const mopla_operator *factors);
void add_refinement_json(json_t *object, const mopla_refine_report *report);

#endif
