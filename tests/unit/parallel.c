/* The division of a loop into tasks. */
#include "core/parallel.h"

#include "tests/support/support.h"

enum { ITEMS = 100003, GRAIN = 8 };

static void add_reciprocals(const void *data, parallel_task *task)
{
    (void)data;
    task->sums[2] = (double)(task->begin % GRAIN);
    for (int64_t i = task->begin; i < task->end; i++) {
        task->sums[0] += 1 / (double)(i + 1);
        task->sums[1] += (double)i;
    }
}

START_TEST(tasks_cover_the_range_and_sum_alike_on_any_threads)
{
    double sums[3][3];
    for (int threads = 1; threads <= 3; threads++) {
        use_threads(threads);
        ck_assert_int_le(parallel_sum(ctx, ITEMS, GRAIN, add_reciprocals, NULL, sums[threads - 1], 3),
                         MAX_TASKS);
        EXPECT_SAME(sums[threads - 1], sums[0], 3);
    }
    EXPECT_NEAR(sums[0][1], ITEMS * (ITEMS - 1.0) / 2, 0);
    EXPECT_NEAR(sums[0][2], 0, 0);
}
END_TEST

static int64_t first_multiple(const void *data, int64_t begin, int64_t end)
{
    const int64_t step = *(const int64_t *)data, found = divide_up(max64(begin, 1), step) * step;
    return found < end ? found : -1;
}

START_TEST(a_search_returns_the_least_item)
{
    use_threads(3);
    ck_assert_int_eq(parallel_find(ctx, ITEMS, GRAIN, first_multiple, &(int64_t){30011}), 30011);
    ck_assert_int_eq(parallel_find(ctx, ITEMS, GRAIN, first_multiple, &(int64_t){ITEMS}), -1);
}
END_TEST

START_TEST(threads_pause_for_longer_while_they_go_on_losing)
{
    team_record team = {0};
    team_record_add(&team, 2, 0.015, 1);
    team_record_add(&team, 2, -0.004, 2);
    ck_assert(team.alone_until == 0); /* earlier gains outweigh one interruption */
    team_record_add(&team, 2, -0.02, 3);
    const double pause = team.alone_until - 3;
    ck_assert(pause > 0);
    team_record_add(&team, 2, -0.004, 4);
    EXPECT_NEAR(team.alone_until, 4 + 2 * pause, 1e-12);
    team_record_add(&team, 2, 1, 5);
    team_record_add(&team, 2, -0.1, 6);
    EXPECT_NEAR(team.alone_until, 6 + pause, 1e-12);
}

TEST_FILE(unit, parallel)
{
    tcase_add_test(tests, tasks_cover_the_range_and_sum_alike_on_any_threads);
    tcase_add_test(tests, threads_pause_for_longer_while_they_go_on_losing);
    tcase_add_test(tests, a_search_returns_the_least_item);
}
