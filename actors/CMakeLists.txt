berth_sources(sources .)
add_library(berth_actors STATIC ${sources})
target_link_libraries(berth_actors PUBLIC berth_proto ${TAR_ARCHIVE})
berth_embed(berth_actors actors/api/schemas.yaml)
# libarchive's unused formats are dropped, but first they name libraries that libcurl brings along.
target_link_options(berth_actors INTERFACE LINKER:--copy-dt-needed-entries)
