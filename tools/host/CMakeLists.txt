berth_static_program(berth-host .)
# It holds all of berth-codegen, but resolves names, so it goes without server/static.c.
berth_sources(borrowed ../codegen)
berth_sources(server ../server)
berth_sources(transports ${PROJECT_SOURCE_DIR}/actors/session/mcp)
berth_sources(shared ${PROJECT_SOURCE_DIR}/actors/host/shared)
list(APPEND borrowed ${server} ${transports} ${shared} ../spawner/bwrap/filter.c
     ${PROJECT_SOURCE_DIR}/actors/content/walk.c ${PROJECT_SOURCE_DIR}/actors/content/tree.c)
list(FILTER borrowed EXCLUDE REGEX "/(main|static)\\.c$")
target_sources(berth-host PRIVATE ${borrowed})
target_link_libraries(berth-host PRIVATE ${HOST_ARCHIVES})
# Each launch uploads it.
target_link_options(berth-host PRIVATE LINKER:--strip-debug)
add_dependencies(berth-service berth-host)

# glibc warns of every call that might load a library. main.c sees to it that none does.
include(CheckLinkerFlag)
check_linker_flag(C LINKER:--no-warnings LINKER_CAN_BE_QUIET)
if(LINKER_CAN_BE_QUIET AND NOT BERTH_WERROR)
  target_link_options(berth-host PRIVATE LINKER:--no-warnings)
endif()
