# Not berth_program, whose search for sources would go through the peers in node_modules.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(berth-bench ${sources})
target_link_libraries(berth-bench PRIVATE berth_commands m)
target_compile_definitions(berth-bench PRIVATE BENCH_SOURCE_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
add_dependencies(berth-bench berth berth-codegen berth-spawner)
