/* Graphs of kernels, each of which depends on the one before. A node keeps its arguments as they were when it
 * was added. */
#include <map>

#include "tests/emulator/emulator.h"

using namespace emulator;

struct CUgraph_st {
    std::vector<kernel_launch> nodes;
};

struct CUgraphExec_st {
    std::vector<kernel_launch> nodes;
};

kernel_launch *emulator::graph_node;

using kernel_launcher = cudaError_t (*)(const cudaKernelNodeParams *);
static std::map<const void *, kernel_launcher> launchers;

/* A handle that stands for the first `count` nodes. */
static cudaGraphNode_t node_handle(size_t count)
{
    return reinterpret_cast<cudaGraphNode_t>(count); // NOLINT(performance-no-int-to-ptr)
}

extern "C" {

void emulator_know_kernel(const void *kernel, kernel_launcher launch)
{
    const std::lock_guard lock(api);
    launchers[kernel] = launch;
}

cudaError_t cudaGraphCreate(cudaGraph_t *graph, unsigned)
{
    const std::lock_guard lock(api);
    *graph = new CUgraph_st;
    counted->live++;
    return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph)
{
    destroy_handle(graph);
    return cudaSuccess;
}

/* The types of a kernel's arguments are known only once it has been launched by itself. */
cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
                                   size_t after_count, const cudaKernelNodeParams *parameters)
{
    const std::lock_guard lock(api);
    require_modelled(launchers.count(parameters->func) > 0, __func__);
    if (!graph->nodes.empty() && (after_count != 1 || *after != node_handle(graph->nodes.size())))
        fail("a graph's kernel does not depend on the one before");
    graph_node = &graph->nodes.emplace_back();
    const cudaError_t error = launchers[parameters->func](parameters);
    graph_node = nullptr;
    *node = node_handle(graph->nodes.size());
    return error;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *executable, cudaGraph_t graph, unsigned long long)
{
    const std::lock_guard lock(api);
    *executable = new CUgraphExec_st{graph->nodes};
    counted->live++;
    return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable)
{
    destroy_handle(executable);
    return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream)
{
    const std::lock_guard lock(api);
    counts.launches++;
    for (const kernel_launch &node : executable->nodes)
        enqueue_kernel(node, stream);
    return fault;
}
}
