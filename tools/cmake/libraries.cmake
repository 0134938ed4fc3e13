# The system libraries. Each layer names only its own headers' needs; programs link the code, so
# that the static ones can take archives in place of shared objects.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(OpenSSL 3 REQUIRED)
pkg_check_modules(uv REQUIRED IMPORTED_TARGET libuv)
pkg_check_modules(jansson REQUIRED IMPORTED_TARGET jansson>=2.14)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-0.1)
pkg_check_modules(sqlite REQUIRED IMPORTED_TARGET sqlite3)
pkg_check_modules(seccomp REQUIRED IMPORTED_TARGET libseccomp)
pkg_check_modules(zlib REQUIRED IMPORTED_TARGET zlib)
pkg_check_modules(msgpack REQUIRED IMPORTED_TARGET msgpack)
pkg_check_modules(curl REQUIRED IMPORTED_TARGET libcurl>=7.87)
find_library(NNG_LIBRARY nng REQUIRED)
find_library(UV_ARCHIVE NAMES libuv_a.a libuv.a REQUIRED)
find_library(JANSSON_ARCHIVE NAMES libjansson.a REQUIRED)
# An archive, since each shared object slows every start of `berth`.
find_library(PCRE2_ARCHIVE NAMES libpcre2-8.a REQUIRED)
find_library(TAR_ARCHIVE NAMES libarchive.a REQUIRED)
foreach(name ssl crypto seccomp)
  find_library(${name}_ARCHIVE NAMES lib${name}.a REQUIRED)
endforeach()
set(HOST_ARCHIVES ${TAR_ARCHIVE} ${ssl_ARCHIVE} ${crypto_ARCHIVE} ${seccomp_ARCHIVE})

# Debian 12 has no llhttp library, only its C sources.
find_library(LLHTTP_ARCHIVE NAMES libllhttp.a)
find_path(LLHTTP_INCLUDE llhttp.h PATHS /usr/share/include/llhttp REQUIRED)
if(LLHTTP_ARCHIVE)
  add_library(llhttp INTERFACE)
  target_link_libraries(llhttp INTERFACE ${LLHTTP_ARCHIVE})
  target_include_directories(llhttp SYSTEM INTERFACE ${LLHTTP_INCLUDE})
else()
  find_path(LLHTTP_SOURCES llhttp.c PATHS /usr/share/llhttp REQUIRED)
  add_library(llhttp STATIC ${LLHTTP_SOURCES}/llhttp.c ${LLHTTP_SOURCES}/api.c
                            ${LLHTTP_SOURCES}/http.c)
  target_compile_options(llhttp PRIVATE -w)
  target_include_directories(llhttp SYSTEM PUBLIC ${LLHTTP_INCLUDE})
endif()

add_library(shared_libraries INTERFACE)
target_link_libraries(shared_libraries INTERFACE PkgConfig::uv PkgConfig::jansson PkgConfig::yaml
                      PkgConfig::zlib PkgConfig::sqlite PkgConfig::seccomp
                      OpenSSL::SSL Threads::Threads m)
# Linking is --as-needed, so only a program that calls runtime/link or runtime/web loads these.
target_link_libraries(shared_libraries INTERFACE ${NNG_LIBRARY} PkgConfig::msgpack PkgConfig::curl)

add_library(static_libraries INTERFACE)
target_link_libraries(static_libraries INTERFACE ${UV_ARCHIVE} ${JANSSON_ARCHIVE} Threads::Threads m)
