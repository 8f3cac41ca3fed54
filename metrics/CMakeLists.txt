rootward_library(metrics
  src/duration_feed.cpp
  src/endpoint.cpp
  src/endpoint_tls.cpp
  src/gate.cpp
  src/rollout_gauges.cpp
  src/self_gauges.cpp
  src/service_keeper.cpp
  src/service_objects.cpp
  src/service_pass.cpp
  src/workload_series.cpp
)
target_link_libraries(rootward_metrics
  PUBLIC rootward::ownerref rootward::rollout prometheus-cpp::core
  PRIVATE rootward::certificates rootward::http OpenSSL::Crypto)
