# The Debian package, which `cpack` makes in the build's folder.
set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The berth project" CACHE STRING "The package's Maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "sandboxes for AI agents")
set(CPACK_PACKAGE_DESCRIPTION
    "An agent asks for a sandbox by name, runs shell, file and browser tools in it
over MCP, and its work is copied back out when it is done. A sandbox reaches
only the hosts that you allow, with credentials that it never holds.

This package has the programs, the library with its headers, and the manual.")

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# That is Debian's first bubblewrap with --bind-fd.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "bubblewrap (>= 0.8.0-2+deb12u1), ca-certificates, tzdata")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ripgrep)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "chromium, fonts-dejavu-core, runsc")

foreach(name postinst prerm postrm triggers)
  list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_LIST_DIR}/${name})
endforeach()
# CPack would write this one itself, but then complains that berth-gvisor.so has no version.
get_target_property(abi libberth SOVERSION)
file(CONFIGURE OUTPUT shlibs CONTENT "libberth @abi@ berth (>= @PROJECT_VERSION@)\n")
list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_BINARY_DIR}/shlibs)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/adapt.cmake)
include(CPack)
