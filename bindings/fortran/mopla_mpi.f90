! A context over the ranks of an MPI communicator, for the module mopla. Link libmopla_mpi.
module mopla_mpi
    use mopla_calls
    implicit none
    private
    public :: mopla_mpi_context_create

    interface
        integer(c_int) function c_mpi_context_create(comm, options, mpi_options, ctx) &
            bind(c, name='mopla_mpi_context_create_fortran')
            import
            integer(c_int), value :: comm
            type(c_ptr), value :: options, mpi_options
            type(c_ptr), intent(out) :: ctx
        end function
    end interface

contains

    ! `comm` is a handle of the module mpi, or the component MPI_VAL of one of mpi_f08.
    subroutine mopla_mpi_context_create(comm, ctx, device, threads, stat, errmsg)
        integer, intent(in) :: comm
        type(mopla_context), intent(out) :: ctx
        character(*), intent(in), optional :: device
        integer, intent(in), optional :: threads
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_context_options), target :: options
        character(kind=c_char), allocatable, target :: name(:)
        type(outcome) :: o
        call set_context_options(options, name, device, threads)
        o%status = c_mpi_context_create(int(comm, c_int), c_loc(options), c_null_ptr, o%ctx)
        call conclude_context(o, ctx, stat, errmsg)
    end subroutine
end module
