rootward_library(sdk
  src/flags.cpp
)
target_link_libraries(rootward_sdk PUBLIC rootward::kube)
