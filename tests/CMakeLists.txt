find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)

add_library(mopla_test_support STATIC
    covariances.c graphs.c job.c least_squares.c matrices.c patterns.c support.c systems.c)
mopla_settings(mopla_test_support)
target_link_libraries(mopla_test_support PUBLIC mopla PkgConfig::CHECK Threads::Threads ZLIB::ZLIB)
target_compile_options(mopla_test_support PUBLIC -Wno-pedantic) # Check's macros
target_compile_definitions(mopla_test_support PRIVATE DEFAULT_TEST_DATA="${PROJECT_SOURCE_DIR}/../shared/data")

file(GLOB case_sources CONFIGURE_DEPENDS
    accessor/*.c core/*.c data/*.c dense/*.c geostat/*.c io/*.c properties/*.c solvers/*.c sparse/*.c)
add_library(mopla_test_cases OBJECT ${case_sources})
mopla_settings(mopla_test_cases)
target_link_libraries(mopla_test_cases PUBLIC mopla_test_support LAPACK::LAPACK)
target_compile_definitions(mopla_test_cases PRIVATE STORED_FILES="${CMAKE_CURRENT_SOURCE_DIR}/stored")

add_executable(mopla_tests main.c)
mopla_settings(mopla_tests)
target_link_libraries(mopla_tests PRIVATE mopla_test_cases)

# Exit status 77 is a skip: the machine lacks the instruction set or the GPU, or the data is not there.
function(mopla_test name)
    add_test(NAME ${name} COMMAND ${ARGN})
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

function(mopla_skip name reason)
    mopla_test(${name} sh -c "echo 'skipped: ${reason}' && exit 77")
endfunction()

foreach(isa portable avx2 avx512 neon)
    if(MOPLA_SANITIZED_KERNELS AND NOT isa STREQUAL MOPLA_SANITIZED_KERNELS)
        mopla_skip(kernels-${isa} "only the ${MOPLA_SANITIZED_KERNELS} kernels have the sanitizers")
        continue()
    endif()
    mopla_test(kernels-${isa} mopla_tests kernels cpu ${isa})
    mopla_test(dense-${isa} mopla_tests dense cpu ${isa})
    mopla_test(properties-${isa} mopla_tests properties cpu ${isa})
endforeach()
mopla_test(host mopla_tests host cpu)
mopla_test(data mopla_tests data cpu)
if(CMAKE_C_FLAGS MATCHES "-fsanitize")
    mopla_skip(convergence "under the sanitizers it takes minutes, on code that data covers")
else()
    mopla_test(convergence mopla_tests convergence cpu)
endif()
# OpenMP's threads would spin, which is slow when tests share the cores.
get_directory_property(threaded_tests TESTS)
set_tests_properties(${threaded_tests} PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive)

if(MOPLA_BUILD_COMMAND)
    file(GLOB command_cases CONFIGURE_DEPENDS cli/*.c)
    target_sources(mopla_test_cases PRIVATE ${command_cases})
    target_link_libraries(mopla_test_cases PUBLIC PkgConfig::JANSSON)
    add_dependencies(mopla_test_cases mopla_command)
    mopla_test(command mopla_tests command cpu)
    mopla_test(install ${CMAKE_CURRENT_SOURCE_DIR}/install.sh ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
    set_tests_properties(install PROPERTIES ENVIRONMENT "CC=${CMAKE_C_COMPILER};CFLAGS=${CMAKE_C_FLAGS}")
    add_subdirectory(fuzz)
endif()

if(NOT CMAKE_C_FLAGS MATCHES "-fsanitize")
    mopla_test(api ${CMAKE_CURRENT_SOURCE_DIR}/api.sh ${PROJECT_SOURCE_DIR})
    # abidiff reads the types from the debugging information.
    foreach(library mopla mopla_mpi)
        if(TARGET ${library})
            target_compile_options(${library} PRIVATE -g -fno-var-tracking)
            mopla_test(abi-${library} ${CMAKE_CURRENT_SOURCE_DIR}/abi/compare.sh $<TARGET_FILE:${library}>)
        endif()
    endforeach()
endif()

set(planned_test ${CMAKE_CURRENT_SOURCE_DIR}/planned.sh)
if(MOPLA_BUILD_EXAMPLES)
    mopla_test(planned ${planned_test} $<TARGET_FILE:planned> cpu ${PROJECT_SOURCE_DIR}/examples/planned.yaml)
    set_tests_properties(planned PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive)
endif()

if(MOPLA_HAS_CUDA AND MOPLA_BUILD_COMMAND)
    add_subdirectory(cuda)
else()
    mopla_skip(cuda "the CUDA module or the command was not built")
endif()

if(MOPLA_BUILD_MPI)
    add_subdirectory(mpi)
else()
    mopla_skip(mpi "libmopla_mpi was not built")
endif()

add_subdirectory(bindings)
