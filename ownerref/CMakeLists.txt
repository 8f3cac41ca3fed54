rootward_library(ownerref
  src/chain.cpp
  src/own_pod.cpp
  src/walk.cpp
)
rootward_optimize_for_size(rootward_ownerref)
target_link_libraries(rootward_ownerref PUBLIC rootward::kube)
