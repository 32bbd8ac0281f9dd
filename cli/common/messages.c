#include "cli/common/messages.h"

#include <stdarg.h>
#include <stdio.h>

static error_text last;
static bool hides_warnings, hides_all;

void silence_all_messages(void)
{
    hides_all = true;
}

void silence_warnings(bool silent)
{
    hides_warnings = silent;
}

int print_error(int exit_status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(last.text, sizeof last.text, format, arguments);
    va_end(arguments);
    fflush(stdout);
    if (!hides_all && !(hides_warnings && exit_status == EXIT_DONE))
        fprintf(stderr, "mopla: %s\n", last.text);
    return exit_status;
}

error_text last_error(void)
{
    return last;
}

int exit_status_for(mopla_status status)
{
    switch (status) {
    case MOPLA_OK:
        return EXIT_DONE;
    case MOPLA_NOT_CONVERGED:
    case MOPLA_SINGULAR:
    case MOPLA_NOT_DEFINITE:
    case MOPLA_OVERFLOW:
    case MOPLA_CALLBACK_FAILED:
        return EXIT_NUMERICAL;
    case MOPLA_INVALID_INPUT:
    case MOPLA_NOT_SYMMETRIC:
        return EXIT_BAD_INPUT;
    case MOPLA_CANCELLED:
        return EXIT_INTERRUPTED;
    case MOPLA_OUT_OF_MEMORY:
    case MOPLA_DEVICE_ERROR:
    case MOPLA_CANNOT_WRITE:
        break;
    }
    return EXIT_RESOURCE;
}
