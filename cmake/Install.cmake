# What `cmake --install` gives, in two components: `program` and `dev`.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/rootward")
set(public_libraries kube k8s ownerref rollout admission metrics sdk testing)

install(TARGETS rootward_cli COMPONENT program)
install(PROGRAMS "$<TARGET_FILE_DIR:rootward_cli>/kubectl-rootward"
  "$<TARGET_FILE_DIR:rootward_cli>/kubectl_complete-rootward" TYPE BIN COMPONENT program)
install(PROGRAMS scripts/image-tree TYPE BIN RENAME rootward-image-tree COMPONENT dev)
install(PROGRAMS scripts/generate_types.py TYPE BIN RENAME rootward-generate-types COMPONENT dev)

# An export for each library, so that find_package can load one without the rest.
set(include_dirs "${PROJECT_SOURCE_DIR}/k8s/generated/include")
foreach(name IN ITEMS base http managed certificates ${public_libraries})
  set_target_properties(rootward_${name} PROPERTIES EXPORT_NAME ${name})
  set(includes "")
  if(name IN_LIST public_libraries OR name STREQUAL "base")
    set(includes INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
    get_target_property(folder rootward_${name} SOURCE_DIR)
    list(APPEND include_dirs "${folder}/include")
  endif()
  install(TARGETS rootward_${name} EXPORT rootward-${name} COMPONENT dev ${includes})
  install(EXPORT rootward-${name} NAMESPACE rootward:: DESTINATION "${package_dir}" COMPONENT dev)
endforeach()
set_target_properties(rootward-cluster PROPERTIES EXPORT_NAME cluster)
install(TARGETS rootward-cluster EXPORT rootward-testing COMPONENT dev)

install(FILES certificates/include/rootward/certificates/options.hpp
  DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/rootward/certificates" COMPONENT dev)
install(CODE "
  include([[${CMAKE_CURRENT_LIST_DIR}/InstallHeaders.cmake]])
  rootward_install_headers([[${CMAKE_INSTALL_INCLUDEDIR}]] [[${include_dirs}]])" COMPONENT dev)

configure_package_config_file(cmake/rootward-config.cmake.in rootward-config.cmake
  INSTALL_DESTINATION "${package_dir}" PATH_VARS CMAKE_INSTALL_BINDIR
  NO_SET_AND_CHECK_MACRO NO_CHECK_REQUIRED_COMPONENTS_MACRO)
# Every later release compiles what an earlier one did, whatever its major version.
write_basic_package_version_file(rootward-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES
  "${PROJECT_BINARY_DIR}/rootward-config.cmake" "${PROJECT_BINARY_DIR}/rootward-config-version.cmake"
  DESTINATION "${package_dir}" COMPONENT dev)
