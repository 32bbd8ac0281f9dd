/* The header of an LSQR checkpoint. Users keep files of every version, so these layouts never change. */
#ifndef MOPLA_IO_STORED_CHECKPOINT_HEADER_H
#define MOPLA_IO_STORED_CHECKPOINT_HEADER_H

#include "solvers/lsqr/lsqr.h"

enum { MAGIC_BYTES = 16 };

/* The scalars in the file's order: each one's type, its name there, and its place in an lsqr_state. */
#define STATE_1(X)                                             \
    X(double, damp, damp)                                      \
    X(double, unit, unit)                                      \
    X(double, b_norm, b_norm)                                  \
    X(double, b_signature, b_signature)                        \
    X(double, matrix_norm, matrix_norm)                        \
    X(double, typical_norm, typical_norm)                      \
    X(int64_t, scale, scale)                                   \
    X(int64_t, narrow_format, narrow_format)                   \
    X(int64_t, iteration, iteration)                           \
    X(int64_t, checks, checks)                                 \
    X(int64_t, widened_at, widened_at)                         \
    X(int64_t, narrow, narrow)                                 \
    X(int64_t, started, started)                               \
    X(int64_t, checked_at, checked_at)                         \
    X(double, alpha, alpha)                                    \
    X(double, beta, beta)                                      \
    X(double, length, length)                                  \
    X(double, rho_bar, rho_bar)                                \
    X(double, per_rho, per_rho)                                \
    X(double, tau, tau)                                        \
    X(double, residual, residual)                              \
    X(double, step, step)                                      \
    X(double, turn, turn)                                      \
    X(double, x_norm, x_norm)                                  \
    X(double, bidiagonal_squares, bidiagonal_squares)          \
    X(double, w_squares, w_squares)                            \
    X(double, forward_square, spectrum.forward.square)         \
    X(double, forward_keep, spectrum.forward.keep)             \
    X(double, forward_last, spectrum.forward.last)             \
    X(double, inverse_square, spectrum.inverse.square)         \
    X(double, inverse_keep, spectrum.inverse.keep)             \
    X(double, inverse_last, spectrum.inverse.last)             \
    X(double, lanczos_alpha, spectrum.alpha)                   \
    X(double, coupling, spectrum.coupling)                     \
    X(double, column, spectrum.column)                         \
    X(double, greatest_condition, spectrum.greatest_condition) \
    X(double, roughness, spectrum.roughness)                   \
    X(double, condition, condition)                            \
    X(double, peak, peak)                                      \
    X(double, aim, aim)                                        \
    X(double, residual_last_halved, residual_last_halved)      \
    X(double, normal_last_halved, normal_last_halved)          \
    X(int64_t, stalls, stalls)                                 \
    X(double, best_residual, best.residual)                    \
    X(double, best_normal, best.normal)                        \
    X(double, best_x, best.x)                                  \
    X(double, best_gap, best.gap)                              \
    X(double, best_plain_residual, best.plain_residual)        \
    X(double, best_plain_normal, best.plain_normal)            \
    X(double, best_plain_x, best.plain_x)

/* What version 2 adds, after version 1's header. */
#define STATE_2(X)                             \
    X(int64_t, preconditioned, preconditioned) \
    X(double, normal_share, normal_share)      \
    X(int64_t, solved_at, solved_at)           \
    X(int64_t, confirmed_at, confirmed_at)     \
    X(int64_t, searching, searching)           \
    X(int64_t, moves, moves)

#define DECLARE_SCALAR(type, name, place) type name;
#define SAVE_SCALAR(type, name, place) saved.name = live->place;
#define RESTORE_SCALAR(type, name, place) live->place = saved->name;

typedef struct state_1 {
    STATE_1(DECLARE_SCALAR)
} state_1;

typedef struct header_1 {
    char magic[MAGIC_BYTES];
    int64_t version, rows, cols;
    double A_signature;
    state_1 state;
    uint64_t crc;
} header_1;

typedef struct state_2 {
    STATE_2(DECLARE_SCALAR)
} state_2;

_Static_assert(sizeof(header_1) == 456 && sizeof(state_2) == 48, "stored files have these layouts");

static inline state_1 state_1_of(const lsqr_state *live)
{
    state_1 saved;
    STATE_1(SAVE_SCALAR)
    return saved;
}

static inline void take_state_1(const state_1 *saved, lsqr_state *live)
{
    STATE_1(RESTORE_SCALAR)
}

static inline state_2 state_2_of(const lsqr_state *live)
{
    state_2 saved;
    STATE_2(SAVE_SCALAR)
    return saved;
}

static inline void take_state_2(const state_2 *saved, lsqr_state *live)
{
    STATE_2(RESTORE_SCALAR)
}

#endif
