! Mopla for Fortran 2008. The C functions of the same names state the contracts, and their options are optional
! arguments here. Arrays are in host memory on any device, and none is kept.
!
! As with ALLOCATE, a failure sets `stat` and `errmsg`; without `stat` it stops the program with the message.
module mopla
    use, intrinsic :: iso_fortran_env, only: int64, real64
    use mopla_calls
    use mopla_sparse
    use mopla_preconditioners
    implicit none
    private
    public :: mopla_context, mopla_operator, mopla_solver, mopla_context_create, mopla_destroy
    public :: mopla_sparse_create, mopla_sparse_replace_values, mopla_apply
    public :: mopla_block_jacobi_create, mopla_block_jacobi_refresh, mopla_solver_create, mopla_solve, mopla_lsqr_solve
    public :: mopla_multigrid_create, mopla_ilu_create, mopla_preconditioner_create, mopla_preconditioner_refresh
    public :: mopla_level_info, mopla_multigrid_describe_levels
    public :: mopla_solver_set_null_space, mopla_attempt, mopla_solver_describe_attempt
    public :: mopla_lu_create, mopla_cholesky_create, mopla_refine, mopla_apply_transposed
    public :: MOPLA_OK, MOPLA_NOT_CONVERGED, MOPLA_SINGULAR, MOPLA_OVERFLOW, MOPLA_INVALID_INPUT, MOPLA_NOT_SYMMETRIC, &
        MOPLA_OUT_OF_MEMORY, MOPLA_DEVICE_ERROR, MOPLA_NOT_DEFINITE
    public :: MOPLA_AUTO, MOPLA_FP64, MOPLA_FP32, MOPLA_FP16, MOPLA_BF16, MOPLA_SEG16, MOPLA_SEG32, MOPLA_SEG48, &
        MOPLA_FIXED16, MOPLA_FIXED32
    public :: MOPLA_METHOD_AUTO, MOPLA_METHOD_CG, MOPLA_METHOD_GMRES, MOPLA_METHOD_BICGSTAB, MOPLA_METHOD_RELAX
    public :: MOPLA_METHOD_MINRES, MOPLA_METHOD_FGMRES, MOPLA_METHOD_DIRECT
    public :: MOPLA_NULL_NONE, MOPLA_NULL_AUTO, MOPLA_NULL_CONSTANT, MOPLA_NULL_GIVEN
    public :: MOPLA_ARITHMETIC_FP64, MOPLA_ARITHMETIC_MIXED
    public :: MOPLA_SCALING_NONE, MOPLA_SCALING_COLUMNS, MOPLA_SCALING_AUTO, MOPLA_SCALING_BLOCKS

    enum, bind(c)
        enumerator :: MOPLA_AUTO = 0, MOPLA_FP64, MOPLA_FP32, MOPLA_FP16, MOPLA_BF16, MOPLA_SEG16, MOPLA_SEG32, &
            MOPLA_SEG48, MOPLA_FIXED16, MOPLA_FIXED32
        enumerator :: MOPLA_METHOD_AUTO = 0, MOPLA_METHOD_CG, MOPLA_METHOD_GMRES, MOPLA_METHOD_BICGSTAB, &
            MOPLA_METHOD_RELAX, MOPLA_METHOD_MINRES, MOPLA_METHOD_FGMRES, MOPLA_METHOD_DIRECT
        enumerator :: MOPLA_ARITHMETIC_FP64 = 0, MOPLA_ARITHMETIC_MIXED
        enumerator :: MOPLA_SCALING_NONE = 0, MOPLA_SCALING_COLUMNS, MOPLA_SCALING_AUTO, MOPLA_SCALING_BLOCKS
        enumerator :: MOPLA_NULL_NONE = 0, MOPLA_NULL_AUTO, MOPLA_NULL_CONSTANT, MOPLA_NULL_GIVEN
    end enum

    type :: mopla_attempt
        integer :: method = MOPLA_METHOD_AUTO, iterations = 0
        real(real64) :: seconds = 0
        character(:), allocatable :: preconditioner, ending
    end type

    interface mopla_destroy
        module procedure destroy_context, destroy_operator, destroy_solver
    end interface

    interface mopla_solve
        module procedure solve_vector, solve_columns
    end interface

    interface mopla_refine
        module procedure refine_vector, refine_columns
    end interface

contains

    subroutine mopla_context_create(ctx, device, threads, stat, errmsg)
        type(mopla_context), intent(out) :: ctx
        character(*), intent(in), optional :: device
        integer, intent(in), optional :: threads
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_context_options), target :: options
        character(kind=c_char), allocatable, target :: name(:)
        type(outcome) :: o
        call set_context_options(options, name, device, threads)
        o%status = c_context_create(c_loc(options), o%ctx)
        call conclude_context(o, ctx, stat, errmsg)
    end subroutine

    subroutine destroy_context(ctx)
        type(mopla_context), intent(inout) :: ctx
        call c_context_destroy(ctx%ptr)
        ctx = mopla_context()
    end subroutine

    subroutine destroy_operator(A)
        type(mopla_operator), intent(inout) :: A
        call c_operator_destroy(A%ptr)
        A = mopla_operator()
    end subroutine

    subroutine destroy_solver(solver)
        type(mopla_solver), intent(inout) :: solver
        call c_solver_destroy(solver%ptr)
        solver = mopla_solver()
    end subroutine

    ! y = A x
    subroutine mopla_apply(A, x, y, stat, errmsg)
        type(mopla_operator), intent(in) :: A
        real(real64), intent(in), contiguous, target :: x(:)
        real(real64), intent(out), contiguous, target :: y(:)
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(vector_pair) :: v
        type(outcome) :: o
        o = begin(A%ctx)
        call require(o, size(x, kind=int64) == A%cols .and. size(y, kind=int64) == A%rows, &
                     'x needs an entry for each column of A, and y for each row')
        call open_vectors(o, v, x, A%cols, y, A%rows)
        if (o%status == MOPLA_OK) o%status = c_apply(A%ptr, 1.0_real64, v%input, 0.0_real64, v%output)
        call close_vectors(o, v)
        call conclude(o, stat, errmsg)
    end subroutine

    subroutine mopla_apply_transposed(A, x, y, stat, errmsg)
        type(mopla_operator), intent(in) :: A
        real(real64), intent(in), contiguous, target :: x(:)
        real(real64), intent(out), contiguous, target :: y(:)
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(vector_pair) :: v
        type(outcome) :: o
        o = begin(A%ctx)
        call require(o, size(x, kind=int64) == A%rows .and. size(y, kind=int64) == A%cols, &
                     'x needs an entry for each row of A, and y for each column')
        call open_vectors(o, v, x, A%rows, y, A%cols)
        if (o%status == MOPLA_OK) o%status = c_apply_transposed(A%ptr, 1.0_real64, v%input, 0.0_real64, v%output)
        call close_vectors(o, v)
        call conclude(o, stat, errmsg)
    end subroutine

    subroutine mopla_solver_create(A, solver, M, method, rtol, atol, max_iterations, restart, omega, stat, errmsg)
        type(mopla_operator), intent(in) :: A
        type(mopla_solver), intent(out) :: solver
        type(mopla_operator), intent(in), optional :: M
        integer, intent(in), optional :: method, max_iterations, restart
        real(real64), intent(in), optional :: rtol, atol, omega
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_solver_options), target :: options
        type(mopla_operator) :: preconditioner
        type(outcome) :: o
        o = begin(A%ctx)
        call c_solver_options_init(c_loc(options), c_sizeof(options))
        if (present(method)) options%method = method
        if (present(rtol)) options%rtol = rtol
        if (present(atol)) options%atol = atol
        if (present(max_iterations)) options%max_iterations = max_iterations
        if (present(restart)) options%restart = restart
        if (present(omega)) options%omega = omega
        if (present(M)) preconditioner = M
        call require(o, present(M) .eqv. c_associated(preconditioner%ptr), 'M has not been created')
        if (o%status == MOPLA_OK) o%status = c_solver_create(A%ptr, preconditioner%ptr, c_loc(options), solver%ptr)
        if (o%status == MOPLA_OK) solver = mopla_solver(solver%ptr, A%ctx, A%rows)
        call conclude(o, stat, errmsg)
    end subroutine

    ! MOPLA_NULL_GIVEN takes the columns of `vectors`.
    subroutine mopla_solver_set_null_space(solver, kind, vectors, stat, errmsg)
        type(mopla_solver), intent(in) :: solver
        integer, intent(in) :: kind
        real(real64), intent(in), contiguous, target, optional :: vectors(:, :)
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        integer(int64) :: columns
        type(c_ptr) :: at
        type(outcome) :: o
        o = begin(solver%ctx)
        call require(o, present(vectors) .eqv. kind == MOPLA_NULL_GIVEN, 'vectors goes with MOPLA_NULL_GIVEN')
        call describe_vectors(o, solver%rows, vectors, at, columns)
        if (o%status == MOPLA_OK) o%status = c_solver_set_null_space(solver%ptr, kind, columns, at)
        call conclude(o, stat, errmsg)
    end subroutine

    ! Attempt k, from 1, of the last solve.
    subroutine mopla_solver_describe_attempt(solver, k, attempt, stat, errmsg)
        type(mopla_solver), intent(in) :: solver
        integer, intent(in) :: k
        type(mopla_attempt), intent(out) :: attempt
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_attempt), target :: found
        type(outcome) :: o
        o = begin(solver%ctx)
        found%size = c_sizeof(found)
        if (o%status == MOPLA_OK) then
            o%status = c_solver_describe_attempt(solver%ptr, k - 1_int64, c_loc(found))
            if (o%status /= MOPLA_OK) write (o%fault, '(a, i0)') 'counted from 1, the last solve has no attempt ', k
        end if
        if (o%status == MOPLA_OK) then
            attempt%method = int(found%method)
            attempt%iterations = int(found%iterations)
            attempt%seconds = found%seconds
            attempt%preconditioner = text_at(found%preconditioner)
            attempt%ending = text_at(found%ending)
        end if
        call conclude(o, stat, errmsg)
    end subroutine

    ! Solve A x = b, starting from x. The residual is the true one.
    subroutine solve_vector(solver, b, x, iterations, relative_residual, stat, errmsg, inconsistency, attempts)
        type(mopla_solver), intent(in) :: solver
        real(real64), intent(in), contiguous, target :: b(:)
        real(real64), intent(inout), contiguous, target :: x(:)
        integer, intent(out), optional :: iterations, attempts, stat
        real(real64), intent(out), optional :: relative_residual, inconsistency
        character(*), intent(inout), optional :: errmsg
        type(c_report), target :: report
        type(vector_pair) :: v
        type(outcome) :: o
        o = begin(solver%ctx)
        report%size = c_sizeof(report)
        call require(o, all([size(b, kind=int64), size(x, kind=int64)] == solver%rows), &
                     'b and x need an entry for each row of A')
        call open_vectors(o, v, b, solver%rows, x, solver%rows)
        if (o%status == MOPLA_OK) o%status = c_solve(solver%ptr, v%input, v%output, c_loc(report))
        call close_vectors(o, v)
        if (present(iterations)) iterations = int(report%iterations)
        if (present(relative_residual)) relative_residual = report%relative_residual
        if (present(inconsistency)) inconsistency = report%inconsistency
        if (present(attempts)) attempts = int(report%attempts)
        call conclude(o, stat, errmsg)
    end subroutine

    ! The same for several columns, with the figures of each.
    subroutine solve_columns(solver, b, x, iterations, relative_residual, stat, errmsg, inconsistency, attempts)
        type(mopla_solver), intent(in) :: solver
        real(real64), intent(in), contiguous, target :: b(:, :)
        real(real64), intent(inout), contiguous, target :: x(:, :)
        integer, intent(out), optional :: iterations(size(b, 2)), attempts(size(b, 2)), stat
        real(real64), intent(out), optional :: relative_residual(size(b, 2)), inconsistency(size(b, 2))
        character(*), intent(inout), optional :: errmsg
        type(c_report), target :: reports(size(b, 2) + 1)
        type(vector_pair) :: v
        type(outcome) :: o
        o = begin(solver%ctx)
        reports(1)%size = c_sizeof(reports(1))
        call require(o, size(b, 1, int64) == solver%rows .and. all(shape(x) == shape(b)), &
                     'b needs as many rows as A, and x the shape of b')
        call open_vectors(o, v, b, size(b, kind=int64), x, size(x, kind=int64))
        if (o%status == MOPLA_OK) o%status = c_solve_columns(solver%ptr, size(b, 2, int64), v%input, solver%rows, &
                                                             v%output, solver%rows, c_loc(reports))
        call close_vectors(o, v)
        if (present(iterations)) iterations = int(reports(:size(b, 2))%iterations)
        if (present(relative_residual)) relative_residual = reports(:size(b, 2))%relative_residual
        if (present(inconsistency)) inconsistency = reports(:size(b, 2))%inconsistency
        if (present(attempts)) attempts = int(reports(:size(b, 2))%attempts)
        call conclude(o, stat, errmsg)
    end subroutine

    ! Minimise ||b - A x||^2 + damp^2 ||x||^2, starting from x. Column k of block_covariances has each unknown's
    ! covariance with the k-th of its block.
    subroutine mopla_lsqr_solve(A, b, x, damp, atol, btol, conlim, max_iterations, scale_columns, iterations, &
                                residual_norm, stat, errmsg, scale, weights, M, unknowns, covariance, blocks, &
                                block_covariances, block_accuracy)
        type(mopla_operator), intent(in) :: A
        real(real64), intent(in), contiguous, target :: b(:)
        real(real64), intent(inout), contiguous, target :: x(:)
        real(real64), intent(in), optional :: damp, atol, btol, conlim
        integer, intent(in), optional :: max_iterations
        logical, intent(in), optional :: scale_columns
        integer, intent(out), optional :: iterations, stat
        real(real64), intent(out), optional :: residual_norm
        character(*), intent(inout), optional :: errmsg
        integer, intent(in), optional :: scale, unknowns(:), blocks
        real(real64), intent(in), optional, contiguous, target :: weights(:)
        type(mopla_operator), intent(in), optional :: M
        real(real64), intent(out), optional, contiguous, target :: covariance(:, :), block_covariances(:, :)
        real(real64), intent(out), optional :: block_accuracy
        real(real64), target :: none(0)
        type(c_lsqr_options), target :: options
        type(c_lsqr_report), target :: report
        type(c_ptr) :: lsqr
        type(vector_pair) :: v
        type(outcome) :: o
        o = begin(A%ctx)
        lsqr = c_null_ptr
        report%size = c_sizeof(report)
        call c_lsqr_options_init(c_loc(options), c_sizeof(options))
        if (present(damp)) options%damp = damp
        if (present(atol)) options%atol = atol
        if (present(btol)) options%btol = btol
        if (present(conlim)) options%conlim = conlim
        if (present(max_iterations)) options%max_iterations = max_iterations
        if (present(scale)) options%scale = scale
        if (present(scale_columns)) options%scale = merge(MOPLA_SCALING_COLUMNS, options%scale, scale_columns)
        if (present(M)) options%preconditioner = M%ptr
        call require(o, (present(unknowns) .eqv. present(covariance)) .and. (present(blocks) .eqv. present(block_covariances)), &
                     'unknowns goes with covariance, and blocks with block_covariances')
        call require(o, size(b, kind=int64) == A%rows .and. size(x, kind=int64) == A%cols, &
                     'b needs an entry for each row of A, and x for each column')
        if (present(weights)) then
            call require(o, size(weights, kind=int64) == A%rows, 'weights needs an entry for each row of A')
            call open_vectors(o, v, weights, A%rows, none, 0_int64)
            options%weights = v%input
        end if
        if (o%status == MOPLA_OK) o%status = c_lsqr_create(A%ptr, c_loc(options), lsqr)
        if (present(weights)) call close_vectors(o, v)
        call open_vectors(o, v, b, A%rows, x, A%cols)
        if (o%status == MOPLA_OK) o%status = c_lsqr_solve(lsqr, v%input, v%output, c_loc(report))
        call close_vectors(o, v)
        if (o%status == MOPLA_OK .and. present(covariance)) call find_covariance()
        if (o%status == MOPLA_OK .and. present(blocks)) call find_block_covariances()
        call c_lsqr_destroy(lsqr)
        if (present(iterations)) iterations = int(report%iterations)
        if (present(residual_norm)) residual_norm = report%residual_norm
        call conclude(o, stat, errmsg)
    contains
        subroutine find_covariance()
            call require(o, all(shape(covariance) == size(unknowns)), 'covariance needs a row and a column for each unknown')
            call require(o, all(unknowns >= 1), 'unknowns are counted from 1')
            if (o%status == MOPLA_OK) o%status = c_lsqr_covariance(lsqr, size(unknowns, kind=int64), unknowns - 1_int64, covariance)
        end subroutine

        subroutine find_block_covariances()
            type(c_lsqr_errors_info), target :: info
            info%size = c_sizeof(info)
            call require(o, size(block_covariances, 1, int64) == A%cols, 'block_covariances needs a row for each entry of x')
            block_covariances = 0
            call open_vectors(o, v, none, 0_int64, block_covariances, size(block_covariances, kind=int64))
            if (o%status == MOPLA_OK) &
                o%status = c_lsqr_block_covariances(lsqr, 0_int64, size(block_covariances, 2, int64), int(blocks, int64), v%output)
            call close_vectors(o, v)
            if (o%status == MOPLA_OK) o%status = c_lsqr_describe_errors(lsqr, c_loc(info))
            if (present(block_accuracy)) block_accuracy = info%block_error
        end subroutine
    end subroutine

    subroutine mopla_lu_create(ctx, a, factors, arithmetic, storage, stat, errmsg)
        type(mopla_context), intent(in) :: ctx
        real(real64), intent(in), contiguous, target :: a(:, :)
        type(mopla_operator), intent(out) :: factors
        integer, intent(in), optional :: arithmetic, storage
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_lu_options), target :: options
        type(c_ptr) :: matrix
        type(outcome) :: o
        o = begin(ctx%ptr)
        call c_lu_options_init(c_loc(options), c_sizeof(options))
        if (present(arithmetic)) options%arithmetic = arithmetic
        if (present(storage)) options%storage = storage
        call wrap_dense(o, a, factors, matrix)
        if (o%status == MOPLA_OK) o%status = c_lu_create(matrix, c_loc(options), factors%ptr)
        call c_operator_destroy(matrix)
        call conclude_operator(o, factors, stat, errmsg)
    end subroutine

    ! Only the lower triangle of `a` is read.
    subroutine mopla_cholesky_create(ctx, a, factors, accuracy, arithmetic, stat, errmsg)
        type(mopla_context), intent(in) :: ctx
        real(real64), intent(in), contiguous, target :: a(:, :)
        type(mopla_operator), intent(out) :: factors
        real(real64), intent(in), optional :: accuracy
        integer, intent(in), optional :: arithmetic
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_cholesky_options), target :: options
        type(c_ptr) :: matrix
        type(outcome) :: o
        o = begin(ctx%ptr)
        call c_cholesky_options_init(c_loc(options), c_sizeof(options))
        if (present(accuracy)) options%accuracy = accuracy
        if (present(arithmetic)) options%arithmetic = arithmetic
        factors%is_cholesky = .true.
        call wrap_dense(o, a, factors, matrix)
        if (o%status == MOPLA_OK) o%status = c_cholesky_create(matrix, c_loc(options), factors%ptr)
        call c_operator_destroy(matrix)
        call conclude_operator(o, factors, stat, errmsg)
    end subroutine

    subroutine wrap_dense(o, a, factors, matrix)
        type(outcome), intent(inout) :: o
        real(real64), intent(in), contiguous, target :: a(:, :)
        type(mopla_operator), intent(in) :: factors
        type(c_ptr), intent(out) :: matrix
        integer(int64) :: n
        n = size(a, 1, int64)
        matrix = c_null_ptr
        call require(o, size(a, 2, int64) == n, 'a is not square')
        if (o%status /= MOPLA_OK) return
        if (factors%is_cholesky) then
            o%status = c_symmetric_wrap(o%ctx, n, address(a, n*n), max(n, 1_int64), matrix)
        else
            o%status = c_dense_wrap(o%ctx, n, address(a, n*n), max(n, 1_int64), matrix)
        end if
    end subroutine

    ! Solve a x = b to an FP64 backward error, with the factors of `a`. b and x are vectors, or have columns.
    subroutine refine_columns(a, factors, b, x, stat, errmsg, condition_estimate)
        real(real64), intent(in), contiguous, target :: a(:, :), b(:, :)
        type(mopla_operator), intent(in) :: factors
        real(real64), intent(out), contiguous, target :: x(:, :)
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        real(real64), intent(out), optional :: condition_estimate
        type(c_refine_report), target :: report
        integer(int64) :: leading
        type(c_ptr) :: matrix
        type(vector_pair) :: v
        type(outcome) :: o
        o = begin(factors%ctx)
        report%size = c_sizeof(report)
        leading = max(size(a, 1, int64), 1_int64)
        call require(o, size(b, 1) == size(a, 1) .and. all(shape(x) == shape(b)), &
                     'b needs as many rows as a, and x the shape of b')
        call wrap_dense(o, a, factors, matrix)
        call open_vectors(o, v, b, size(b, kind=int64), x, size(x, kind=int64))
        if (o%status == MOPLA_OK) o%status = c_refine(matrix, factors%ptr, c_null_ptr, size(b, 2, int64), &
                                                      v%input, leading, v%output, leading, c_loc(report))
        if (present(condition_estimate)) condition_estimate = report%condition_estimate
        call close_vectors(o, v)
        call c_operator_destroy(matrix)
        call conclude(o, stat, errmsg)
    end subroutine

    subroutine refine_vector(a, factors, b, x, stat, errmsg, condition_estimate)
        real(real64), intent(in), contiguous :: a(:, :), b(:)
        type(mopla_operator), intent(in) :: factors
        real(real64), intent(out), contiguous, target :: x(:)
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        real(real64), intent(out), optional :: condition_estimate
        real(real64), pointer, contiguous :: column(:, :)
        column(1:size(x), 1:1) => x
        call refine_columns(a, factors, reshape(b, [size(b), 1]), column, stat, errmsg, condition_estimate)
    end subroutine
end module
