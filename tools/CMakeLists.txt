# The programs, a folder each.
berth_sources(sources berth)
list(FILTER sources EXCLUDE REGEX "/berth/main\\.c$")
add_library(berth_commands STATIC ${sources})
target_link_libraries(berth_commands PUBLIC berth_actors shared_libraries)
add_executable(berth berth/main.c)
target_link_libraries(berth PRIVATE berth_commands)

berth_program(berth-service service)
target_sources(berth-service PRIVATE spawner/scope.c spawner/kernel.c)
target_link_libraries(berth-service PRIVATE berth_commands)
add_dependencies(berth berth-service)

# Each shared object slows every fork, so it takes what little it needs from archives.
berth_sources(sources spawner)
add_executable(berth-spawner ${sources})
add_library(spawner_libraries INTERFACE)
target_link_libraries(spawner_libraries INTERFACE ${crypto_ARCHIVE} ${seccomp_ARCHIVE}
                                                  ${UV_ARCHIVE} ${JANSSON_ARCHIVE})
if(BERTH_SANITIZE) # Less unused code is discarded there.
  target_link_libraries(spawner_libraries INTERFACE m)
endif()
target_link_libraries(berth-spawner PRIVATE berth_actors spawner_libraries)

# Loaded by programs that are not ours, so it has no sanitizer and needs no library.
add_library(berth-gvisor MODULE preload/stat.c)
target_compile_options(berth-gvisor PRIVATE -fno-sanitize=all -fno-stack-protector)
target_link_options(berth-gvisor PRIVATE -fno-sanitize=all -nostdlib)
set_target_properties(berth-gvisor PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY
                                              ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
add_dependencies(berth-spawner berth-gvisor)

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
add_subdirectory(library)
