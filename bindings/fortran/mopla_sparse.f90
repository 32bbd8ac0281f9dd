! Sparse matrices from indices of either width. Each pair of widths has a procedure, because gfortran 12 loses the
! stride of a component, such as edges%to, that goes straight to CLASS(*).
module mopla_sparse
    use, intrinsic :: iso_fortran_env, only: int32, int64, real64
    use mopla_calls
    implicit none
    private
    public :: mopla_sparse_create, mopla_sparse_replace_values

    ! CSR from base 1, with size(row_start) - 1 rows and by default as many columns. On several ranks these are one
    ! rank's rows, and `cols` is that of the whole matrix. Without `reorder`, Mopla chooses whether to renumber
    ! the unknowns inside.
    interface mopla_sparse_create
        module procedure create_32_32, create_32_64, create_64_32, create_64_64
    end interface

    ! The arrays hold one triangle if those that made A did.
    interface mopla_sparse_replace_values
        module procedure replace_32_32, replace_32_64, replace_64_32, replace_64_64
    end interface

contains

    subroutine sparse_create(ctx, row_start, column, value, A, cols, one_triangle, storage, stat, errmsg, reorder)
        type(mopla_context), intent(in) :: ctx
        class(*), intent(in), target :: row_start(:), column(:)
        real(real64), intent(in), contiguous, target :: value(:)
        type(mopla_operator), intent(out) :: A
        class(*), intent(in), optional :: cols
        logical, intent(in), optional :: one_triangle, reorder
        integer, intent(in), optional :: storage
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_sparse_options), target :: options
        type(c_csr), target :: csr
        type(outcome) :: o
        o = begin(ctx%ptr)
        call c_sparse_options_init(c_loc(options), c_sizeof(options))
        if (present(storage)) options%storage = storage
        if (present(reorder)) options%reorder = merge(1, 2, reorder)
        call describe_csr(o, csr, row_start, column, value, cols, one_triangle)
        if (o%status == MOPLA_OK) o%status = c_sparse_create(o%ctx, c_loc(csr), c_loc(options), A%ptr)
        A%total_cols = csr%cols
        A%one_triangle = csr%triangles /= 0
        call conclude_operator(o, A, stat, errmsg)
    end subroutine

    subroutine sparse_replace_values(A, row_start, column, value, stat, errmsg)
        type(mopla_operator), intent(in) :: A
        class(*), intent(in), target :: row_start(:), column(:)
        real(real64), intent(in), contiguous, target :: value(:)
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_csr), target :: csr
        type(outcome) :: o
        o = begin(A%ctx)
        call describe_csr(o, csr, row_start, column, value, A%total_cols, A%one_triangle)
        if (o%status == MOPLA_OK) o%status = c_sparse_replace_values(A%ptr, c_loc(csr))
        call conclude(o, stat, errmsg)
    end subroutine

    subroutine create_32_32(ctx, row_start, column, value, A, cols, one_triangle, storage, stat, errmsg, reorder)
        type(mopla_context), intent(in) :: ctx
        integer(int32), intent(in), contiguous :: row_start(:), column(:)
        real(real64), intent(in), contiguous :: value(:)
        type(mopla_operator), intent(out) :: A
        class(*), intent(in), optional :: cols
        logical, intent(in), optional :: one_triangle, reorder
        integer, intent(in), optional :: storage
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call sparse_create(ctx, row_start, column, value, A, cols, one_triangle, storage, stat, errmsg, reorder)
    end subroutine

    subroutine create_32_64(ctx, row_start, column, value, A, cols, one_triangle, storage, stat, errmsg, reorder)
        type(mopla_context), intent(in) :: ctx
        integer(int32), intent(in), contiguous :: row_start(:)
        integer(int64), intent(in), contiguous :: column(:)
        real(real64), intent(in), contiguous :: value(:)
        type(mopla_operator), intent(out) :: A
        class(*), intent(in), optional :: cols
        logical, intent(in), optional :: one_triangle, reorder
        integer, intent(in), optional :: storage
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call sparse_create(ctx, row_start, column, value, A, cols, one_triangle, storage, stat, errmsg, reorder)
    end subroutine

    subroutine create_64_32(ctx, row_start, column, value, A, cols, one_triangle, storage, stat, errmsg, reorder)
        type(mopla_context), intent(in) :: ctx
        integer(int64), intent(in), contiguous :: row_start(:)
        integer(int32), intent(in), contiguous :: column(:)
        real(real64), intent(in), contiguous :: value(:)
        type(mopla_operator), intent(out) :: A
        class(*), intent(in), optional :: cols
        logical, intent(in), optional :: one_triangle, reorder
        integer, intent(in), optional :: storage
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call sparse_create(ctx, row_start, column, value, A, cols, one_triangle, storage, stat, errmsg, reorder)
    end subroutine

    subroutine create_64_64(ctx, row_start, column, value, A, cols, one_triangle, storage, stat, errmsg, reorder)
        type(mopla_context), intent(in) :: ctx
        integer(int64), intent(in), contiguous :: row_start(:), column(:)
        real(real64), intent(in), contiguous :: value(:)
        type(mopla_operator), intent(out) :: A
        class(*), intent(in), optional :: cols
        logical, intent(in), optional :: one_triangle, reorder
        integer, intent(in), optional :: storage
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call sparse_create(ctx, row_start, column, value, A, cols, one_triangle, storage, stat, errmsg, reorder)
    end subroutine

    subroutine replace_32_32(A, row_start, column, value, stat, errmsg)
        type(mopla_operator), intent(in) :: A
        integer(int32), intent(in), contiguous :: row_start(:), column(:)
        real(real64), intent(in), contiguous :: value(:)
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call sparse_replace_values(A, row_start, column, value, stat, errmsg)
    end subroutine

    subroutine replace_32_64(A, row_start, column, value, stat, errmsg)
        type(mopla_operator), intent(in) :: A
        integer(int32), intent(in), contiguous :: row_start(:)
        integer(int64), intent(in), contiguous :: column(:)
        real(real64), intent(in), contiguous :: value(:)
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call sparse_replace_values(A, row_start, column, value, stat, errmsg)
    end subroutine

    subroutine replace_64_32(A, row_start, column, value, stat, errmsg)
        type(mopla_operator), intent(in) :: A
        integer(int64), intent(in), contiguous :: row_start(:)
        integer(int32), intent(in), contiguous :: column(:)
        real(real64), intent(in), contiguous :: value(:)
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call sparse_replace_values(A, row_start, column, value, stat, errmsg)
    end subroutine

    subroutine replace_64_64(A, row_start, column, value, stat, errmsg)
        type(mopla_operator), intent(in) :: A
        integer(int64), intent(in), contiguous :: row_start(:), column(:)
        real(real64), intent(in), contiguous :: value(:)
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call sparse_replace_values(A, row_start, column, value, stat, errmsg)
    end subroutine
end module
