pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

berth_sources(sources support)
add_library(test_support STATIC ${sources})
target_link_libraries(test_support PUBLIC berth_library PkgConfig::cmocka)

# Each unit/test_NAME.c is a cmocka program.
file(GLOB units CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${units})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
target_sources(test_histogram PRIVATE ${PROJECT_SOURCE_DIR}/bench/histogram.c)
target_link_libraries(test_histogram PRIVATE m)
target_sources(test_devtools PRIVATE ${PROJECT_SOURCE_DIR}/tools/browser/devtools.c
                                     ${PROJECT_SOURCE_DIR}/tools/browser/patience.c)

# Each fuzz/fuzz_NAME.c is a libFuzzer target. Other builds replay its seeds, fuzz/seeds/NAME/.
file(GLOB fuzzers CONFIGURE_DEPENDS fuzz/fuzz_*.c)
foreach(source ${fuzzers})
  get_filename_component(name ${source} NAME_WE)
  string(REGEX REPLACE "^fuzz_" "" subject ${name})
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  if(BERTH_FUZZ)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(${name} PRIVATE fuzz/replay.c)
    add_test(NAME ${name} COMMAND ${name} ${CMAKE_CURRENT_SOURCE_DIR}/fuzz/seeds/${subject})
  endif()
endforeach()
target_sources(fuzz_args PRIVATE ${PROJECT_SOURCE_DIR}/tools/berth/args.c)

# The simulation watches, and fails, the store's commits by standing between it and its table.
berth_sources(sources simulation)
add_executable(test_simulation ${sources})
target_link_libraries(test_simulation PRIVATE test_support)
target_link_options(test_simulation PRIVATE
                    LINKER:--wrap=table_begin,--wrap=table_put,--wrap=table_delete
                    LINKER:--wrap=table_set_status,--wrap=table_commit)
add_test(NAME test_simulation COMMAND test_simulation)

# The black-box tests of the proxy talk to its actor through this program.
add_executable(proxy_host proxy/host.c)
target_link_libraries(proxy_host PRIVATE berth_actors shared_libraries)

# And those of the remote providers call their operations through this one.
add_executable(provider_driver providers/driver.c)
target_link_libraries(provider_driver PRIVATE berth_actors shared_libraries)

# The fault tests preload this, to move berth's clock and not the machine's.
add_library(clock MODULE faults/clock.c)
set_target_properties(clock PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

# The tests build these against the installed library. This target only tells the linters how.
berth_sources(sources ${PROJECT_SOURCE_DIR}/docs/examples)
add_library(examples OBJECT EXCLUDE_FROM_ALL ${sources})
target_link_libraries(examples PRIVATE berth_library)
