rootward_library(metrics
  src/endpoint/authorizer.cpp
  src/endpoint/endpoint.cpp
  src/gauges/duration_observer.cpp
  src/gauges/latest_runs.cpp
  src/gauges/process_gauges.cpp
  src/gauges/rollout_gauges.cpp
  src/gauges/workload_series.cpp
  src/rights.cpp
  src/service/service_keeper.cpp
  src/service/service_objects.cpp
  src/service/service_sync.cpp
)
target_include_directories(rootward_metrics PRIVATE src)
target_link_libraries(rootward_metrics
  PUBLIC rootward::ownerref rootward::rollout prometheus-cpp::core
  PRIVATE rootward::certificates rootward::http rootward::managed OpenSSL::Crypto)
