! A square membrane under an even load, by multigrid. The load then vibrates, which makes the matrix indefinite,
! and that system is solved in three ways.
program membrane
    use, intrinsic :: iso_fortran_env, only: real64
    use mopla
    implicit none
    integer, parameter :: side = 99, n = side**2, middle = (n + 1)/2
    real(real64), parameter :: h = 1.0_real64/(side + 1), frequency = 5
    integer :: row_start(n + 1), i, entries
    integer, allocatable :: column(:)
    real(real64), allocatable :: value(:), load(:), x(:)
    type(mopla_context) :: ctx
    type(mopla_operator) :: A, M
    type(mopla_solver) :: solver

    ! The upper triangle of five-point differences. Each row begins with its diagonal.
    allocate (column(3*n - 2*side), value(3*n - 2*side), load(n), x(n))
    entries = 0
    do i = 1, n
        row_start(i) = entries + 1
        call append(i, 4)
        if (mod(i, side) /= 0) call append(i + 1, -1)
        if (i + side <= n) call append(i + side, -1)
    end do
    row_start(n + 1) = entries + 1
    load = h**2

    call mopla_context_create(ctx)
    call mopla_sparse_create(ctx, row_start, column, value, A, one_triangle=.true.)
    call mopla_multigrid_create(A, M)
    call mopla_solver_create(A, solver, M)
    call solve('at rest, by CG and multigrid')

    value(row_start(:n)) = 4 - (frequency*h)**2
    call mopla_sparse_replace_values(A, row_start, column, value)
    call mopla_solver_create(A, solver, M, method=MOPLA_METHOD_MINRES)
    call solve('by MINRES and multigrid')

    call mopla_destroy(M)
    call mopla_ilu_create(A, M, drop=1e-3_real64)
    call mopla_solver_create(A, solver, M, method=MOPLA_METHOD_GMRES)
    call solve('by GMRES and ILUT')

    call mopla_solver_create(A, solver, method=MOPLA_METHOD_DIRECT)
    call solve('by sparse LU')

    call mopla_destroy(M)
    call mopla_destroy(A)
    call mopla_destroy(ctx)
    deallocate (column, value, load, x)

contains

    subroutine append(j, weight)
        integer, intent(in) :: j, weight
        entries = entries + 1
        column(entries) = j
        value(entries) = weight
    end subroutine

    subroutine solve(how)
        character(*), intent(in) :: how
        integer :: iterations
        x = 0
        call mopla_solve(solver, load, x, iterations)
        print '(f7.4, 3a, i0, a)', x(middle), ' in the middle, ', how, ' (', iterations, ' iterations)'
        call mopla_destroy(solver)
    end subroutine
end program
