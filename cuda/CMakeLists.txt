# The emulated module in tests/ is built from the same two lists.
set(host_sources dense/libraries.c sparse/cusparse.c memory.c module.c replay.c table.c ../core/memory.c ../core/message.c)
file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS *.cu)
list(TRANSFORM host_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set(mopla_cuda_kernel_sources ${kernel_sources} PARENT_SCOPE)

add_library(mopla_cuda_host OBJECT ${host_sources})
mopla_settings(mopla_cuda_host)
target_include_directories(mopla_cuda_host SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})

# The sanitizers cannot look into what nvcc builds.
if(CMAKE_C_FLAGS MATCHES "-fsanitize")
    return()
endif()

# The runtime is linked statically, so its error state is not the caller's. The PTX is kept for tests/cuda/ptx.sh.
add_library(mopla_cuda MODULE ${kernel_sources} $<TARGET_OBJECTS:mopla_cuda_host>)
mopla_settings(mopla_cuda)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/kept)
target_compile_options(mopla_cuda PRIVATE --keep --keep-dir=${CMAKE_CURRENT_BINARY_DIR}/kept
    -Xptxas=-warn-spills,-warn-lmem-usage$<$<BOOL:${MOPLA_WARNINGS_AS_ERRORS}>:,-Werror>)
target_link_libraries(mopla_cuda PRIVATE CUDA::cublas CUDA::cusolver CUDA::cusparse m)
target_link_options(mopla_cuda PRIVATE LINKER:-z,defs LINKER:--exclude-libs,ALL)
set_target_properties(mopla_cuda PROPERTIES CUDA_RUNTIME_LIBRARY Static)
# The toolkit is often outside the loader's path. Its link stubs must never be loaded.
get_filename_component(toolkit_libraries ${CUDA_cusparse_LIBRARY} DIRECTORY)
string(REGEX REPLACE "/stubs$" "" toolkit_libraries ${toolkit_libraries})
if(SKBUILD) # NVIDIA's own wheels, of CUDA 13 and of 12
    foreach(folder cu${CUDAToolkit_VERSION_MAJOR} cublas cusolver cusparse)
        list(APPEND toolkit_libraries $ORIGIN/../../nvidia/${folder}/lib)
    endforeach()
endif()
set_target_properties(mopla_cuda PROPERTIES INSTALL_RPATH "${toolkit_libraries}" BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS mopla_cuda LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
