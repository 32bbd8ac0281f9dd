#include <stdarg.h>
#include <stdio.h>

#include "core/context.h"

void context_set_message(mopla_context *ctx, const char *format, ...)
{
    char message[MESSAGE_BYTES]; /* an argument may be the old message */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(ctx->message, message, sizeof message);
}
