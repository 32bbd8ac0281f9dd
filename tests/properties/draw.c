#include "tests/properties/draw.h"

void dgelss_(const int *, const int *, const int *, double *, const int *, double *, const int *, double *,
             const double *, int *, double *, const int *, int *);
void dpotrf_(const char *, const int *, double *, const int *, int *, size_t);

typedef struct shape {
    enum { SCATTERED, BANDED, BLOCKS, ARROW, GRID, SHAPES } kind;
    int width;
} shape;

static bool has_entry(shape p, int i, int j)
{
    switch (p.kind) {
    case BANDED:
        return abs(i - j) <= p.width;
    case BLOCKS:
        return abs(i / p.width - j / p.width) <= 1;
    case ARROW:
        return i == j || i < p.width || j < p.width;
    case GRID:
        return abs(i - j) <= 1 || abs(i - j) == 2 * p.width;
    default:
        return i == j || below(p.width * p.width) == 0;
    }
}

static void set_diagonal(const random_system *s, double *A)
{
    const int n = s->rows;
    const double excess = s->kind == BARELY_DEFINITE ? ldexp(1, -below(50)) : 1;
    for (int i = 0; i < n; i++) {
        double sum = 0;
        for (int j = 0; j < n; j++) {
            A[i + j * n] = s->kind == BARELY_DEFINITE ? -fabs(A[i + j * n]) : A[i + j * n];
            sum += i == j ? 0 : fabs(A[i + j * n]) + (s->symmetric ? 0 : fabs(A[j + i * n]));
        }
        A[i + i * n] = sum * (1 + excess) + excess;
    }
}

static double *draw_entries(const random_system *s)
{
    const int m = s->rows, n = s->cols;
    const shape p = {below(SHAPES), 1 + below(6)};
    const bool whole = below(4) == 0; /* which narrow formats hold exactly */
    double *A = random_values(m * n);
    for (int j = 0; j < n; j++)
        for (int i = 0; i < m; i++) {
            const double value = whole ? round(4 * A[i + j * m]) : A[i + j * m];
            A[i + j * m] = s->symmetric && i < j ? A[j + i * m] : has_entry(p, i, j) ? value : 0;
        }
    if (s->kind <= BARELY_DEFINITE)
        set_diagonal(s, A);
    for (int j = 0, copy = below(2); s->kind == SINGULAR && j < n; j++)
        A[m - 1 + j * m] = m > 1 && copy ? A[j * m] : 0;
    return A;
}

static int *draw_order(int n, bool shuffled)
{
    int *order = scratch(n, sizeof *order);
    for (int i = 0; i < n; i++) {
        const int other = shuffled ? below(i + 1) : i;
        order[i] = order[other];
        order[other] = i;
    }
    return order;
}

static int *draw_exponents(int n, int spread)
{
    int *exponents = scratch(n, sizeof *exponents);
    for (int i = 0; i < n; i++)
        exponents[i] = below(2 * spread + 1) - spread;
    return exponents;
}

/* Permute, and scale the rows, the columns and the whole by powers of two. */
static void disguise(random_system *s, const double *A)
{
    const int m = s->rows, n = s->cols, spread = ((int[]){0, 0, 4, 40})[below(4)];
    const int whole = below(3) ? 0 : below(601) - 300, right = below(3) ? whole : below(601) - 300;
    const int *row = draw_order(m, below(2)), *col = m == n ? row : draw_order(n, below(2));
    const int *left = draw_exponents(m, spread), *top = s->symmetric ? left : draw_exponents(n, spread);
    double *dense = filled(m * n, 0), *b = random_values(m);
    matrix *tidy = matrix_new(m, n, m * n);
    for (int i = 0; i < m; i++) {
        b[i] = ldexp(b[i], right);
        for (int j = 0; j < n; j++) {
            dense[i + j * m] = ldexp(A[row[i] + col[j] * m], left[i] + top[j] + whole);
            if (dense[i + j * m] != 0)
                matrix_add(tidy, i, j, dense[i + j * m]);
        }
    }
    s->dense = dense;
    s->b = b;
    s->csr = matrix_done(tidy);
    s->easy = s->kind <= DOMINANT && spread == 0;
}

/* Perhaps one triangle, out of order, with entries given as two halves; in any width and base. */
static const mopla_csr *draw_form(const random_system *s)
{
    const bool lower = s->symmetric && below(2), untidy = below(2);
    const int *order = draw_order(s->cols, untidy);
    matrix *A = matrix_new(s->rows, s->cols, 2 * s->rows * s->cols);
    for (int i = 0; i < s->rows; i++)
        for (int k = 0; k < s->cols; k++) {
            const double value = lower && order[k] > i ? 0 : s->dense[i + order[k] * s->rows];
            for (int parts = 1 + (untidy && below(8) == 0), part = 0; value != 0 && part < parts; part++)
                matrix_add(A, i, order[k], value / parts);
        }
    A->csr.triangles = lower ? MOPLA_TRIANGLES_ONE : MOPLA_TRIANGLES_BOTH;
    const int start_bits = 32 << below(2), column_bits = 32 << below(2);
    return csr_on_device(matrix_done(A), start_bits, column_bits, below(2));
}

random_system draw_system(int largest)
{
    random_system s = {.kind = below(RECTANGULAR + 1)};
    s.rows = 1 + below(below(4) ? largest : 4);
    s.cols = s.kind == RECTANGULAR ? 1 + below(largest) : s.rows;
    s.symmetric = s.kind == DOMINANT_SYMMETRIC || s.kind == BARELY_DEFINITE || s.kind == SYMMETRIC;
    disguise(&s, draw_entries(&s));
    s.given = draw_form(&s);
    return s;
}

static double *copy_of(int count, const double *values, int room)
{
    return memcpy(filled(room, 0), values, (size_t)count * sizeof *values);
}

reference lapack_solution(const random_system *s)
{
    const int m = s->rows, n = s->cols, longer = m > n ? m : n, shorter = m + n - longer, room = 8 * longer;
    double *x = copy_of(m, s->b, longer), *singular = filled(shorter, 0);
    int rank, failed;
    dgelss_(&m, &n, &(int){1}, copy_of(m * n, s->dense, m * n), &m, x, &longer, singular, &(double){-1},
            &rank, filled(room, 0), &room, &failed);
    return (reference){x, failed || rank < shorter ? INFINITY : singular[0] / singular[shorter - 1]};
}

double lapack_log_determinant(const random_system *s)
{
    const int n = s->rows;
    double *L = copy_of(n * n, s->dense, n * n), sum = 0;
    int failed;
    dpotrf_("L", &n, L, &n, &failed, 1);
    for (int i = 0; i < n; i++)
        sum += 2 * log(L[i + i * n]);
    return failed ? NAN : sum;
}
