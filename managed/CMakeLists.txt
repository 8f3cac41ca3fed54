rootward_library(managed
  src/change_waiter.cpp
  src/names.cpp
  src/object_writer.cpp
  src/ownership.cpp
  src/pod_selector.cpp
  src/selector_overlap.cpp
  src/syncer.cpp
  src/webhook_entries.cpp
)
rootward_optimize_for_size(rootward_managed)
target_link_libraries(rootward_managed PUBLIC rootward::ownerref)
