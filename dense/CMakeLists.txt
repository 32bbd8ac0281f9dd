target_sources(mopla_objects PRIVATE
    blas.c lapack.c vector.c
    cholesky/border.c cholesky/cholesky.c cholesky/diagonal.c cholesky/estimates.c cholesky/factor.c cholesky/finish.c
    cholesky/low_rank_update.c cholesky/row.c cholesky/scaling.c cholesky/terms.c cholesky/tile_choice.c
    cholesky/traffic.c cholesky/update.c
    low_rank/compress.c low_rank/cross.c low_rank/gram.c low_rank/group.c low_rank/low_rank_tile.c
    lu/elimination.c lu/exchange.c lu/lu.c lu/share.c lu/storage.c lu/substitution.c lu/update.c lu/workspace.c
    tile/general.c tile/precision.c tile/symmetric.c tile/tiling.c tile/user_matrix.c tile/view.c
    triangle/pieces.c triangle/stored_tile.c triangle/substitute.c triangle/triangle.c)
