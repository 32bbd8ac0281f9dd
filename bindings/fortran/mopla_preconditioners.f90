! Block-Jacobi, multigrid, incomplete factors, and the automatic choice among them.
module mopla_preconditioners
    use, intrinsic :: iso_fortran_env, only: int64, real64
    use mopla_calls
    implicit none
    private
    public :: mopla_block_jacobi_create, mopla_block_jacobi_refresh, mopla_ilu_create, mopla_multigrid_create
    public :: mopla_preconditioner_create, mopla_preconditioner_refresh, mopla_level_info, mopla_multigrid_describe_levels

    type :: mopla_level_info
        integer(int64) :: rows, entries, bytes
        integer :: format
    end type

contains

    subroutine mopla_block_jacobi_create(A, M, max_block, storage, stat, errmsg)
        type(mopla_operator), intent(in) :: A
        type(mopla_operator), intent(out) :: M
        integer, intent(in), optional :: max_block, storage
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_block_jacobi_options), target :: options
        type(outcome) :: o
        o = begin(A%ctx)
        call c_block_jacobi_options_init(c_loc(options), c_sizeof(options))
        if (present(max_block)) options%max_block = max_block
        if (present(storage)) options%storage = storage
        if (o%status == MOPLA_OK) o%status = c_block_jacobi_create(A%ptr, c_loc(options), M%ptr)
        call conclude_operator(o, M, stat, errmsg)
    end subroutine

    subroutine mopla_block_jacobi_refresh(M, stat, errmsg)
        type(mopla_operator), intent(in) :: M
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(outcome) :: o
        o = begin(M%ctx)
        if (o%status == MOPLA_OK) o%status = c_block_jacobi_refresh(M%ptr)
        call conclude(o, stat, errmsg)
    end subroutine

    subroutine mopla_ilu_create(A, M, drop, fill, storage, stat, errmsg)
        type(mopla_operator), intent(in) :: A
        type(mopla_operator), intent(out) :: M
        real(real64), intent(in), optional :: drop, fill
        integer, intent(in), optional :: storage
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_ilu_options), target :: options
        type(outcome) :: o
        o = begin(A%ctx)
        call c_ilu_options_init(c_loc(options), c_sizeof(options))
        if (present(drop)) options%drop = drop
        if (present(fill)) options%fill = fill
        if (present(storage)) options%storage = storage
        if (o%status == MOPLA_OK) o%status = c_ilu_create(A%ptr, c_loc(options), M%ptr)
        call conclude_operator(o, M, stat, errmsg)
    end subroutine

    ! `coordinates` has a column for each point, `near_null` one for each vector, and `components` count from 1.
    ! `fields` are 0 or 1, as in C.
    subroutine mopla_multigrid_create(A, M, coordinates, components, block_size, near_null, storage, fields, schur, &
                                      stat, errmsg)
        type(mopla_operator), intent(in) :: A
        type(mopla_operator), intent(out) :: M
        real(real64), intent(in), contiguous, target, optional :: coordinates(:, :), near_null(:, :)
        integer, intent(in), optional :: components(:), block_size, storage, fields(:)
        type(mopla_operator), intent(in), optional :: schur
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call create(.false., A, M, coordinates, components, block_size, near_null, storage, fields, schur, stat, errmsg)
    end subroutine

    subroutine mopla_preconditioner_create(A, M, coordinates, components, block_size, near_null, storage, fields, schur, &
                                           stat, errmsg)
        type(mopla_operator), intent(in) :: A
        type(mopla_operator), intent(out) :: M
        real(real64), intent(in), contiguous, target, optional :: coordinates(:, :), near_null(:, :)
        integer, intent(in), optional :: components(:), block_size, storage, fields(:)
        type(mopla_operator), intent(in), optional :: schur
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call create(.true., A, M, coordinates, components, block_size, near_null, storage, fields, schur, stat, errmsg)
    end subroutine

    subroutine create(automatic, A, M, coordinates, components, block_size, near_null, storage, fields, schur, stat, errmsg)
        logical, intent(in) :: automatic
        type(mopla_operator), intent(in) :: A
        type(mopla_operator), intent(out) :: M
        real(real64), intent(in), contiguous, target, optional :: coordinates(:, :), near_null(:, :)
        integer, intent(in), optional :: components(:), block_size, storage, fields(:)
        type(mopla_operator), intent(in), optional :: schur
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_multigrid_options), target :: options
        integer(c_int32_t), allocatable, target :: from_zero(:), flags(:)
        logical :: fits
        type(outcome) :: o
        o = begin(A%ctx)
        call c_multigrid_options_init(c_loc(options), c_sizeof(options))
        if (present(block_size)) options%block_size = block_size
        if (present(storage)) options%storage = storage
        if (present(coordinates)) then
            options%coordinates = address(coordinates, size(coordinates, kind=int64))
            options%dimensions = size(coordinates, 1, int64)
            options%points = size(coordinates, 2, int64)
        end if
        fits = .true.
        if (present(components)) then
            fits = size(components, kind=int64) == A%rows .and. all(components >= 1)
            from_zero = [int(max(components, 1) - 1, c_int32_t), 0_c_int32_t] ! C_LOC takes no empty array
            options%components = c_loc(from_zero)
        end if
        call require(o, fits, 'components needs a number from 1 for each row of A')
        if (present(fields)) then
            fits = size(fields, kind=int64) == A%rows
            flags = [int(fields, c_int32_t), 0_c_int32_t]
            options%fields = c_loc(flags)
        end if
        call require(o, fits, 'fields needs a 0 or a 1 for each row of A')
        if (present(schur)) options%schur = schur%ptr
        call require(o, c_associated(options%schur) .eqv. present(schur), 'schur has not been created')
        call describe_vectors(o, A%rows, near_null, options%near_null, options%near_null_count)
        if (o%status == MOPLA_OK .and. automatic) then
            o%status = c_preconditioner_create(A%ptr, c_loc(options), M%ptr)
        else if (o%status == MOPLA_OK) then
            o%status = c_multigrid_create(A%ptr, c_loc(options), M%ptr)
        end if
        call conclude_operator(o, M, stat, errmsg)
    end subroutine

    subroutine mopla_preconditioner_refresh(M, stat, errmsg)
        type(mopla_operator), intent(in) :: M
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(outcome) :: o
        o = begin(M%ctx)
        if (o%status == MOPLA_OK) o%status = c_preconditioner_refresh(M%ptr)
        call conclude(o, stat, errmsg)
    end subroutine

    ! All the levels, from the finest. There are none unless M is multigrid at present.
    subroutine mopla_multigrid_describe_levels(M, levels, stat, errmsg)
        type(mopla_operator), intent(in) :: M
        type(mopla_level_info), allocatable, intent(out) :: levels(:)
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_operator_info), target :: whole
        type(c_level_info), target :: level
        integer(int64) :: k
        type(outcome) :: o
        o = begin(M%ctx)
        whole%size = c_sizeof(whole)
        level%size = c_sizeof(level)
        if (o%status == MOPLA_OK) o%status = c_operator_describe(M%ptr, c_loc(whole))
        allocate (levels(whole%levels))
        do k = 1, whole%levels
            if (o%status == MOPLA_OK) o%status = c_multigrid_describe_level(M%ptr, k - 1, c_loc(level))
            levels(k) = mopla_level_info(level%rows, level%entries, level%bytes, int(level%format))
        end do
        call conclude(o, stat, errmsg)
    end subroutine
end module
