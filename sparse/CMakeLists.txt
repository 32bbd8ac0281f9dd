target_sources(mopla_objects PRIVATE
    values.c
    block/block_csr.c block/node_space.c block/pack.c block/product.c block/transpose.c
    csr/as_dense.c csr/bisection.c csr/describe.c csr/host_csr.c csr/import.c csr/matching.c csr/partition.c
    csr/permute.c csr/remote_rows.c csr/resident.c csr/split.c csr/transpose.c
    graph/arcs.c graph/distribute.c graph/graph.c graph/order.c graph/phases.c graph/placing.c
    matrix/builder.c matrix/create.c matrix/diagonal.c matrix/join.c matrix/matrix.c matrix/off_diagonal.c matrix/part.c matrix/replace.c
    matrix/reorder.c matrix/row_sums.c matrix/run_matrix.c matrix/symmetry.c matrix/twin.c matrix/wrapped.c
    reader/floating.c reader/form.c reader/own_block.c reader/reader.c
    runs/shape.c
    sliced/mirror.c sliced/pack.c sliced/pattern.c
    tiled/ordering.c tiled/pack.c tiled/pattern.c)
