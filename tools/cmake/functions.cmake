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

# berth_embed(TARGET FILE...): lets the target's sources compile text files in, with a final NUL:
#     static const char text[] = {
#     #include "crds/workspaces.yaml.inc"
#     };
# Each FILE is relative to the project's root. Editing one configures the build again.
function(berth_embed target)
  foreach(file ${ARGN})
    file(READ ${PROJECT_SOURCE_DIR}/${file} hex HEX)
    string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${hex}")
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/embedded/${file}.inc CONTENT "@bytes@0\n" @ONLY)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${file})
  endforeach()
  target_include_directories(${target} PRIVATE ${PROJECT_BINARY_DIR}/embedded)
endfunction()
