# libberth, and all that is installed with it. Each of those finds the others by relative paths, so
# the prefix may be chosen late, and the tree moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
file(RELATIVE_PATH programs_from_library ${CMAKE_INSTALL_FULL_LIBDIR}
     ${CMAKE_INSTALL_FULL_LIBEXECDIR}/berth)
file(RELATIVE_PATH headers_from_library ${CMAKE_INSTALL_FULL_LIBDIR}
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})

# The unit tests link this archive of it.
berth_sources(sources .)
add_library(berth_library STATIC ${sources})
target_include_directories(berth_library PUBLIC include)
target_compile_definitions(berth_library PRIVATE PROGRAMS_FROM_LIBRARY="${programs_from_library}")
target_link_libraries(berth_library PUBLIC berth_actors shared_libraries ${CMAKE_DL_LIBS})

# The layers are named as files, to leave out the system's archives that the programs link: those
# are not made for a shared library, and it takes their shared objects in their place.
find_library(PCRE2_LIBRARY pcre2-8 REQUIRED)
find_library(TAR_LIBRARY archive REQUIRED)
find_library(LLHTTP_LIBRARY libllhttp.so)
add_library(libberth SHARED $<TARGET_OBJECTS:berth_library>)
target_link_libraries(
  libberth PRIVATE $<TARGET_FILE:berth_actors> $<TARGET_FILE:berth_proto>
                   $<TARGET_FILE:berth_runtime> shared_libraries ${PCRE2_LIBRARY} ${TAR_LIBRARY}
                   $<IF:$<BOOL:${LLHTTP_LIBRARY}>,${LLHTTP_LIBRARY},llhttp> ${CMAKE_DL_LIBS})
add_dependencies(libberth berth_actors)
# It stays loaded, since threads of libuv's and nng's outlast every system.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(libberth PRIVATE LINKER:--version-script=${exports},-z,nodelete)
if(NOT BERTH_SANITIZE)
  target_link_options(libberth PRIVATE LINKER:--no-undefined)
endif()
set_target_properties(
  libberth PROPERTIES OUTPUT_NAME berth EXPORT_NAME berth VERSION ${PROJECT_VERSION} SOVERSION 0
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib LINK_DEPENDS ${exports})

configure_file(berth.pc.in berth.pc @ONLY)
write_basic_package_version_file(berth-config-version.cmake COMPATIBILITY AnyNewerVersion)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/berth)
install(TARGETS libberth EXPORT berth LIBRARY COMPONENT library
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/berth TYPE INCLUDE COMPONENT library)
install(EXPORT berth NAMESPACE berth:: FILE berth-targets.cmake DESTINATION ${package_dir}
        COMPONENT library)
install(FILES berth-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/berth-config-version.cmake
        DESTINATION ${package_dir} COMPONENT library)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/berth.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig
        COMPONENT library)
