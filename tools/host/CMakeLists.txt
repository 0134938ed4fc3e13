berth_static_program(berth-host .)
# It holds all of berth-codegen, but resolves names, so it goes without server/static.c.
berth_sources(borrowed ../codegen)
berth_sources(server ../server)
berth_sources(transports ${PROJECT_SOURCE_DIR}/actors/session/mcp)
berth_sources(shared ${PROJECT_SOURCE_DIR}/actors/host/shared)
list(APPEND borrowed ${server} ${transports} ${shared} ../spawner/confine/filter.c
     ${PROJECT_SOURCE_DIR}/actors/content/walk.c ${PROJECT_SOURCE_DIR}/actors/content/tree.c)
list(FILTER borrowed EXCLUDE REGEX "/(main|static)\\.c$")
target_sources(berth-host PRIVATE ${borrowed})
target_link_libraries(berth-host PRIVATE ${HOST_ARCHIVES})
# Each launch uploads it.
target_link_options(berth-host PRIVATE LINKER:--strip-debug)
add_dependencies(berth-service berth-host)
set_target_properties(berth-host PROPERTIES RULE_LAUNCH_LINK "\"${CMAKE_CURRENT_SOURCE_DIR}/link\"")
