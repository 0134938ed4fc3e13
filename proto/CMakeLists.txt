berth_sources(sources .)
add_library(berth_proto STATIC ${sources})
target_link_libraries(berth_proto PUBLIC berth_runtime ${PCRE2_ARCHIVE})

file(GLOB documents CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     ${PROJECT_SOURCE_DIR}/crds/*.yaml ${PROJECT_SOURCE_DIR}/helm/files/*.yaml resource/*.yaml)
berth_embed(berth_proto ${documents})
