! Multigrid, factors, the automatic preconditioner and null spaces, on a chain of springs.
program multigrid
    use, intrinsic :: iso_fortran_env, only: real64
    use mopla
    implicit none
    integer, parameter :: n = 3000
    type(mopla_context) :: ctx
    type(mopla_operator) :: A, M
    type(mopla_solver) :: solver
    integer :: row_start(n + 1), column(3*n - 2), stat, i
    real(real64) :: value(3*n - 2), wave(n), b(n), x(n), ones(n, 1)
    character(200) :: errmsg = ''

    ones = 1
    wave = [(cos(acos(-1.0_real64)*7*(i - 0.5_real64)/n), i=1, n)]
    call mopla_context_create(ctx, threads=1)
    call build_and_refresh_levels()
    call list_the_attempts()
    call solve_a_floating_chain()
    call solve_by_factors()
    call precondition_a_second_field()
    call refuse_bad_arrays()
    call mopla_destroy(ctx)
    print '(a)', 'multigrid works from Fortran'

contains

    subroutine expect(holds, what)
        logical, intent(in) :: holds
        character(*), intent(in) :: what
        if (holds) return
        print '(4a)', 'failed: ', what, '; the last message was: ', trim(errmsg)
        error stop 1
    end subroutine

    subroutine expect_refusal(words)
        character(*), intent(in) :: words
        call expect(stat == MOPLA_INVALID_INPUT .and. index(errmsg, words) > 0, words)
    end subroutine

    ! The corners are 2 if the ends are held, and 1 if they are free. b is A times the wave.
    subroutine create_chain(corner)
        integer, intent(in) :: corner
        row_start = [1, (3*i, i=1, n - 1), 3*n - 1]
        column = [1, 2, (i - 1, i, i + 1, i=2, n - 1), n - 1, n]
        value = [corner, -1, (-1, 2, -1, i=2, n - 1), -1, corner]
        call mopla_sparse_create(ctx, row_start, column, value, A)
        call mopla_apply(A, wave, b)
        x = 0
    end subroutine

    subroutine destroy_all()
        call mopla_destroy(solver)
        call mopla_destroy(M)
        call mopla_destroy(A)
    end subroutine

    subroutine build_and_refresh_levels()
        type(mopla_level_info), allocatable :: levels(:)
        real(real64) :: before(n), after(n)
        integer :: iterations
        call create_chain(2)
        call mopla_multigrid_create(A, M, reshape([(real(i, real64), 0.0_real64, i=1, n)], [2, n]), &
                                    components=[(1, i=1, n)], block_size=1, near_null=ones, storage=MOPLA_FP64)
        call mopla_multigrid_describe_levels(M, levels)
        call expect(size(levels) > 1, 'several levels')
        call expect(levels(1)%rows == n .and. levels(2)%rows < n .and. levels(2)%bytes > 0, 'levels that shrink')
        call expect(levels(2)%format == MOPLA_FP64, 'the format that was named')
        call mopla_solver_create(A, solver, M)
        call mopla_solve(solver, b, x, iterations)
        call expect(iterations < 100, 'far fewer iterations than rows')
        call mopla_apply(M, wave, before)
        call mopla_sparse_replace_values(A, row_start, column, 4*value)
        call mopla_preconditioner_refresh(M)
        call mopla_apply(M, wave, after)
        call expect(norm2(4*after - before) <= 1e-6_real64*norm2(before), 'a cycle that follows the values')
        call destroy_all()
    end subroutine

    subroutine list_the_attempts()
        type(mopla_level_info), allocatable :: levels(:)
        type(mopla_attempt) :: attempt
        integer :: iterations, attempts
        call create_chain(2)
        call mopla_preconditioner_create(A, M)
        call mopla_multigrid_describe_levels(M, levels)
        call expect(size(levels) == 0, 'no levels at first')
        call mopla_solver_create(A, solver, M, method=MOPLA_METHOD_CG)
        call mopla_solve(solver, b, x, iterations, attempts=attempts)
        do i = 1, attempts
            call mopla_solver_describe_attempt(solver, i, attempt)
            call expect(i > 1 .or. attempt%preconditioner == 'block-jacobi', 'block-Jacobi first')
            iterations = iterations - attempt%iterations
        end do
        call expect(iterations == 0 .and. attempt%method == MOPLA_METHOD_CG, 'attempts that add up')
        call expect(attempt%ending == 'converged', 'the last ending')
        call mopla_solver_describe_attempt(solver, attempts + 1, attempt, stat, errmsg)
        call expect_refusal('no attempt')
        call destroy_all()
    end subroutine

    ! The wave is an eigenvector with zero mean, and b's constant part is what no x can meet.
    subroutine solve_a_floating_chain()
        real(real64) :: inconsistency, each(2), columns(n, 2)
        call create_chain(1)
        b = b + 1e-7_real64
        call mopla_multigrid_create(A, M)
        call mopla_solver_create(A, solver, M, rtol=1e-9_real64)
        call mopla_solver_set_null_space(solver, MOPLA_NULL_CONSTANT)
        call mopla_solve(solver, b, x, inconsistency=inconsistency)
        call expect(norm2(x - wave) <= 1e-6_real64*norm2(wave), 'the least-squares solution')
        call expect(abs(inconsistency*norm2(b)/norm2(1e-7_real64*ones) - 1) < 1e-6_real64, 'the inconsistency')
        call mopla_solver_set_null_space(solver, MOPLA_NULL_GIVEN, ones)
        columns = 0
        call mopla_solve(solver, reshape([b, -b], [n, 2]), columns, inconsistency=each)
        call expect(all(abs(each/inconsistency - 1) < 1e-6_real64), 'the inconsistency of each column')
        call destroy_all()
    end subroutine

    subroutine expect_solution(method, preconditioner)
        integer, intent(in) :: method
        character(*), intent(in) :: preconditioner
        type(mopla_attempt) :: attempt
        x = 0
        call mopla_solve(solver, b, x)
        call mopla_solver_describe_attempt(solver, 1, attempt)
        call expect(attempt%method == method .and. attempt%preconditioner == preconditioner, preconditioner)
        call expect(norm2(x - wave) <= 1e-6_real64*norm2(wave), 'the wave')
        call mopla_destroy(solver)
    end subroutine

    subroutine solve_by_factors()
        call create_chain(2)
        call mopla_ilu_create(A, M, storage=MOPLA_FP64)
        call mopla_solver_create(A, solver, M, method=MOPLA_METHOD_MINRES)
        call expect_solution(MOPLA_METHOD_MINRES, 'ilu')
        call mopla_destroy(M)
        call mopla_ilu_create(A, M, drop=1e-3_real64)
        call mopla_solver_create(A, solver, M, method=MOPLA_METHOD_FGMRES)
        call expect_solution(MOPLA_METHOD_FGMRES, 'ilut')
        call mopla_destroy(M)
        call mopla_solver_create(A, solver, method=MOPLA_METHOD_DIRECT)
        call expect_solution(MOPLA_METHOD_DIRECT, 'lu')
        call mopla_ilu_create(A, M, fill=0.5_real64, stat=stat, errmsg=errmsg)
        call expect_refusal('fill 0.5')
        call destroy_all()
    end subroutine

    subroutine precondition_a_second_field()
        type(mopla_operator) :: inverse
        call create_chain(2)
        call mopla_sparse_create(ctx, [1, 2], [1], [8.0_real64], inverse)
        call mopla_multigrid_create(A, M, fields=[(0, i=2, n), 1], schur=inverse)
        call mopla_destroy(inverse)
        call mopla_apply(M, wave, x)
        call expect(abs(x(n) - 8*wave(n)) <= 0, 'the given operator on the second field')
        call destroy_all()
    end subroutine

    subroutine refuse_bad_arrays()
        call create_chain(2)
        call mopla_multigrid_create(A, M, near_null=ones(2:, :), stat=stat, errmsg=errmsg)
        call expect_refusal('each row')
        call mopla_preconditioner_create(A, M, components=[(0, i=1, n)], stat=stat, errmsg=errmsg)
        call expect_refusal('from 1')
        call mopla_preconditioner_create(A, M, fields=[0, 1], stat=stat, errmsg=errmsg)
        call expect_refusal('a 0 or a 1')
        call mopla_multigrid_create(A, M, coordinates=ones, stat=stat, errmsg=errmsg)
        call expect_refusal('2 or 3 coordinates')
        call mopla_solver_create(A, solver)
        call mopla_solver_set_null_space(solver, MOPLA_NULL_GIVEN, stat=stat, errmsg=errmsg)
        call expect_refusal('vectors')
        call mopla_solver_set_null_space(solver, MOPLA_NULL_GIVEN, ones, stat, errmsg)
        call expect(stat /= MOPLA_OK, 'a vector that A does not map to zero')
        call destroy_all()
    end subroutine
end program
