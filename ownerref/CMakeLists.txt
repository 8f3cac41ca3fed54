rootward_library(ownerref
  src/chain.cpp
  src/lookout.cpp
  src/names.cpp
  src/own_pod.cpp
  src/owned_object.cpp
  src/ownership.cpp
  src/pod_selector.cpp
  src/selector_check.cpp
  src/upkeep.cpp
  src/walk.cpp src/webhook_entries.cpp
)
target_link_libraries(rootward_ownerref PUBLIC rootward::kube)
