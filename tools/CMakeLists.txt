# The programs, a folder each.
berth_sources(sources berth)
list(FILTER sources EXCLUDE REGEX "/berth/main\\.c$")
add_library(berth_commands STATIC ${sources})
target_link_libraries(berth_commands PUBLIC berth_actors shared_libraries)
add_executable(berth berth/main.c)
target_link_libraries(berth PRIVATE berth_commands)

berth_program(berth-service service)
target_link_libraries(berth-service PRIVATE berth_commands)
add_dependencies(berth berth-service)
berth_program(berth-spawner spawner)
add_subdirectory(codegen)
