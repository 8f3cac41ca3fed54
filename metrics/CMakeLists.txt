rootward_library(metrics
  src/duration_feed.cpp
  src/endpoint/authorizer.cpp
  src/endpoint/endpoint.cpp
  src/rollout_gauges.cpp
  src/self_gauges.cpp
  src/service/service_keeper.cpp
  src/service/service_objects.cpp
  src/service/service_sync.cpp
  src/workload_series.cpp
)
target_include_directories(rootward_metrics PRIVATE src)
target_link_libraries(rootward_metrics
  PUBLIC rootward::ownerref rootward::rollout prometheus-cpp::core
  PRIVATE rootward::certificates rootward::http rootward::managed OpenSSL::Crypto)
