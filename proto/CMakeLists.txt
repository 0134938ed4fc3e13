berth_sources(sources .)
add_library(berth_proto STATIC ${sources})
target_link_libraries(berth_proto PUBLIC berth_runtime)
