/* Choosing formats, and buffers that follow them. examples/planned.c has the kernels on the device's side. */
#include "tests/support/support.h"

static mopla_plan_entry ranged(double lowest, double highest, double tolerance, double absolute_tolerance)
{
    return (mopla_plan_entry){sizeof(mopla_plan_entry), lowest,     highest, tolerance,
                              absolute_tolerance,       MOPLA_AUTO, 0};
}

static mopla_plan_info planned(const char *id)
{
    mopla_plan_info info = MOPLA_PLAN_INFO_INIT;
    OK(mopla_plan_describe(ctx, id, &info));
    return info;
}

static mopla_buffer *buffer_of(const char *id, int64_t n)
{
    mopla_buffer *buffer;
    OK(mopla_buffer_create(ctx, id, n, &buffer));
    return buffer;
}

static mopla_status put_values(const char *id, int64_t n, const double *values, double *stored)
{
    mopla_buffer *buffer = buffer_of(id, n);
    const mopla_status status = mopla_buffer_pack(buffer, values);
    if (stored)
        OK(mopla_buffer_unpack(buffer, stored));
    mopla_buffer_destroy(buffer);
    return status;
}

static const struct {
    double lowest, highest, tolerance, absolute_tolerance;
    mopla_format format;
} choices[] = {
    {0, 120, NAN, 0.01, MOPLA_FIXED16},
    {0, 120, NAN, 0.001, MOPLA_FP32},
    {-1, 1, NAN, 1e-9, MOPLA_FIXED32},
    {1, 2, 1e-4, NAN, MOPLA_FIXED16},
    {-5, 5, 1e-3, NAN, MOPLA_FP16},
    {1e40, 1e45, 1e-3, NAN, MOPLA_FP16},
    {1e-20, 1e20, 1e-2, NAN, MOPLA_BF16},
    {1e-99, 1e99, 0.1, NAN, MOPLA_SEG16},
    {-1, 1, 1e-7, NAN, MOPLA_FP32},
    {-1, 1, 1e-3, 0, MOPLA_SEG32},
    {-1, 1, 1e-10, NAN, MOPLA_SEG48},
    {-1, 1, 1e-15, NAN, MOPLA_FP64},
    {NAN, NAN, 1e-6, NAN, MOPLA_SEG32},
    {NAN, NAN, NAN, 1, MOPLA_FP64},
    {0, 1, NAN, NAN, MOPLA_FP64},
    {0, 0, 1e-3, NAN, MOPLA_SEG16},
    {-DBL_MAX, DBL_MAX, 0.1, NAN, MOPLA_FP64},
};

START_TEST(the_narrowest_format_that_meets_the_tolerance_is_chosen)
{
    for (size_t k = 0; k < sizeof choices / sizeof *choices; k++) {
        const mopla_plan_entry e = ranged(choices[k].lowest, choices[k].highest, choices[k].tolerance,
                                          choices[k].absolute_tolerance);
        OK(mopla_plan_set(ctx, "a", &e));
        EXPECT(planned("a").format == choices[k].format, "case %zu has %s", k,
               mopla_format_name(planned("a").format));
    }
}

START_TEST(every_value_of_a_random_range_keeps_its_tolerance)
{
    enum { N = 40 };
    mopla_format_set seen = 0;
    for (int round = 0; round < 400; round++) {
        const double *r = random_values(N + 5), top = pow(10, (round % 4 ? 30 : 290) * r[N]);
        const double least = top * pow(10, -(round % 7 ? 6 : 15) * fabs(r[N + 1]));
        const mopla_plan_entry e =
            ranged(round % 3 ? least : -top, top, pow(10, -1 - 12 * r[N + 2] * r[N + 2]),
                   round % 2 ? 0 : top * pow(10, -12 * fabs(r[N + 3])));
        double values[N], stored[N];
        for (int i = 0; i < N; i++)
            values[i] = i < 2 ? (i ? e.lowest : e.highest) : fmin(top, least * pow(top / least, fabs(r[i])));
        OK(mopla_plan_set(ctx, "a", &e));
        OK(put_values("a", N, values, stored));
        for (int i = 0; i < N; i++)
            EXPECT_NEAR(stored[i], values[i], fmax(e.tolerance * fabs(values[i]), e.absolute_tolerance));
        OK(put_values("a", N, stored, values));
        EXPECT_SAME(values, stored, N);
        seen |= (mopla_format_set)1 << planned("a").format;
    }
    ck_assert_int_ge(__builtin_popcountll(seen), 7);
}

/* Around the midpoints of neighbouring codes, from the subnormals up to the largest. */
START_TEST(the_branchless_encoder_gives_the_same_codes)
{
    for (mopla_format format = MOPLA_FP32; mopla_format_name(format); format++) {
        const int bits = mopla_format_bits(format);
        for (uint64_t k = 0; k < 1 << 17; k++) {
            const uint64_t code = (k / 2 << (bits - 16)) + k % 2;
            const double middle = mopla_decode(format, code) / 2 + mopla_decode(format, code + 1) / 2;
            const double values[] = {middle, nextafter(middle, 0), nextafter(middle, 2 * middle)};
            for (int i = 0; i < 3 && isfinite(middle); i++)
                if ((mopla_codec_encode_held(format, values[i]) ^ mopla_encode(format, values[i]))
                    << (64 - bits))
                    ck_abort_msg("%a in %s", values[i], mopla_format_name(format));
        }
    }
}

START_TEST(transfers_move_the_codes_alone)
{
    enum { N = 1001 };
    mopla_plan_entry e = ranged(-1, 1, NAN, NAN);
    e.format = (mopla_format)_i;
    OK(mopla_plan_declare(ctx, "a", &e));
    mopla_buffer *buffer = buffer_of("A", N);
    mopla_buffer_view view = MOPLA_BUFFER_VIEW_INIT;
    double *values = random_values(N), *stored = filled(N, 0), room[N];
    OK(mopla_buffer_pack(buffer, values));
    OK(mopla_buffer_upload(buffer));
    if (on_gpu())
        OK(mopla_buffer_pack(buffer, stored));
    OK(mopla_buffer_download(buffer));
    OK(mopla_buffer_unpack(buffer, stored));
    OK(mopla_buffer_get_view(buffer, MOPLA_SIDE_HOST, &view));
    EXPECT_SAME(mopla_get_span(&view, 3, N - 3, room), stored + 3, N - 3);
    for (int i = 0; i < N; i++) {
        EXPECT_NEAR(stored[i], values[i], mopla_format_roundoff(e.format));
        mopla_put(&view, i, -values[i]);
        EXPECT(mopla_get(&view, i) == -stored[i], "value %d", i);
    }
    ck_assert_int_eq(mopla_buffer_bytes(buffer), N * mopla_format_bits(e.format) / 8);
    ck_assert_int_eq(mopla_buffer_bytes_moved(buffer), on_gpu() ? 2 * mopla_buffer_bytes(buffer) : 0);
    mopla_buffer_destroy(buffer);
}

START_TEST(a_value_out_of_range_is_reported_by_whatever_comes_next)
{
    const mopla_plan_entry e = ranged(0, 100, NAN, 0.01);
    mopla_plan_entry half = MOPLA_PLAN_ENTRY_INIT;
    half.format = MOPLA_FP16;
    OK(mopla_plan_declare(ctx, "a", &e));
    OK(mopla_plan_declare(ctx, "half", &half));
    FAILS(put_values("a", 3, VECTOR(1, 100.5, 2), NULL), MOPLA_OVERFLOW,
          "'a': the host put 100.5 in it, which is outside its planned range, 0 to 100");
    FAILS(put_values("a", 1, VECTOR(-1e-9), NULL), MOPLA_OVERFLOW, "-1e-09");
    FAILS(put_values("a", 1, VECTOR(-NAN), NULL), MOPLA_OVERFLOW, "NaN");
    FAILS(put_values("other", 1, VECTOR(-INFINITY), NULL), MOPLA_OVERFLOW, "infinity");
    FAILS(put_values("half", 1, VECTOR(7e4), NULL), MOPLA_OVERFLOW, "its format's range, -65504 to 65504");

    mopla_buffer *passing = buffer_of("a", 1), *result = buffer_of("other", 1);
    mopla_buffer_view view = MOPLA_BUFFER_VIEW_INIT;
    OK(mopla_buffer_get_view(passing, MOPLA_SIDE_HOST, &view));
    mopla_put(&view, 0, 1e6);
    mopla_put(&view, 0, 1);
    mopla_buffer_destroy(passing);
    FAILS(mopla_buffer_download(result), MOPLA_OVERFLOW, "1000000");
    OK(mopla_buffer_download(result));
    mopla_buffer_destroy(result);
}

START_TEST(an_id_has_one_meaning)
{
    mopla_plan_entry e = ranged(0, 1, 1e-3, NAN);
    mopla_buffer *buffer = buffer_of("late", 1), *none;
    OK(mopla_plan_declare(ctx, "a", &e));
    OK(mopla_plan_declare(ctx, "A", &e));
    FAILS(mopla_plan_declare(ctx, "late", &e), MOPLA_INVALID_INPUT, "while a buffer 'late' exists");
    FAILS(mopla_plan_set(ctx, "late", &e), MOPLA_INVALID_INPUT, "exists");
    FAILS(mopla_plan_begin_recording(ctx), MOPLA_INVALID_INPUT, "exists");
    mopla_buffer_destroy(buffer);
    e.highest = 2;
    FAILS(mopla_plan_declare(ctx, "a", &e), MOPLA_INVALID_INPUT, "conflicting declarations of 'a'");
    ck_assert(planned("a").highest == 1 && planned("a").mode == MOPLA_PLAN_OPEN_LOOP);
    OK(mopla_plan_set(ctx, "a", &e));
    ck_assert(planned("a").highest == 2 && planned("a").mode == MOPLA_PLAN_USER_CONTROLLED);
    ck_assert(strstr(mopla_plan_remark(ctx), "'a'"));
    OK(mopla_plan_set(ctx, "a", NULL));
    ck_assert(planned("a").highest == 1 && !*mopla_plan_remark(ctx));
    FAILS(mopla_buffer_create(ctx, "Matrix", 1, &none), MOPLA_INVALID_INPUT, "solver's own");
    FAILS(mopla_buffer_create(ctx, "a: b", 1, &none), MOPLA_INVALID_INPUT, "is not an id");
    FAILS(mopla_buffer_create(ctx, "a", -1, &none), MOPLA_INVALID_INPUT, "-1 values");
}

START_TEST(a_recording_merges_both_sides_and_widens)
{
    const mopla_plan_entry e = ranged(NAN, NAN, NAN, 0.01);
    mopla_buffer_view view = MOPLA_BUFFER_VIEW_INIT;
    OK(mopla_plan_declare(ctx, "a", &e));
    FAILS(mopla_plan_end_recording(ctx, 0), MOPLA_INVALID_INPUT, "no recording");
    OK(mopla_plan_begin_recording(ctx));
    OK(put_values("a", 3, VECTOR(3, -2, 5), NULL));
    mopla_buffer *buffer = buffer_of("a", 1);
    OK(mopla_buffer_get_view(buffer, on_gpu() ? MOPLA_SIDE_HOST : MOPLA_SIDE_DEVICE, &view));
    ck_assert(view.format == MOPLA_FP64);
    mopla_put(&view, 0, 40);
    mopla_buffer_destroy(buffer);
    OK(mopla_plan_end_recording(ctx, 0.25));
    const mopla_plan_info a = planned("a");
    ck_assert(a.mode == MOPLA_PLAN_CLOSED_LOOP && a.format == MOPLA_FIXED16 && a.lowest == -12.01 &&
              a.highest == 50.01);
    ck_assert(a.recorded_lowest[MOPLA_SIDE_HOST] == -2 &&
              a.recorded_highest[MOPLA_SIDE_HOST] == (on_gpu() ? 40 : 5));

    OK(mopla_plan_begin_recording(ctx));
    FAILS(put_values("a", 1, VECTOR(NAN), NULL), MOPLA_OVERFLOW, "NaN");
    FAILS(mopla_plan_end_recording(ctx, 0), MOPLA_OVERFLOW, "NaN");
    ck_assert(planned("a").highest == 50.01 && mopla_plan_check(ctx) == MOPLA_OK);
}

START_TEST(the_solvers_obey_it_unless_their_options_name_a_format)
{
    OK(mopla_plan_read(ctx, write_file("plan", "version: 1\nbuffers: {matrix: fp32, preconditioner: bf16, "
                                               "basis: {tolerance: 1e-6}, ranks: fp16, factor: fp32}")));
    const mopla_csr *csr = generated("transport:3");
    mopla_operator *A = packed(csr, MOPLA_AUTO), *M = blocks_of(A, 1, MOPLA_AUTO);
    const mopla_report report = expect_solved(csr, A, M, using_method(MOPLA_METHOD_GMRES));
    ck_assert(report.matrix_formats == 1 << MOPLA_FP32 && report.preconditioner_formats == 1 << MOPLA_BF16 &&
              report.basis_formats == 1 << MOPLA_SEG32);
    ck_assert(info_of(packed(csr, MOPLA_SEG32)).iteration_formats == 1 << MOPLA_SEG32);
    ck_assert_str_eq(mopla_plan_remark(ctx),
                     "nothing used the plan's entry for 'factor' (line 2), 'ranks' (line 2)");
    ck_assert(ranked_by(graph_of(generated_edges("rmat:4"), MOPLA_AUTO), pagerank_defaults()).report.formats &
              1 << MOPLA_FP16);

    mopla_operator *C = covariance_of(scattered_sites(40, 2, false), matern(1, 0.1, 0.5, 0)), *general, *F;
    ck_assert(report_of(factored(C, factoring_at(-1, 8))).accuracy == 0x1p-24);
    ck_assert(report_of(factored(C, factoring_at(1e-9, 8))).accuracy == 1e-9);
    OK(mopla_dense_wrap(ctx, 40, entries_of(C), 40, &general));
    OK(mopla_lu_create(keep_operator(general), NULL, &F));
    ck_assert(info_of(keep_operator(F)).formats == 1 << MOPLA_FP32 && !*mopla_plan_remark(ctx));

    OK(mopla_plan_read(ctx, write_file("plan", "version: 1\nbuffers:\n  matrix: {range: [1, 4]}")));
    ck_assert(report_of(factored(C, factoring_at(-1, 8))).accuracy == 1e-9);
    packed(SQUARE(2, 1, 0, 0, 4), MOPLA_AUTO);
    FAILS(mopla_sparse_create(ctx, SQUARE(2, 0.5, 0, 0, 4), NULL, &A), MOPLA_OVERFLOW,
          "plan, line 3: buffer 'matrix': the value 0.5 is outside its planned range, 1 to 4");
}

START_TEST(each_id_with_a_stray_value_is_reported)
{
    OK(mopla_plan_read(ctx,
                       write_file("plan", "version: 1\nbuffers: {p: {range: [1, 2]}, q: {range: [1, 2]}}")));
    for (int k = 0; k < 2; k++) {
        mopla_buffer *buffer = buffer_of(k ? "q" : "p", 1);
        mopla_buffer_view view = MOPLA_BUFFER_VIEW_INIT;
        OK(mopla_buffer_get_view(buffer, MOPLA_SIDE_HOST, &view));
        mopla_put(&view, 0, 500);
        mopla_buffer_destroy(buffer);
    }
    FAILS(mopla_plan_check(ctx), MOPLA_OVERFLOW, "'p'");
    FAILS(mopla_plan_check(ctx), MOPLA_OVERFLOW, "'q'");
    OK(mopla_plan_check(ctx));
}

START_TEST(a_new_range_gets_a_format_that_holds_it)
{
    const mopla_plan_entry too_wide = {sizeof too_wide, 1e-20, 1e20, NAN, NAN, MOPLA_FP16, 0};
    FAILS(mopla_plan_set(ctx, "p", &too_wide), MOPLA_INVALID_INPUT, "too wide for fp16");
    FAILS(mopla_plan_declare(ctx, "p", &(mopla_plan_entry){sizeof too_wide, .tolerance = 0.1}),
          MOPLA_INVALID_INPUT, "0 to 0");
    OK(mopla_plan_read(
        ctx,
        write_file("plan", "version: 1\nbuffers: {p: {range: [1, 2], tolerance: 1e-3, format: fixed16}}")));
    OK(mopla_plan_begin_recording(ctx));
    OK(put_values("p", 2, VECTOR(1e-9, 1e9), NULL));
    OK(mopla_plan_end_recording(ctx, 0.1));
    ck_assert_int_eq(planned("p").format, MOPLA_FP32);
}

TEST_FILE(kernels, plan)
{
    tcase_add_test(tests, each_id_with_a_stray_value_is_reported);
    tcase_add_test(tests, a_new_range_gets_a_format_that_holds_it);
    tcase_add_test(tests, the_narrowest_format_that_meets_the_tolerance_is_chosen);
    tcase_add_test(tests, every_value_of_a_random_range_keeps_its_tolerance);
    tcase_add_test(tests, the_branchless_encoder_gives_the_same_codes);
    tcase_add_loop_test(tests, transfers_move_the_codes_alone, FIRST_FORMAT, FORMATS_END);
    tcase_add_test(tests, a_value_out_of_range_is_reported_by_whatever_comes_next);
    tcase_add_test(tests, an_id_has_one_meaning);
    tcase_add_test(tests, a_recording_merges_both_sides_and_widens);
    tcase_add_test(tests, the_solvers_obey_it_unless_their_options_name_a_format);
}
