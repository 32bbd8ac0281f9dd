#include <mopla/status.h>

#define TEXT(x) #x
#define VERSION(major, minor, patch) TEXT(major) "." TEXT(minor) "." TEXT(patch)

const char *mopla_version(void)
{
    return VERSION(MOPLA_VERSION_MAJOR, MOPLA_VERSION_MINOR, MOPLA_VERSION_PATCH);
}

const char *mopla_status_name(mopla_status status)
{
    static const char *const names[] = {
        [MOPLA_OK] = "ok",
        [MOPLA_NOT_CONVERGED] = "not converged",
        [MOPLA_SINGULAR] = "singular",
        [MOPLA_OVERFLOW] = "overflow",
        [MOPLA_INVALID_INPUT] = "invalid input",
        [MOPLA_NOT_SYMMETRIC] = "not symmetric",
        [MOPLA_OUT_OF_MEMORY] = "out of memory",
        [MOPLA_DEVICE_ERROR] = "device error",
        [MOPLA_CANNOT_WRITE] = "cannot write",
        [MOPLA_NOT_DEFINITE] = "not positive definite",
        [MOPLA_CANCELLED] = "cancelled",
        [MOPLA_CALLBACK_FAILED] = "callback failed",
    };
    return (size_t)status < sizeof names / sizeof *names ? names[status] : "unknown status";
}
