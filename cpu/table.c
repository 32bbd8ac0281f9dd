#include "cpu/kernels.h"

#define QUOTE(name) #name
#define NAME_OF(isa) QUOTE(isa)

static const sparse_kernels cpu_sparse = {
    .multiply = ISA_NAME(cpu_multiply),
    .extract_blocks = ISA_NAME(cpu_extract_blocks),
    .invert_blocks = ISA_NAME(cpu_invert_blocks),
    .pack_blocks = ISA_NAME(cpu_pack_blocks),
    .blocks_descend = ISA_NAME(cpu_blocks_descend),
    .blocks_apply = ISA_NAME(cpu_blocks_apply),
    .relax = ISA_NAME(cpu_relax),
    .widen_slices = ISA_NAME(cpu_widen_slices),
    .relax_image = ISA_NAME(cpu_relax_image),
    .pass_rows = ISA_NAME(cpu_pass_rows),
};

const backend ISA_NAME(cpu_backend) = {
    .device = "cpu",
    .instruction_set = NAME_OF(ISA),
    .queued_iterations = 1,
    .memory = &cpu_memory,
    .vector = &ISA_NAME(cpu_vector),
    .sparse = &cpu_sparse,
    .csr = &ISA_NAME(cpu_csr),
    .sweep = &ISA_NAME(cpu_sweep),
    .dense = &ISA_NAME(cpu_dense),
    .tiles = &ISA_NAME(cpu_tiles),
    .graph = &ISA_NAME(cpu_graph),
};
