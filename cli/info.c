#include "cli/info.h"

#include <inttypes.h>
#include <stdio.h>

#include "cli/common/flags.h"
#include "cli/common/print.h"

static json_t *list_gpus(mopla_context *ctx)
{
    json_t *gpus = json_array();
    mopla_gpu_info gpu = MOPLA_GPU_INFO_INIT;
    for (int index = 0; mopla_gpu_describe(ctx, index, &gpu) == MOPLA_OK; index++)
        json_array_append_new(gpus,
                              json_pack("{so ss sI so}", "device", json_sprintf("cuda:%d", index), "name",
                                        gpu.name, "memory_bytes", (json_int_t)gpu.memory_bytes,
                                        "compute_capability", json_sprintf("%d.%d", gpu.major, gpu.minor)));
    return gpus;
}

static void print_gpus(mopla_context *ctx)
{
    mopla_gpu_info gpu = MOPLA_GPU_INFO_INIT;
    int index = 0;
    for (; mopla_gpu_describe(ctx, index, &gpu) == MOPLA_OK; index++)
        printf("%-17scuda:%d  %s, %s, compute capability %d.%d\n", index == 0 ? "GPUs" : "", index, gpu.name,
               bytes_text(gpu.memory_bytes).text, gpu.major, gpu.minor);
    if (index == 0)
        printf("GPUs             %s\n", mopla_context_message(ctx));
}

static void describe_build(const invocation *run)
{
    const char *instruction_set = mopla_context_instruction_set(run->ctx);
    const int threads = mopla_context_threads(run->ctx);
    if (run->json) {
        print_json(json_pack("{ss ss si ss so}", "version", mopla_version(), "instruction_set",
                             instruction_set, "threads", threads, "blas", mopla_blas_name(), "gpus",
                             list_gpus(run->ctx)));
    } else if (!run->quiet) {
        printf("version          %s\ninstruction set  %s\nthreads          %d\nBLAS             %s\n",
               mopla_version(), instruction_set, threads, mopla_blas_name());
        print_gpus(run->ctx);
    }
}

static mopla_status describe_matrix(const invocation *run, const mopla_csr *csr)
{
    mopla_csr_info info = MOPLA_CSR_INFO_INIT;
    const mopla_status status = mopla_csr_describe(run->ctx, csr, &info);
    if (status != MOPLA_OK)
        return status;
    if (run->json)
        print_json(json_pack("{sI sI sI sb so so}", "rows", (json_int_t)csr->rows, "cols",
                             (json_int_t)csr->cols, "nonzeros", (json_int_t)info.nonzeros, "symmetric",
                             info.symmetric != 0, "sum", json_finite(info.sum), "frobenius_norm",
                             json_finite(info.frobenius_norm)));
    else if (!run->quiet)
        printf("size            %" PRId64 " x %" PRId64 "\nnon-zeros       %" PRId64 "\nsymmetric       %s\n"
               "sum             %.17g\nFrobenius norm  %.17g\n",
               csr->rows, csr->cols, info.nonzeros, info.symmetric ? "yes" : "no", info.sum,
               info.frobenius_norm);
    return MOPLA_OK;
}

int info_command(const invocation *tuning, int argc, char **argv)
{
    const command_usage usage = {"info [MATRIX]",
                                 "Describe a matrix's file or, without one, this build and machine.",
                                 "info matrix.mtx.gz --json", .flags = NULL};
    invocation run;
    int exit_status;
    if (!invocation_begin(&run, tuning, &usage, argc, argv, &exit_status))
        return exit_status;
    mopla_status status = MOPLA_OK;
    mopla_csr *csr = NULL;
    if (!run.operand)
        describe_build(&run);
    else if ((status = mopla_csr_read(run.ctx, run.operand, &csr)) == MOPLA_OK)
        status = describe_matrix(&run, csr);
    exit_status = conclude(&run, status);
    mopla_csr_destroy(csr);
    return invocation_end(&run, exit_status);
}
