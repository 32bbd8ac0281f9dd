/* NVML, which comes with the driver. Toolkits may lack its header, so the few calls are declared here. */
#include <cmath>

#include <dlfcn.h>

#include "benchmarks/gpu/common.h"

/* Each returns 0 on success, and a device handle is a pointer. */
template <typename... Arguments> static bool nvml(const char *name, Arguments... arguments)
{
    static void *const library = [] {
        void *handle = dlopen("libnvidia-ml.so.1", RTLD_NOW);
        const auto start = reinterpret_cast<int (*)()>(handle ? dlsym(handle, "nvmlInit_v2") : nullptr);
        return start && start() == 0 ? handle : nullptr;
    }();
    const auto function = reinterpret_cast<int (*)(Arguments...)>(library ? dlsym(library, name) : nullptr);
    return function && function(arguments...) == 0;
}

std::string driver_version()
{
    char version[80];
    return nvml("nvmlSystemGetDriverVersion", &version[0], unsigned(sizeof version)) ? version
                                                                                     : "unknown: no NVML";
}

/* NVML numbers the GPUs in its own way, so ours is found by its place on the bus. */
static double energy_now()
{
    char bus_id[32];
    void *device;
    unsigned long long millijoules;
    require(cudaDeviceGetPCIBusId(bus_id, sizeof bus_id, mopla_context_gpu(context())));
    return nvml("nvmlDeviceGetHandleByPciBusId_v2", &bus_id[0], &device) &&
                   nvml("nvmlDeviceGetTotalEnergyConsumption", device, &millijoules)
               ? static_cast<double>(millijoules) / 1e3
               : NAN;
}

double joules(const std::function<void()> &work)
{
    const double before = energy_now();
    if (std::isnan(before))
        return NAN;
    int runs = 0;
    for (double elapsed = 0; elapsed < 3; runs++) /* the counter steps about every 100 ms */
        elapsed += gpu_seconds(work);
    return (energy_now() - before) / runs;
}
