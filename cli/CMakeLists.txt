# The workings of `status`, which tests use too.
add_library(rootward_cli_status OBJECT
  src/autoscalers.cpp
  src/board.cpp
  src/contact.cpp
  src/follow.cpp
  src/old_failures.cpp
  src/owner_lag.cpp
  src/pins.cpp
  src/report.cpp
  src/saved_objects.cpp
  src/stray_text.cpp
  src/survey.cpp
  src/targets.cpp
  src/terminal.cpp
  src/unjudged.cpp
)
rootward_configure(rootward_cli_status)
target_link_libraries(rootward_cli_status PUBLIC rootward::ownerref rootward::rollout)

add_executable(rootward_cli
  src/connection.cpp
  src/main.cpp
  src/owners.cpp
  src/sidecar.cpp
  src/supervisor.cpp
  src/status.cpp
  src/uninstall.cpp
)
rootward_configure(rootward_cli)
set_target_properties(rootward_cli PROPERTIES OUTPUT_NAME rootward)
target_link_libraries(rootward_cli PRIVATE rootward_cli_status rootward::sdk rootward::ownerref rootward::rollout)

# kubectl finds its plugins by name.
add_custom_command(TARGET rootward_cli POST_BUILD VERBATIM
  COMMAND "${CMAKE_COMMAND}" -E create_symlink rootward "$<TARGET_FILE_DIR:rootward_cli>/kubectl-rootward")
