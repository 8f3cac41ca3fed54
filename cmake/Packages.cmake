# What `cpack` makes: rootward.deb, rootward-dev.deb, and a tarball of both.
set(CPACK_GENERATOR DEB TGZ)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_FILE_NAME "rootward-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Says of every Kubernetes rollout how it is going")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES "^${PROJECT_SOURCE_DIR}/(build|[.]git|[.]cache)(/|$)")

# A .deb must have a maintainer: cpack -D CPACK_PACKAGE_CONTACT='NAME <ADDRESS>'.
if(NOT CPACK_PACKAGE_CONTACT)
  set(CPACK_PACKAGE_CONTACT unspecified)
endif()
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)

set(CPACK_DEBIAN_PROGRAM_PACKAGE_NAME rootward)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_DEPENDS libnghttp2-14)  # loaded on demand, so shlibdeps misses it
set(CPACK_DEBIAN_PROGRAM_DESCRIPTION "The rootward command, which is also a sidecar and a kubectl plugin.")

set(CPACK_DEBIAN_DEV_PACKAGE_NAME rootward-dev)
set(CPACK_DEBIAN_DEV_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_DEV_DESCRIPTION "The C++20 SDK for operators, and a local cluster for their tests.")
# prometheus-cpp's CMake package asks for civetweb and curl.
set(CPACK_DEBIAN_DEV_PACKAGE_DEPENDS
  "libnghttp2-14, libfmt-dev, libssl-dev, zlib1g-dev, libyaml-cpp-dev, prometheus-cpp-dev, libcivetweb-dev, libcurl4-openssl-dev | libcurl-dev")
set(CPACK_DEBIAN_DEV_PACKAGE_SUGGESTS python3)  # for rootward-generate-types

include(CPack)
