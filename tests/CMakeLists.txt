find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)

add_executable(mopla_tests
    main.c support.c matrices.c
    accessor/array.c accessor/codec.c
    core/context.c core/faults.c
    dense/blas.c
    sparse/builder.c sparse/import.c sparse/jacobi.c sparse/product.c
    solvers/cases.c solvers/cg.c
    io/problems.c io/read.c io/write.c
    data/formats.c data/layouts.c data/spd.c)
mopla_settings(mopla_tests)
target_link_libraries(mopla_tests PRIVATE mopla PkgConfig::CHECK Threads::Threads ZLIB::ZLIB)
target_compile_options(mopla_tests PRIVATE -Wno-pedantic) # Check's macros
target_compile_definitions(mopla_tests PRIVATE DEFAULT_TEST_DATA="${PROJECT_SOURCE_DIR}/../shared/data")

# Exit status 77 is a skip: the CPU lacks the instruction set, or the data is not there.
function(mopla_test name)
    add_test(NAME ${name} COMMAND mopla_tests ${ARGN})
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

foreach(isa portable avx2 avx512 neon)
    mopla_test(kernels-${isa} kernels cpu ${isa})
endforeach()
mopla_test(host host cpu)
mopla_test(data data cpu)
mopla_test(convergence convergence cpu)
if(CMAKE_C_FLAGS MATCHES "-fsanitize")
    # Minutes of iterations, on the matrices that `data` takes through the same code.
    set_tests_properties(convergence PROPERTIES DISABLED ON)
endif()

if(MOPLA_BUILD_COMMAND)
    target_sources(mopla_tests PRIVATE cli/commands.c)
    target_link_libraries(mopla_tests PRIVATE PkgConfig::JANSSON)
    target_compile_definitions(mopla_tests PRIVATE MOPLA_COMMAND="$<TARGET_FILE:mopla_command>")
    add_dependencies(mopla_tests mopla_command)
    mopla_test(command command cpu)
    add_test(NAME install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install.sh ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
    set_tests_properties(install PROPERTIES ENVIRONMENT "CC=${CMAKE_C_COMPILER};CFLAGS=${CMAKE_C_FLAGS}")
endif()
