! What the procedures of mopla and mopla_mpi share: handles, arrays as C takes them, and reporting a failure.
module mopla_calls
    use, intrinsic :: iso_fortran_env, only: error_unit
    use mopla_c
    implicit none

    enum, bind(c)
        enumerator :: MOPLA_OK = 0, MOPLA_NOT_CONVERGED, MOPLA_SINGULAR, MOPLA_OVERFLOW, MOPLA_INVALID_INPUT, &
            MOPLA_NOT_SYMMETRIC, MOPLA_OUT_OF_MEMORY, MOPLA_DEVICE_ERROR, MOPLA_CANNOT_WRITE, MOPLA_CANCELLED, &
            MOPLA_CALLBACK_FAILED, MOPLA_NOT_DEFINITE
    end enum

    ! `ptr` is the C library's handle, for mixed programs; the other components are not for users. An object
    ! keeps its context alive.
    type :: mopla_context
        type(c_ptr) :: ptr = c_null_ptr
    end type

    type :: mopla_operator
        type(c_ptr) :: ptr = c_null_ptr, ctx = c_null_ptr
        integer(c_int64_t) :: rows = 0, cols = 0 ! the lengths of this rank's y and x
        integer(c_int64_t) :: total_cols = 0
        logical :: is_cholesky = .false., one_triangle = .false.
    end type

    type :: mopla_solver
        type(c_ptr) :: ptr = c_null_ptr, ctx = c_null_ptr
        integer(c_int64_t) :: rows = 0
    end type

    ! Of one call from the user. `fault` is a message of the binding's own, in place of the library's.
    type :: outcome
        type(c_ptr) :: ctx = c_null_ptr
        integer(c_int) :: status = MOPLA_OK
        character(160) :: fault = ''
    end type

    ! An input and an output as the library takes them: where they lie, or copied to the context's GPU.
    type :: vector_pair
        type(c_ptr) :: input = c_null_ptr, output = c_null_ptr, host_output = c_null_ptr
        integer(c_int64_t) :: output_length = 0
        logical :: on_gpu = .false.
    end type

contains

    type(outcome) function begin(ctx) result(o)
        type(c_ptr), intent(in) :: ctx
        o%ctx = ctx
        if (.not. c_associated(ctx)) o = outcome(ctx, MOPLA_INVALID_INPUT, 'an object has not been created')
    end function

    ! Only Fortran knows its arrays' sizes. All ranks fail together.
    subroutine require(o, holds, fault)
        type(outcome), intent(inout) :: o
        logical, intent(in) :: holds
        character(*), intent(in) :: fault
        if (o%status /= MOPLA_OK) return
        o%status = c_context_agree(o%ctx, merge(MOPLA_OK, MOPLA_INVALID_INPUT, holds))
        if (o%status /= MOPLA_OK) o%fault = fault
    end subroutine

    function text_at(string) result(text)
        type(c_ptr), intent(in) :: string
        character(:), allocatable :: text
        character(kind=c_char), pointer :: letters(:)
        call c_f_pointer(string, letters, [c_strlen(string)])
        text = transfer(letters, repeat(' ', size(letters)))
    end function

    function message_of(o) result(message)
        type(outcome), intent(in) :: o
        character(:), allocatable :: message
        message = trim(o%fault)
        if (message == '') message = text_at(c_context_message(o%ctx))
    end function

    subroutine conclude(o, stat, errmsg)
        type(outcome), intent(in) :: o
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        if (present(stat)) stat = o%status
        if (o%status == MOPLA_OK) return
        if (present(errmsg)) errmsg = message_of(o)
        if (present(stat)) return
        write (error_unit, '(2a)') 'mopla: ', message_of(o)
        flush (error_unit)
        error stop 1
    end subroutine

    ! `name` is room for the device's name as C wants it.
    subroutine set_context_options(options, name, device, threads)
        type(c_context_options), intent(out), target :: options
        character(kind=c_char), allocatable, intent(out), target :: name(:)
        character(*), intent(in), optional :: device
        integer, intent(in), optional :: threads
        call c_context_options_init(c_loc(options), c_sizeof(options))
        if (present(threads)) options%threads = threads
        if (.not. present(device)) return
        name = transfer(trim(adjustl(device))//c_null_char, [c_null_char])
        options%device = c_loc(name)
    end subroutine

    ! A context that failed to start holds only its message.
    subroutine conclude_context(o, ctx, stat, errmsg)
        type(outcome), intent(in) :: o
        type(mopla_context), intent(out) :: ctx
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call conclude(o, stat, errmsg)
        if (o%status == MOPLA_OK) ctx%ptr = o%ctx
        if (o%status /= MOPLA_OK) call c_context_destroy(o%ctx)
    end subroutine

    subroutine conclude_operator(o, A, stat, errmsg)
        type(outcome), intent(inout) :: o
        type(mopla_operator), intent(inout) :: A
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_operator_info), target :: info
        info%size = c_sizeof(info)
        if (o%status == MOPLA_OK) o%status = c_operator_describe(A%ptr, c_loc(info))
        if (o%status == MOPLA_OK) A = mopla_operator(A%ptr, o%ctx, info%rows, info%cols, A%total_cols, A%is_cholesky, &
                                                     A%one_triangle)
        call conclude(o, stat, errmsg)
    end subroutine

    ! The arrays are targets in the caller, and so their addresses outlive this call. C_LOC takes no empty one.
    type(c_ptr) function address(array, n)
        integer(c_int64_t), intent(in) :: n
        real(c_double), intent(in), target :: array(n)
        real(c_double), save, target :: nothing = 0
        address = c_loc(nothing)
        if (n > 0) address = c_loc(array)
    end function

    ! Columns in host memory, or none.
    subroutine describe_vectors(o, rows, vectors, at, columns)
        type(outcome), intent(inout) :: o
        integer(c_int64_t), intent(in) :: rows
        real(c_double), intent(in), contiguous, target, optional :: vectors(:, :)
        type(c_ptr), intent(out) :: at
        integer(c_int64_t), intent(out) :: columns
        logical :: fits
        at = c_null_ptr
        columns = 0
        fits = .true.
        if (present(vectors)) then
            at = address(vectors, size(vectors, kind=c_int64_t))
            columns = size(vectors, 2, c_int64_t)
            fits = size(vectors, 1, c_int64_t) == rows
        end if
        call require(o, fits, 'each vector needs an entry for each row of A')
    end subroutine

    ! They are contiguous, and are read where they lie.
    subroutine describe_indices(indices, at, bits)
        class(*), intent(in), target :: indices(:)
        type(c_ptr), intent(out) :: at
        integer(c_int), intent(out) :: bits
        integer(c_int64_t), save, target :: nothing = 0
        at = c_loc(nothing)
        bits = 64
        select type (indices)
        type is (integer(c_int32_t))
            bits = 32
            if (size(indices) > 0) at = c_loc(indices(1))
        type is (integer(c_int64_t))
            if (size(indices) > 0) at = c_loc(indices(1))
        end select
    end subroutine

    ! -1 unless it is an integer of 32 or 64 bits.
    integer(c_int64_t) function widened(number)
        class(*), intent(in) :: number
        widened = -1
        select type (number)
        type is (integer(c_int32_t))
            widened = number
        type is (integer(c_int64_t))
            widened = number
        end select
    end function

    subroutine describe_csr(o, csr, row_start, column, value, cols, one_triangle)
        type(outcome), intent(inout) :: o
        type(c_csr), intent(out) :: csr
        class(*), intent(in), target :: row_start(:), column(:)
        real(c_double), intent(in), contiguous, target :: value(:)
        class(*), intent(in), optional :: cols
        logical, intent(in), optional :: one_triangle
        integer(c_int64_t) :: n, entries
        n = size(row_start, kind=c_int64_t) - 1
        entries = min(size(column, kind=c_int64_t), size(value, kind=c_int64_t))
        csr = c_csr(c_sizeof(csr), n, n, c_null_ptr, c_null_ptr, address(value, entries), 0, 0, 1, 0)
        if (present(cols)) csr%cols = widened(cols)
        if (present(one_triangle)) csr%triangles = merge(1, 0, one_triangle)
        call describe_indices(row_start, csr%row_start, csr%row_start_bits)
        call describe_indices(column, csr%column, csr%column_bits)
        call require(o, n >= 0 .and. csr%cols >= 0, 'cols must be an integer from 0 up, and row_start not empty')
        if (o%status == MOPLA_OK) call require(o, widened(row_start(n + 1)) - 1 <= entries, &
                                               'column and value are shorter than the last of row_start calls for')
    end subroutine

    subroutine open_vectors(o, v, input, input_length, output, output_length)
        type(outcome), intent(inout) :: o
        type(vector_pair), intent(out) :: v
        integer(c_int64_t), intent(in) :: input_length, output_length
        real(c_double), intent(in), target :: input(input_length), output(output_length)
        if (o%status /= MOPLA_OK) return
        v = vector_pair(address(input, input_length), address(output, output_length), &
                        address(output, output_length), output_length, c_context_gpu(o%ctx) >= 0)
        if (.not. v%on_gpu) return
        call upload(v%input, input_length)
        call upload(v%output, output_length)
        o%status = c_context_agree(o%ctx, o%status)
    contains
        subroutine upload(vector, n)
            type(c_ptr), intent(inout) :: vector
            integer(c_int64_t), intent(in) :: n
            type(c_ptr) :: host
            host = vector
            vector = c_null_ptr
            if (o%status == MOPLA_OK) o%status = c_vector_create(o%ctx, n, vector)
            if (o%status == MOPLA_OK) o%status = c_vector_upload(o%ctx, n, host, vector)
        end subroutine
    end subroutine

    subroutine close_vectors(o, v)
        type(outcome), intent(inout) :: o
        type(vector_pair), intent(in) :: v
        integer(c_int) :: status
        if (.not. v%on_gpu) return
        if (o%status == MOPLA_OK .or. o%status == MOPLA_NOT_CONVERGED) then
            status = c_context_agree(o%ctx, c_vector_download(o%ctx, v%output_length, v%output, v%host_output))
            if (status /= MOPLA_OK) o%status = status
        end if
        call c_vector_destroy(o%ctx, v%input)
        call c_vector_destroy(o%ctx, v%output)
    end subroutine
end module
