rootward_library(metrics
  src/service_keeper.cpp
  src/service_objects.cpp
  src/service_pass.cpp
)
target_link_libraries(rootward_metrics PUBLIC rootward::ownerref)
