rootward_library(admission
  src/conversion/conversion_review.cpp
  src/conversion/crd_keeper.cpp
  src/guard/guard.cpp
  src/guard/overrides.cpp
  src/guard/rules.cpp
  src/guard/sibling_workloads.cpp
  src/registration/configurations.cpp
  src/registration/reachability.cpp
  src/registration/registrar.cpp
  src/registration/registration_needs.cpp
  src/registration/uninstall.cpp
  src/registration/upgrade_progress.cpp
  src/review.cpp
  src/server/dispatcher.cpp
  src/server/json_patch.cpp
  src/server/memory_budget.cpp
  src/server/server.cpp
  src/webhook.cpp
)
rootward_optimize_for_size(rootward_admission)
# server.hpp includes certificates/options.hpp.
target_include_directories(rootward_admission PRIVATE src
  PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/certificates/include>")
target_link_libraries(rootward_admission
  PUBLIC rootward::rollout
  PRIVATE rootward::certificates rootward::http rootward::managed)
