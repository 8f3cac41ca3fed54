rootward_library(sdk
  src/flags.cpp
  src/operator.cpp
  src/probes.cpp
  src/runtime.cpp
  src/settings.cpp
  src/signals.cpp
)
target_link_libraries(rootward_sdk PUBLIC rootward::metrics PRIVATE rootward::http)
