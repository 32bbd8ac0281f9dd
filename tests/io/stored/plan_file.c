/* Plans as YAML. */
#include "tests/support/support.h"

#define HEAD "version: 1\nbuffers:\n"

static char *rewritten(const char *text)
{
    OK(mopla_plan_read(ctx, write_file("plan.yaml", text)));
    OK(mopla_plan_write(ctx, "out.yaml"));
    return read_file("out.yaml");
}

START_TEST(what_people_type_means_the_same_and_reads_back)
{
    const char *expected =
        "# A precision plan for Mopla.\n" HEAD "  matrix:\n    format: fp32\n"
        "  a:\n    range: [-0.1, 120]\n    absolute_tolerance: 0.01\n    format: fixed16\n    point: 8\n"
        "  b:\n    range: [-0.1, 120]\n    format: fp16\n    scale: 0.25\n";
    const char *const texts[] = {expected,
                                 "\xef\xbb\xbf# mine\r\n---\r\nBuffers:\r\n\r\n    MATRIX: FP32  # short\r\n "
                                 "   a:\r\n        Range: &r\r\n"
                                 "          - \xe2\x88\x92"
                                 "0,1\r\n          - 1.2D2\r\n        absolute_tolerance: '1e-2'\r\n"
                                 "    b: {range: *r, scale: .25, format: fp16}\r\nVersion: 1.0\r\n",
                                 "{\"version\": 1, \"buffers\": {\"matrix\": \"fp32\", \"a\": {\"range\": "
                                 "[-0.1, 120], \"absolute_tolerance\": 0.01},"
                                 "\"b\": {\"range\": [-0.1, 120], \"format\": \"fp16\", \"scale\": 0.25}}}"};
    for (int k = 0; k < 3; k++)
        ck_assert_str_eq(rewritten(texts[k]), expected);
    ck_assert_str_eq(rewritten(HEAD), "# A precision plan for Mopla.\n" HEAD);
}

static const struct {
    const char *text, *words;
} faults[] = {
    {"", "is empty"},
    {"buffers:\n  a: fp32", "line 1: a plan needs the line 'version: 1'"},
    {"novel: 1\nversion: 2", "line 2: the plan has version 2, and this Mopla reads version 1"},
    {"version: 1\nbuffer:", "line 2: unknown key 'buffer'"},
    {HEAD "  a:\n    tolerence: 1", "line 4: unknown key 'tolerence': the keys here are range, tolerance"},
    {HEAD "  a:\n    format: fp8", "line 4: unknown format 'fp8': the formats are auto, fp64"},
    {HEAD "  a: fp32\n  b: fp32\n  A: fp16", "line 5: conflicting entries for 'a': line 3"},
    {HEAD "  a: {format: fp32,\n    format: fp16}", "line 4: format is given twice"},
    {HEAD "  a: [", "line 4: malformed YAML"},
    {HEAD "\ta: fp32", "line 3: malformed YAML"},
    {HEAD "  a: *nowhere", "line 3: malformed YAML"},
    {HEAD "\n  \xff: fp32", "line 4: malformed YAML"},
    {HEAD "  a: [[[[[[[[]]]]]]]]", "line 3: the YAML is nested more than"},
    {HEAD "---\n" HEAD, "line 3: a second YAML document"},
    {HEAD "  - a: fp32", "line 3: buffers needs a line for each id"},
    {HEAD "  a:\n  format: fp32", "line 3: a buffer needs a format"},
    {HEAD "  a b: fp32", "line 3: 'a b' is not an id"},
    {HEAD "  a: {range: [0,5, 1,5]}", "line 3: range needs two numbers"},
    {HEAD "  a: {range: [2, 1]}", "line 3: buffer 'a': the range is 2 to 1"},
    {HEAD "  a: {range: [0, inf]}", "line 3: the value 'inf' is not finite"},
    {HEAD "  a: {tolerance: 1%}", "line 3: '1%' is not a number"},
    {HEAD "  a: {tolerance: 5}", "is relative"},
    {HEAD "  a: {format: fp16, scale: 3}", "not a power of two"},
    {HEAD "  a: {format: fp16, point: 3}", "point is for fixed16"},
    {HEAD "  a: {format: fixed16, point: 8, range: [0, 200]}", "does not fit fixed16"},
    {HEAD "  a: {format: bf16, tolerance: 1e-3, range: [0, 1]}", "bf16 cannot meet the tolerance"},
    {HEAD "  basis: fixed16", "line 3: buffer 'basis': it needs a floating format"},
    {HEAD "  ranks: {range: [0, 1]}", "the solver scales it"},
};

START_TEST(a_fault_names_its_line_and_changes_nothing)
{
    const char *before = rewritten(HEAD "  kept: fp16");
    for (size_t k = 0; k < sizeof faults / sizeof *faults; k++) {
        FAILS(mopla_plan_read(ctx, write_file("bad.yaml", faults[k].text)), MOPLA_INVALID_INPUT,
              faults[k].words);
        OK(mopla_plan_write(ctx, "out.yaml"));
        ck_assert_str_eq(read_file("out.yaml"), before);
    }
    mopla_buffer *buffer;
    OK(mopla_plan_read(ctx, write_file("bad.yaml", HEAD "  a: fixed16")));
    FAILS(mopla_buffer_create(ctx, "a", 1, &buffer), MOPLA_INVALID_INPUT,
          "line 3: buffer 'a': fixed16 needs a range");
}

START_TEST(its_limits_hold_and_the_largest_plan_is_within_them)
{
    char *text = scratch(300000, 1), id[64];
    FAILS(mopla_plan_read(ctx, write_file("deep", memset(text, '[', 250000))), MOPLA_INVALID_INPUT, "nested");
    FAILS(mopla_plan_read(ctx, write_file("long", memset(text, '#', 299999))), MOPLA_INVALID_INPUT,
          "256 KiB");
    const mopla_plan_entry entry = {sizeof entry, -1e-100 / 3, 1e-100 / 3, 1e-6 / 3,
                                    1e-120 / 3,   MOPLA_AUTO,  0};
    for (int k = 0; k <= MOPLA_MAX_PLAN_IDS; k++) {
        snprintf(id, sizeof id, "a%062d", k);
        ck_assert((mopla_plan_declare(ctx, id, &entry) == MOPLA_OK) == (k < MOPLA_MAX_PLAN_IDS));
    }
    ck_assert(strstr(mopla_context_message(ctx), "limit of 500 ids"));
    OK(mopla_plan_write(ctx, "plan.yaml.gz"));
    use_threads(1);
    OK(mopla_plan_read(ctx, "plan.yaml.gz"));
}

TEST_FILE(host, plan_file)
{
    tcase_add_test(tests, what_people_type_means_the_same_and_reads_back);
    tcase_add_test(tests, a_fault_names_its_line_and_changes_nothing);
    tcase_add_test(tests, its_limits_hold_and_the_largest_plan_is_within_them);
}
