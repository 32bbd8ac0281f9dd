! A chain of springs, by CG from CSR; and a small dense system, by LU.
program springs
    use, intrinsic :: iso_fortran_env, only: real64
    use mopla
    implicit none
    integer, parameter :: n = 999
    integer :: row_start(n + 1), column(2*n - 1), i, iterations
    real(real64) :: value(2*n - 1), load(n), x(n), dense(2, 2), y(2)
    type(mopla_context) :: ctx
    type(mopla_operator) :: A, M, factors
    type(mopla_solver) :: cg

    ! The upper triangle: 2 on the diagonal, and -1 beside it.
    row_start = [(2*i - 1, i=1, n), 2*n]
    column = [([i, i + 1], i=1, n - 1), n]
    value = [([2, -1], i=1, n - 1), 2]
    load = 1.0_real64/(n + 1)**2
    x = 0

    call mopla_context_create(ctx)
    call mopla_sparse_create(ctx, row_start, column, value, A, one_triangle=.true.)
    call mopla_block_jacobi_create(A, M)
    call mopla_solver_create(A, cg, M, rtol=1e-9_real64)
    call mopla_solve(cg, load, x, iterations)
    print '(a, f8.6, a, i0, a)', 'the middle sags by ', x((n + 1)/2), ' after ', iterations, ' iterations'

    dense = reshape([1, 3, 2, 4], [2, 2])
    call mopla_lu_create(ctx, dense, factors, arithmetic=MOPLA_ARITHMETIC_MIXED)
    call mopla_refine(dense, factors, [5.0_real64, 11.0_real64], y)
    print '(a, 2f6.3)', 'y =', y

    call mopla_destroy(factors)
    call mopla_destroy(cg)
    call mopla_destroy(M)
    call mopla_destroy(A)
    call mopla_destroy(ctx)
end program
