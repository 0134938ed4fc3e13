berth_static_program(berth-codegen .)
# Of the actors' code it needs only MCP's HTTP transports.
berth_sources(transports ${PROJECT_SOURCE_DIR}/actors/session/mcp)
target_sources(berth-codegen PRIVATE ${transports})
# See static.c.
target_link_options(berth-codegen PRIVATE
                    LINKER:--wrap=getpwuid_r,--wrap=getaddrinfo,--wrap=freeaddrinfo)
