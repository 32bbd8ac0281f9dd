#include "cli/common/trial.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/common/flags.h"
#include "cli/common/messages.h"
#include "cli/common/ranks.h"

double trial_time_limit(const invocation *run)
{
    return run->trial ? run->trial->measures->time_limit : INFINITY;
}

static double relative_error(int64_t n, const double *answer, const double *reference, int norm)
{
    double difference = 0, size = 0;
    for (int64_t i = 0; i < n; i++) {
        const double gap = fabs(answer[i] - reference[i]);
        difference = norm == 1 ? difference + gap : hypot(difference, gap);
        size = norm == 1 ? size + fabs(reference[i]) : hypot(size, reference[i]);
    }
    return difference == 0 ? 0 : difference / size;
}

int trial_answer(const invocation *run, mopla_status status, double seconds, int64_t n, const double *answer,
                 int norm)
{
    trial *t = run->trial;
    t->answered = true;
    t->status = status;
    t->measures->seconds = seconds;
    t->measures->error = 0;
    if (status != MOPLA_OK || !ranks_is_first())
        return EXIT_DONE;
    if (!t->measures->is_reference)
        t->measures->error = relative_error(n, answer, t->reference, norm);
    else if ((t->reference = malloc((size_t)(n + 1) * sizeof *answer)))
        memcpy(t->reference, answer, (size_t)n * sizeof *answer);
    else
        t->exit_status = print_error(EXIT_RESOURCE, "out of memory");
    return t->exit_status;
}
