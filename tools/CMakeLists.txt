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

# The MCP servers in sandboxes. Of the actors' code they need only MCP's HTTP transports.
berth_sources(sources server)
berth_sources(transports ${PROJECT_SOURCE_DIR}/actors/session/mcp)
add_library(berth_server OBJECT ${sources} ${transports})
target_link_libraries(berth_server PUBLIC berth_proto static_libraries)
# See server/static.c.
target_link_options(berth_server INTERFACE
                    LINKER:--wrap=getpwuid_r,--wrap=getaddrinfo,--wrap=freeaddrinfo)
foreach(name codegen browser)
  berth_static_program(berth-${name} ${name})
  target_link_libraries(berth-${name} PRIVATE berth_server)
endforeach()
add_subdirectory(host)
