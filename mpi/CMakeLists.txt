add_library(mopla_mpi SHARED communicator.c context.c requests.c subcomm.c ../core/memory.c ../core/message.c ../core/sized.c)
add_library(mopla::mpi ALIAS mopla_mpi)
mopla_settings(mopla_mpi)
# A user of the installed package finds and links the same MPI, so that those who do without need none.
target_link_libraries(mopla_mpi PUBLIC mopla $<BUILD_INTERFACE:MPI::MPI_C> PRIVATE OpenMP::OpenMP_C)
target_link_options(mopla_mpi PRIVATE LINKER:-z,defs)
set_target_properties(mopla_mpi PROPERTIES EXPORT_NAME mpi INSTALL_RPATH $ORIGIN
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
