berth_sources(sources .)
add_library(berth_runtime STATIC ${sources})
target_link_libraries(berth_runtime PUBLIC llhttp)
