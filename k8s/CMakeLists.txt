rootward_library(k8s
  generated/tables.cpp
  src/convert.cpp
  src/storage.cpp
)
target_include_directories(rootward_k8s PUBLIC
  "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/generated/include>")
target_link_libraries(rootward_k8s PUBLIC rootward::kube)
