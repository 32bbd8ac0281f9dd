# With libFuzzer for scripts/fuzz. Otherwise a test, which replays the seeds and what the fuzzers have found.
add_executable(mopla_fuzz parsers.c ../../cli/common/ranks_one.c)
mopla_settings(mopla_fuzz)
target_link_libraries(mopla_fuzz PRIVATE mopla_command_code)
target_compile_definitions(mopla_fuzz PRIVATE STORED_FILES="${PROJECT_SOURCE_DIR}/tests/stored")
if(CMAKE_C_FLAGS MATCHES "fuzzer-no-link")
    target_link_options(mopla_fuzz PRIVATE -fsanitize=fuzzer)
    return()
endif()

target_sources(mopla_fuzz PRIVATE replay.c)
mopla_test(fuzz-seeds ${CMAKE_CURRENT_SOURCE_DIR}/replay.sh $<TARGET_FILE:mopla_fuzz>)
