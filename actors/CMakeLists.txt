berth_sources(sources .)
add_library(berth_actors STATIC ${sources})
target_link_libraries(berth_actors PUBLIC berth_proto ${TAR_ARCHIVE})
berth_embed(berth_actors actors/api/schemas.yaml)
