rootward_library(ownerref
  src/chain.cpp
  src/own_pod.cpp
  src/walk.cpp
)
target_link_libraries(rootward_ownerref PUBLIC rootward::kube)
