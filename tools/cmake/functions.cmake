# berth_sources(VAR DIR): every C file under DIR.
function(berth_sources var dir)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${dir}/*.c)
  set(${var} ${sources} PARENT_SCOPE)
endfunction()

# berth_program(NAME DIR): the program whose sources are under DIR.
function(berth_program name dir)
  berth_sources(sources ${dir})
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE berth_actors shared_libraries)
endfunction()

# berth_static_program(NAME DIR): the same, for a program that must run in any Linux image.
# Sanitizers cannot link statically, so their builds make an ordinary program of it.
function(berth_static_program name dir)
  berth_sources(sources ${dir})
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE berth_proto static_libraries)
  if(NOT BERTH_SANITIZE)
    target_link_options(${name} PRIVATE -static)
  endif()
endfunction()
