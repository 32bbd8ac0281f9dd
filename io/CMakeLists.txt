target_sources(mopla_objects PRIVATE
    output.c owned_csr.c owned_points.c partitioned.c
    graph/edge_columns.c graph/edge_list.c graph/frame_labels.c graph/labels.c graph/node_values.c graph/owned_edges.c
    matrix/amgx.c matrix/binary_file.c matrix/market_entries.c matrix/market_header.c matrix/market_split.c
    matrix/matrix_file.c matrix/matrix_market.c matrix/petsc.c matrix/petsc_objects.c
    matrix/stored_system.c matrix/vector_file.c matrix/write.c
    problems/gaia.c problems/graphs.c problems/grids.c problems/neighbours.c problems/problems.c problems/unstructured.c
    stored/checkpoint.c stored/plan_file.c
    table/points.c table/table.c
    text/banner.c text/cells.c text/fields.c text/plain_lines.c text/records.c text/records_open.c text/separator.c
    text/text.c)
