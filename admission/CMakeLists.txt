rootward_library(admission
  src/budget.cpp
  src/dispatcher.cpp
  src/guard.cpp
  src/guard_rules.cpp
  src/overrides.cpp
  src/patch.cpp
  src/reachability.cpp
  src/registrar.cpp
  src/registration.cpp
  src/review.cpp
  src/server.cpp
  src/uninstall.cpp
  src/upgrade.cpp
  src/webhook.cpp
)
target_link_libraries(rootward_admission
  PUBLIC rootward::rollout
  PRIVATE rootward::certificates rootward::http rootward::ownerref)
