add_executable(rootward_cli
  src/main.cpp
  src/owners.cpp
  src/report.cpp
  src/saved_objects.cpp
  src/sidecar.cpp
  src/status.cpp
  src/survey.cpp
  src/targets.cpp
)
rootward_configure(rootward_cli)
set_target_properties(rootward_cli PROPERTIES OUTPUT_NAME rootward)
target_link_libraries(rootward_cli PRIVATE rootward::sdk rootward::ownerref rootward::rollout)
