# The pure part of the output, which tests use too.
add_library(rootward_cli_text OBJECT src/board.cpp src/report.cpp)
rootward_configure(rootward_cli_text)
target_link_libraries(rootward_cli_text PUBLIC rootward::rollout)

add_executable(rootward_cli
  src/follow.cpp
  src/main.cpp
  src/owners.cpp
  src/saved_objects.cpp
  src/sidecar.cpp
  src/status.cpp
  src/survey.cpp
  src/targets.cpp
  src/terminal.cpp
  src/uninstall.cpp
)
rootward_configure(rootward_cli)
set_target_properties(rootward_cli PROPERTIES OUTPUT_NAME rootward)
target_link_libraries(rootward_cli PRIVATE rootward_cli_text rootward::sdk rootward::ownerref rootward::rollout)
