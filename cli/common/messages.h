/* Exit statuses, and the messages on standard error that go with them. */
#ifndef MOPLA_CLI_COMMON_MESSAGES_H
#define MOPLA_CLI_COMMON_MESSAGES_H

#include <stdbool.h>

#include <mopla/mopla.h>

enum { EXIT_DONE = 0, EXIT_NUMERICAL = 1, EXIT_BAD_INPUT = 2, EXIT_RESOURCE = 3, EXIT_INTERRUPTED = 130 };

/* On failure, set `status` and go to `done`. */
#define TRY(call)                          \
    do {                                   \
        if ((status = (call)) != MOPLA_OK) \
            goto done;                     \
    } while (0)

/* Return any exit status but EXIT_DONE at once. For functions that hold no resources. */
#define PASS_EXIT(call)            \
    do {                           \
        const int passed = (call); \
        if (passed != EXIT_DONE)   \
            return passed;         \
    } while (0)

/* A few words for a message or a summary, which a function can return by value. */
typedef struct short_text {
    char text[96];
} short_text;

/* Print "mopla: ..." on standard error, and return the exit status given. With EXIT_DONE it is a warning. */
__attribute__((format(printf, 2, 3))) int print_error(int exit_status, const char *format, ...);

void silence_warnings(bool silent);
void silence_all_messages(void); /* for every rank but the first */

/* The last message, even if it was silenced, so that a rank can pass it to the first. */
typedef struct error_text {
    char text[2048];
} error_text;
error_text last_error(void);

int exit_status_for(mopla_status status);

#endif
