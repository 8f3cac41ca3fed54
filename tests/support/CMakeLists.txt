# An object library, so that its set-up is linked into every program, whatever else that uses.
add_library(rootward_test_support OBJECT cluster_test.cpp manifests.cpp)
rootward_configure(rootward_test_support)
target_compile_options(rootward_test_support PRIVATE -O0)
target_include_directories(rootward_test_support PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(rootward_test_support PUBLIC rootward::testing GTest::gtest)

# In a file of their own, so that the rest compiles alike in every checkout.
configure_file(paths.cpp.in paths.cpp @ONLY)
target_sources(rootward_test_support PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/paths.cpp")
