# What `cmake --install` and the Debian package hold, but for the library.

# The programs find each other in one folder. bin/ has links to those that people run.
set(public berth berth-codegen berth-browser berth-host)
if(BERTH_BENCH)
  list(APPEND public berth-bench)
endif()
set(programs ${CMAKE_INSTALL_LIBEXECDIR}/berth)
install(TARGETS ${public} berth-service berth-spawner berth-gvisor DESTINATION ${programs})

set(data ${CMAKE_INSTALL_DATADIR}/berth)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/crds ${PROJECT_SOURCE_DIR}/helm DESTINATION ${data})
install(FILES ${PROJECT_SOURCE_DIR}/README.md TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs TYPE DOC REGEX "/(node_modules|__pycache__)$" EXCLUDE)
install(FILES systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME berth.conf)

configure_file(finish.cmake.in finish.cmake @ONLY)
install(SCRIPT ${CMAKE_CURRENT_BINARY_DIR}/finish.cmake)

# The programs describe themselves, so this needs a machine that can run them. A build with
# sanitizers is not for installing, and would only be slowed.
if(NOT CMAKE_CROSSCOMPILING AND NOT BERTH_SANITIZE)
  set(share ${CMAKE_CURRENT_BINARY_DIR}/share)
  file(GLOB inputs CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*.md man/*.awk)
  add_custom_command(
    OUTPUT generated
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/generate ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${share}
    COMMAND ${CMAKE_COMMAND} -E touch generated
    DEPENDS generate ${public} ${inputs} ${PROJECT_SOURCE_DIR}/README.md
    COMMENT "Making man pages and completions"
    VERBATIM)
  add_custom_target(man ALL DEPENDS generated)
  install(DIRECTORY ${share}/man/ TYPE MAN)
  install(DIRECTORY ${share}/bash-completion ${share}/zsh ${share}/fish TYPE DATA)
endif()

include(debian/cpack.cmake)
