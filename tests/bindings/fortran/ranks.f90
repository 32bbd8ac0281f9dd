! On three ranks: [2 -1; -1 2] x = (0, 3), of which the last rank has no row.
program ranks
    use, intrinsic :: iso_fortran_env, only: real64
    use mpi_f08
    use mopla
    use mopla_mpi
    implicit none
    type(mopla_context) :: ctx
    type(mopla_operator) :: A
    type(mopla_solver) :: cg
    real(real64) :: x(2), value(2)
    integer :: rank, n, stat

    call mopla_mpi_context_create(0, ctx, stat=stat)
    if (stat /= MOPLA_INVALID_INPUT) error stop 'a context was made before MPI_Init'
    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    n = merge(1, 0, rank < 2)
    value = merge([2, -1], [-1, 2], rank == 0)
    call mopla_mpi_context_create(MPI_COMM_WORLD%mpi_val, ctx, threads=1)
    call mopla_sparse_create(ctx, pack([1, 3], [.true., n > 0]), [1, 2], value, A, cols=2)
    call mopla_sparse_replace_values(A, pack([1, 3], [.true., n > 0]), [1, 2], value)
    call mopla_solver_create(A, cg)
    x = 0
    call mopla_solve(cg, spread(3.0_real64*rank, 1, n), x(:1), stat=stat)
    if (stat /= MOPLA_INVALID_INPUT) error stop 'one rank alone failed'
    call mopla_solve(cg, spread(3.0_real64*rank, 1, n), x(:n))
    if (any(abs(x(:n) - (rank + 1)) > 1e-9_real64)) error stop 'x is wrong'
    call mopla_destroy(cg)
    call mopla_destroy(A)
    call mopla_destroy(ctx)
    call MPI_Finalize()
end program
