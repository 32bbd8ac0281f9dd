! calls DEVICE: each procedure and each option of the module, on systems whose answers are known.
program calls
    use, intrinsic :: iso_fortran_env, only: int64, real64
    use mopla
    implicit none
    ! [4 1 0; 2 5 1; 0 1 6], which is not symmetric
    integer, parameter :: row_start(4) = [1, 3, 6, 8], column(7) = [1, 2, 1, 2, 3, 2, 3]
    real(real64), parameter :: value(7) = [4, 1, 2, 5, 1, 1, 6], answer(3) = [1, 2, 3], b(3) = [6, 15, 20]
    type(mopla_context) :: ctx
    type(mopla_operator) :: A, M
    type(mopla_solver) :: solver
    real(real64) :: x(3)
    character(200) :: device, errmsg
    integer :: stat

    call get_command_argument(1, device)
    call mopla_context_create(ctx, device='abacus', stat=stat, errmsg=errmsg)
    call expect(stat /= MOPLA_OK .and. index(errmsg, 'abacus') > 0, 'an unknown device')
    call mopla_sparse_create(ctx, row_start, column, value, A, stat=stat, errmsg=errmsg)
    call expect_failure(MOPLA_INVALID_INPUT, 'not been created')
    call mopla_context_create(ctx, device, threads=5000, stat=stat, errmsg=errmsg)
    call expect_failure(MOPLA_INVALID_INPUT, '5000')
    call mopla_context_create(ctx, device, threads=1)
    call take_every_kind_of_index()
    call solve_by_every_method()
    call fit_least_squares()
    call solve_dense_systems()
    call mopla_destroy(ctx)
    call mopla_destroy(ctx)
    print '(a)', 'the Fortran module works'

contains

    subroutine expect(holds, what)
        logical, intent(in) :: holds
        character(*), intent(in) :: what
        if (holds) return
        print '(4a)', 'failed: ', what, '; the last message was: ', trim(errmsg)
        error stop 1
    end subroutine

    subroutine expect_failure(status, words)
        integer, intent(in) :: status
        character(*), intent(in) :: words
        call expect(stat == status .and. index(errmsg, words) > 0, words)
    end subroutine

    ! The matrices have condition numbers below 100, and the tolerances are 1e-10.
    subroutine expect_near(found, wanted, what)
        real(real64), intent(in) :: found(:), wanted(:)
        character(*), intent(in) :: what
        call expect(norm2(found - wanted) <= 1e-8_real64*norm2(wanted), what)
    end subroutine

    subroutine expect_product(what)
        character(*), intent(in) :: what
        real(real64) :: spread_out(6)
        call mopla_apply(A, answer, spread_out(::2))
        call expect_near(spread_out(::2), b, what)
        call mopla_destroy(A)
    end subroutine

    subroutine take_every_kind_of_index()
        type :: edge
            integer :: from, to
        end type
        type(edge) :: edges(7)
        integer :: pairs(2, 7)
        call mopla_sparse_create(ctx, int(row_start, int64), column, value, A, storage=MOPLA_FIXED32)
        call expect_product('64-bit row starts')
        call mopla_sparse_create(ctx, row_start, int(column, int64), value, A, cols=3_int64)
        call expect_product('64-bit columns')
        pairs = 0
        pairs(1, :) = column
        call mopla_sparse_create(ctx, row_start, pairs(1, :), value, A)
        call expect_product('a section with a stride')
        call mopla_sparse_create(ctx, row_start, column, value(:6), A, stat=stat, errmsg=errmsg)
        call expect_failure(MOPLA_INVALID_INPUT, 'shorter')
        edges%from = 1
        edges%to = column
        call mopla_sparse_create(ctx, row_start, edges%to, value, A)
        call expect_product('a component')
        call mopla_sparse_create(ctx, [1, 2, 4], [1, 1, 2], value(:3), A, one_triangle=.true.)
        call mopla_sparse_replace_values(A, [1_int64, 2_int64, 4_int64], [1_int64, 1_int64, 2_int64], answer)
        call mopla_apply(A, answer(:2), x(:2))
        call expect_near(x(:2), [5.0_real64, 8.0_real64], 'new values for one triangle')
        call mopla_destroy(A)
        call mopla_sparse_create(ctx, row_start, column - 1, value, A, stat=stat, errmsg=errmsg)
        call expect_failure(MOPLA_INVALID_INPUT, 'column')
        call mopla_sparse_create(ctx, row_start, column, value, A, storage=MOPLA_FIXED32 + 1, stat=stat, errmsg=errmsg)
        call expect_failure(MOPLA_INVALID_INPUT, 'format')
    end subroutine

    subroutine solve_by_every_method()
        integer :: method, iterations
        real(real64) :: residual
        call mopla_sparse_create(ctx, row_start, column, value, A)
        do method = MOPLA_METHOD_GMRES, MOPLA_METHOD_RELAX
            x = 0
            call mopla_solver_create(A, solver, method=method, restart=2, omega=0.9_real64)
            call mopla_solve(solver, b, x, iterations, residual)
            call expect_near(x, answer, 'a method')
            call expect(residual <= 1e-10_real64 .and. (iterations > 3 .neqv. method == MOPLA_METHOD_BICGSTAB), &
                        'its report')
            call mopla_destroy(solver)
        end do
        call mopla_solver_create(A, solver, method=MOPLA_METHOD_CG, stat=stat, errmsg=errmsg)
        call expect_failure(MOPLA_NOT_SYMMETRIC, 'symmetric')
        call mopla_solver_create(A, solver, M, stat=stat, errmsg=errmsg)
        call expect_failure(MOPLA_INVALID_INPUT, 'M has not')

        x = 0
        call mopla_solver_create(A, solver, max_iterations=1)
        call mopla_solve(solver, b, x(:2), stat=stat, errmsg=errmsg)
        call expect_failure(MOPLA_INVALID_INPUT, 'each row')
        call mopla_solve(solver, b, x, iterations, stat=stat, errmsg=errmsg)
        call expect(stat == MOPLA_NOT_CONVERGED .and. iterations == 1 .and. all(x > 0), 'the best iterate')
        call mopla_destroy(solver)

        call mopla_block_jacobi_create(A, M, max_block=3, storage=MOPLA_FP64)
        call mopla_sparse_replace_values(A, row_start, column, 2*value)
        call mopla_block_jacobi_refresh(M)
        call mopla_apply(M, b, x)
        call expect_near(x, answer/2, 'one block, with new values')
        x = 0
        call mopla_solver_create(A, solver, M, rtol=0.0_real64, atol=1e-9_real64)
        call mopla_destroy(A)
        call mopla_destroy(M)
        call mopla_solve(solver, b, x, iterations)
        call expect(iterations == 1, 'an exact preconditioner')
        call mopla_destroy(solver)
        call solve_for_columns()
    end subroutine

    subroutine solve_for_columns()
        real(real64) :: loads(3, 2), solutions(3, 2), residuals(2)
        integer :: counts(2)
        call mopla_sparse_create(ctx, row_start, column, value, A, reorder=.true.)
        call mopla_apply(A, answer, loads(:, 2))
        loads(:, 1) = 0
        solutions = 0
        call mopla_solver_create(A, solver)
        call mopla_solve(solver, loads, solutions, counts, residuals)
        call expect_near(solutions(:, 2), answer, 'the second column')
        call expect(counts(1) == 0 .and. counts(2) > 0 .and. all(residuals <= 1e-10_real64), 'the columns'' reports')
        call mopla_destroy(solver)
        call mopla_destroy(A)
    end subroutine

    ! A column of two ones: x = (1 + 3) / (2 + damp^2).
    subroutine fit_least_squares()
        real(real64) :: residual, chosen(1, 1), block(1, 1)
        x = 0
        call mopla_sparse_create(ctx, [1, 2, 3], [1, 1], [1.0_real64, 1.0_real64], A, cols=1)
        call mopla_lsqr_solve(A, answer(1:3:2), x(:1), residual_norm=residual, scale_columns=.true.)
        call expect_near([x(1), residual**2], [2.0_real64, 2.0_real64], 'least squares')
        call mopla_lsqr_solve(A, answer(1:3:2), x(:1), damp=sqrt(2.0_real64), atol=1e-12_real64, conlim=1e9_real64)
        call expect_near(x(:1), [1.0_real64], 'damping')
        call mopla_lsqr_solve(A, answer(1:3:2), x(:1), max_iterations=0, btol=0.0_real64, stat=stat)
        call expect(stat == MOPLA_NOT_CONVERGED, 'no iterations')
        ! Weighted, x = (3 + 3) / 4; s^2 = 3 / 4 + 9 / 4, and the variance is a quarter of that.
        call mopla_lsqr_solve(A, answer(1:3:2), x(:1), weights=[3.0_real64, 1.0_real64], scale=MOPLA_SCALING_BLOCKS, &
                              unknowns=[1], covariance=chosen, blocks=1, block_covariances=block)
        call expect_near([x(1), chosen(1, 1), block(1, 1)], [1.5_real64, 0.75_real64, 0.75_real64], 'weights and covariances')
        call mopla_destroy(A)
    end subroutine

    subroutine solve_dense_systems()
        real(real64) :: dense(3, 3), columns(3, 2), condition
        dense = reshape([4, 2, 0, 1, 5, 1, 0, 1, 6], [3, 3])
        call mopla_lu_create(ctx, dense, M, storage=MOPLA_FP32)
        call mopla_refine(dense, M, reshape([b, -b], [3, 2]), columns)
        call expect_near([columns], [answer, -answer], 'LU')
        call mopla_destroy(M)
        call mopla_lu_create(ctx, dense, M)
        call mopla_apply_transposed(M, matmul(answer, dense), x)
        call expect_near(x, answer, 'LU, transposed')
        call mopla_refine(dense, M, b, x, condition_estimate=condition)
        call expect(condition > 2 .and. condition <= 320.0_real64/104, 'the condition estimate')
        call mopla_refine(dense, M, b(:2), x, stat, errmsg)
        call expect_failure(MOPLA_INVALID_INPUT, 'rows')
        call mopla_destroy(M)
        call mopla_cholesky_create(ctx, dense, M, accuracy=1e-3_real64, arithmetic=MOPLA_ARITHMETIC_MIXED)
        call mopla_refine(dense, M, b + [2, 0, 0], x)
        call expect_near(x, answer, 'Cholesky of the lower triangle')
        call mopla_destroy(M)
        call mopla_cholesky_create(ctx, -dense, M, stat=stat, errmsg=errmsg)
        call expect_failure(MOPLA_NOT_DEFINITE, 'definite')
        call mopla_lu_create(ctx, 0*dense, M, stat=stat, errmsg=errmsg)
        call expect_failure(MOPLA_SINGULAR, 'singular')
        dense = reshape([1, 4, 7, 2, 5, 8, 3, 6, 9], [3, 3])/10.0_real64
        call mopla_lu_create(ctx, dense, M, stat=stat, errmsg=errmsg)
        if (stat == MOPLA_OK) call mopla_refine(dense, M, [1.0_real64, 0.0_real64, 0.0_real64], x, stat, errmsg)
        call expect_failure(MOPLA_SINGULAR, 'singular to working precision')
        call mopla_destroy(M)
        call mopla_lu_create(ctx, dense(:, :2), M, stat=stat, errmsg=errmsg)
        call expect_failure(MOPLA_INVALID_INPUT, 'square')
    end subroutine
end program
