! The C functions and structs that the module mopla calls. A struct tells the library its size, so each one
! here is only as long as is needed.
module mopla_c
    use, intrinsic :: iso_c_binding
    implicit none

    type, bind(c) :: c_context_options
        integer(c_size_t) :: size
        type(c_ptr) :: device, instruction_set
        integer(c_int) :: threads
        type(c_funptr) :: allocate
    end type

    type, bind(c) :: c_csr
        integer(c_size_t) :: size
        integer(c_int64_t) :: rows, cols
        type(c_ptr) :: row_start, column, value
        integer(c_int) :: row_start_bits, column_bits, base, triangles
    end type

    type, bind(c) :: c_sparse_options
        integer(c_size_t) :: size
        integer(c_int) :: storage
        logical(c_bool) :: discard_exact
        integer(c_int64_t) :: cache_bytes, own_cols, reorder
    end type

    type, bind(c) :: c_block_jacobi_options
        integer(c_size_t) :: size
        integer(c_int) :: max_block, storage
    end type

    type, bind(c) :: c_operator_info
        integer(c_size_t) :: size
        integer(c_int64_t) :: rows = 0, cols = 0, entries = 0, bytes = 0, fp64_bytes = 0, iteration_bytes = 0
        integer(c_int64_t) :: formats = 0, iteration_formats = 0, blocks = 0
        integer(c_int) :: largest_block = 0
        logical(c_bool) :: rounded = .false.
        integer(c_int64_t) :: total_rows = 0, total_cols = 0, first_row = 0, first_col = 0, shared_cols = 0
        integer(c_int64_t) :: tiles = 0, levels = 0
    end type

    type, bind(c) :: c_multigrid_options
        integer(c_size_t) :: size
        integer(c_int64_t) :: block_size
        type(c_ptr) :: coordinates
        integer(c_int64_t) :: points, dimensions
        type(c_ptr) :: components, near_null
        integer(c_int64_t) :: near_null_count, storage
        type(c_ptr) :: fields, schur
    end type

    type, bind(c) :: c_ilu_options
        integer(c_size_t) :: size
        real(c_double) :: drop, fill
        integer(c_int64_t) :: storage
    end type

    type, bind(c) :: c_level_info
        integer(c_size_t) :: size
        integer(c_int64_t) :: rows = 0, entries = 0, bytes = 0, format = 0
    end type

    type, bind(c) :: c_solver_options
        integer(c_size_t) :: size
        integer(c_int) :: method
        real(c_double) :: rtol, atol
        integer(c_int64_t) :: max_iterations
        type(c_funptr) :: monitor
        type(c_ptr) :: monitor_user
        real(c_double) :: omega
        integer(c_int64_t) :: restart
    end type

    type, bind(c) :: c_report
        integer(c_size_t) :: size
        integer(c_int) :: stop = 0, method = 0
        integer(c_int64_t) :: iterations = 0
        real(c_double) :: residual_norm = 0, relative_residual = 0, condition_estimate = 0
        integer(c_int64_t) :: checks = 0, widened_at = 0, matrix_formats = 0, preconditioner_formats = 0
        integer(c_int64_t) :: matrix_bytes = 0, preconditioner_bytes = 0, workspace_bytes = 0
        logical(c_bool) :: rounded_matrix = .false.
        integer(c_int64_t) :: restart = 0, basis_formats = 0, basis_bytes = 0
        real(c_double) :: equilibrated_residual = 0
        integer(c_int64_t) :: null_vectors = 0
        real(c_double) :: inconsistency = 0
        integer(c_int64_t) :: attempts = 0
    end type

    type, bind(c) :: c_attempt
        integer(c_size_t) :: size
        integer(c_int64_t) :: method = 0
        type(c_ptr) :: preconditioner = c_null_ptr
        integer(c_int64_t) :: iterations = 0
        real(c_double) :: seconds = 0
        type(c_ptr) :: ending = c_null_ptr
    end type

    type, bind(c) :: c_lsqr_options
        integer(c_size_t) :: size
        real(c_double) :: damp, atol, btol, conlim
        integer(c_int64_t) :: max_iterations
        integer(c_int) :: scale
        type(c_funptr) :: monitor
        type(c_ptr) :: monitor_user, weights, preconditioner
    end type

    type, bind(c) :: c_lsqr_errors_info
        integer(c_size_t) :: size
        integer(c_int64_t) :: rank = -1
        real(c_double) :: deviation = 0, relative_error = 0, block_error = 0
    end type

    type, bind(c) :: c_lsqr_report
        integer(c_size_t) :: size
        integer(c_int) :: stop = 0, rule = 0
        integer(c_int64_t) :: iterations = 0
        real(c_double) :: residual_norm = 0
    end type

    type, bind(c) :: c_cholesky_options
        integer(c_size_t) :: size
        real(c_double) :: accuracy
        integer(c_int) :: arithmetic, conversion
    end type

    type, bind(c) :: c_refine_report
        integer(c_size_t) :: size
        integer(c_int) :: refinement = 0, fallback = 0
        integer(c_int64_t) :: steps = 0, gmres_iterations = 0
        real(c_double) :: backward_error = 0, relative_residual = 0, condition_estimate = 0
    end type

    type, bind(c) :: c_lu_options
        integer(c_size_t) :: size
        integer(c_int) :: arithmetic, updates, storage
        logical(c_bool) :: look_ahead
    end type

    ! Each is written out: through an abstract interface, gfortran 12 passes some VALUE arguments by reference.
    interface
        subroutine c_context_options_init(options, size) bind(c, name='mopla_context_options_init')
            import
            type(c_ptr), value :: options
            integer(c_size_t), value :: size
        end subroutine

        subroutine c_sparse_options_init(options, size) bind(c, name='mopla_sparse_options_init')
            import
            type(c_ptr), value :: options
            integer(c_size_t), value :: size
        end subroutine

        subroutine c_block_jacobi_options_init(options, size) bind(c, name='mopla_block_jacobi_options_init')
            import
            type(c_ptr), value :: options
            integer(c_size_t), value :: size
        end subroutine

        subroutine c_multigrid_options_init(options, size) bind(c, name='mopla_multigrid_options_init')
            import
            type(c_ptr), value :: options
            integer(c_size_t), value :: size
        end subroutine

        subroutine c_ilu_options_init(options, size) bind(c, name='mopla_ilu_options_init')
            import
            type(c_ptr), value :: options
            integer(c_size_t), value :: size
        end subroutine

        subroutine c_solver_options_init(options, size) bind(c, name='mopla_solver_options_init')
            import
            type(c_ptr), value :: options
            integer(c_size_t), value :: size
        end subroutine

        subroutine c_lsqr_options_init(options, size) bind(c, name='mopla_lsqr_options_init')
            import
            type(c_ptr), value :: options
            integer(c_size_t), value :: size
        end subroutine

        subroutine c_cholesky_options_init(options, size) bind(c, name='mopla_cholesky_options_init')
            import
            type(c_ptr), value :: options
            integer(c_size_t), value :: size
        end subroutine

        subroutine c_lu_options_init(options, size) bind(c, name='mopla_lu_options_init')
            import
            type(c_ptr), value :: options
            integer(c_size_t), value :: size
        end subroutine

        subroutine c_context_destroy(object) bind(c, name='mopla_context_destroy')
            import
            type(c_ptr), value :: object
        end subroutine

        subroutine c_operator_destroy(object) bind(c, name='mopla_operator_destroy')
            import
            type(c_ptr), value :: object
        end subroutine

        subroutine c_solver_destroy(object) bind(c, name='mopla_solver_destroy')
            import
            type(c_ptr), value :: object
        end subroutine

        subroutine c_lsqr_destroy(object) bind(c, name='mopla_lsqr_destroy')
            import
            type(c_ptr), value :: object
        end subroutine

        integer(c_int) function c_context_gpu(object) bind(c, name='mopla_context_gpu')
            import
            type(c_ptr), value :: object
        end function

        integer(c_int) function c_block_jacobi_refresh(object) bind(c, name='mopla_block_jacobi_refresh')
            import
            type(c_ptr), value :: object
        end function

        integer(c_int) function c_sparse_replace_values(object, struct) bind(c, name='mopla_sparse_replace_values')
            import
            type(c_ptr), value :: object, struct
        end function

        integer(c_int) function c_operator_describe(object, struct) bind(c, name='mopla_operator_describe')
            import
            type(c_ptr), value :: object, struct
        end function

        integer(c_int) function c_block_jacobi_create(source, options, made) bind(c, name='mopla_block_jacobi_create')
            import
            type(c_ptr), value :: source, options
            type(c_ptr), intent(out) :: made
        end function

        integer(c_int) function c_multigrid_create(source, options, made) bind(c, name='mopla_multigrid_create')
            import
            type(c_ptr), value :: source, options
            type(c_ptr), intent(out) :: made
        end function

        integer(c_int) function c_ilu_create(source, options, made) bind(c, name='mopla_ilu_create')
            import
            type(c_ptr), value :: source, options
            type(c_ptr), intent(out) :: made
        end function

        integer(c_int) function c_preconditioner_create(source, options, made) &
            bind(c, name='mopla_preconditioner_create')
            import
            type(c_ptr), value :: source, options
            type(c_ptr), intent(out) :: made
        end function

        integer(c_int) function c_preconditioner_refresh(object) bind(c, name='mopla_preconditioner_refresh')
            import
            type(c_ptr), value :: object
        end function

        integer(c_int) function c_multigrid_describe_level(object, k, struct) &
            bind(c, name='mopla_multigrid_describe_level')
            import
            type(c_ptr), value :: object, struct
            integer(c_int64_t), value :: k
        end function

        integer(c_int) function c_solver_describe_attempt(object, k, struct) &
            bind(c, name='mopla_solver_describe_attempt')
            import
            type(c_ptr), value :: object, struct
            integer(c_int64_t), value :: k
        end function

        integer(c_int) function c_solver_set_null_space(solver, kind, columns, vectors) &
            bind(c, name='mopla_solver_set_null_space')
            import
            type(c_ptr), value :: solver, vectors
            integer(c_int), value :: kind
            integer(c_int64_t), value :: columns
        end function

        integer(c_int) function c_lsqr_create(source, options, made) bind(c, name='mopla_lsqr_create')
            import
            type(c_ptr), value :: source, options
            type(c_ptr), intent(out) :: made
        end function

        integer(c_int) function c_cholesky_create(source, options, made) bind(c, name='mopla_cholesky_create')
            import
            type(c_ptr), value :: source, options
            type(c_ptr), intent(out) :: made
        end function

        integer(c_int) function c_lu_create(source, options, made) bind(c, name='mopla_lu_create')
            import
            type(c_ptr), value :: source, options
            type(c_ptr), intent(out) :: made
        end function

        integer(c_int) function c_sparse_create(source, second, options, made) bind(c, name='mopla_sparse_create')
            import
            type(c_ptr), value :: source, second, options
            type(c_ptr), intent(out) :: made
        end function

        integer(c_int) function c_solver_create(source, second, options, made) bind(c, name='mopla_solver_create')
            import
            type(c_ptr), value :: source, second, options
            type(c_ptr), intent(out) :: made
        end function

        integer(c_int) function c_solve(solver, b, x, report) bind(c, name='mopla_solve')
            import
            type(c_ptr), value :: solver, b, x, report
        end function

        integer(c_int) function c_solve_columns(solver, columns, B, ldb, X, ldx, reports) &
            bind(c, name='mopla_solve_columns')
            import
            type(c_ptr), value :: solver, B, X, reports
            integer(c_int64_t), value :: columns, ldb, ldx
        end function

        integer(c_int) function c_lsqr_solve(solver, b, x, report) bind(c, name='mopla_lsqr_solve')
            import
            type(c_ptr), value :: solver, b, x, report
        end function

        integer(c_int) function c_lsqr_covariance(solver, count, unknowns, covariance) bind(c, name='mopla_lsqr_covariance')
            import
            type(c_ptr), value :: solver
            integer(c_int64_t), value :: count
            integer(c_int64_t), intent(in) :: unknowns(*)
            real(c_double), intent(out) :: covariance(*)
        end function

        integer(c_int) function c_lsqr_block_covariances(solver, first, size, count, covariances) &
            bind(c, name='mopla_lsqr_block_covariances')
            import
            type(c_ptr), value :: solver, covariances
            integer(c_int64_t), value :: first, size, count
        end function

        integer(c_int) function c_lsqr_describe_errors(solver, info) bind(c, name='mopla_lsqr_describe_errors')
            import
            type(c_ptr), value :: solver, info
        end function

        integer(c_int) function c_vector_upload(ctx, n, from, to) bind(c, name='mopla_vector_upload')
            import
            type(c_ptr), value :: ctx, from, to
            integer(c_int64_t), value :: n
        end function

        integer(c_int) function c_vector_download(ctx, n, from, to) bind(c, name='mopla_vector_download')
            import
            type(c_ptr), value :: ctx, from, to
            integer(c_int64_t), value :: n
        end function

        integer(c_int) function c_dense_wrap(ctx, n, array, leading, made) bind(c, name='mopla_dense_wrap')
            import
            type(c_ptr), value :: ctx, array
            integer(c_int64_t), value :: n, leading
            type(c_ptr), intent(out) :: made
        end function

        integer(c_int) function c_symmetric_wrap(ctx, n, array, leading, made) bind(c, name='mopla_symmetric_wrap')
            import
            type(c_ptr), value :: ctx, array
            integer(c_int64_t), value :: n, leading
            type(c_ptr), intent(out) :: made
        end function

        integer(c_int) function c_context_create(options, ctx) bind(c, name='mopla_context_create')
            import
            type(c_ptr), value :: options
            type(c_ptr), intent(out) :: ctx
        end function

        type(c_ptr) function c_context_message(ctx) bind(c, name='mopla_context_message')
            import
            type(c_ptr), value :: ctx
        end function

        integer(c_int) function c_context_agree(ctx, status) bind(c, name='mopla_context_agree')
            import
            type(c_ptr), value :: ctx
            integer(c_int), value :: status
        end function

        integer(c_int) function c_vector_create(ctx, n, vector) bind(c, name='mopla_vector_create')
            import
            type(c_ptr), value :: ctx
            integer(c_int64_t), value :: n
            type(c_ptr), intent(out) :: vector
        end function

        subroutine c_vector_destroy(ctx, vector) bind(c, name='mopla_vector_destroy')
            import
            type(c_ptr), value :: ctx, vector
        end subroutine

        integer(c_int) function c_apply(A, alpha, x, beta, y) bind(c, name='mopla_apply')
            import
            type(c_ptr), value :: A, x, y
            real(c_double), value :: alpha, beta
        end function

        integer(c_int) function c_apply_transposed(A, alpha, x, beta, y) bind(c, name='mopla_apply_transposed')
            import
            type(c_ptr), value :: A, x, y
            real(c_double), value :: alpha, beta
        end function

        integer(c_int) function c_refine(A, factors, options, columns, B, ldb, X, ldx, report) &
            bind(c, name='mopla_refine')
            import
            type(c_ptr), value :: A, factors, options, B, X, report
            integer(c_int64_t), value :: columns, ldb, ldx
        end function

        integer(c_size_t) function c_strlen(text) bind(c, name='strlen')
            import
            type(c_ptr), value :: text
        end function
    end interface
end module
