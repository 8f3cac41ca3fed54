rootward_test(deploy_test CLUSTER SOURCES deploy_test.cpp release_test.cpp USES rootward_test_support)
add_dependencies(deploy_test rootward_cli)

rootward_test(manifests_test CLUSTER SOURCES manifests_test.cpp install_test.cpp upgrade_test.cpp
              USES rootward_test_support rootward::http)
add_dependencies(manifests_test rootward_cli)
if(ROOTWARD_BUILD_SAMPLES)
  target_sources(manifests_test PRIVATE printed_test.cpp)
  target_include_directories(manifests_test PRIVATE ../../sdk/src)
  target_link_libraries(manifests_test PRIVATE rootward::sdk)
  add_dependencies(manifests_test sample-operator)
endif()

rootward_test(rights_test SOURCES rights_test.cpp USES rootward::certificates rootward::sdk rootward_test_support)
target_include_directories(rights_test PRIVATE ../../admission/src ../../sdk/src)
