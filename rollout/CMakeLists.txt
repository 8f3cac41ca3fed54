rootward_library(rollout
  src/facts.cpp
  src/index.cpp
  src/judge.cpp
  src/messages.cpp
  src/model.cpp
  src/project.cpp
  src/project_pod.cpp
  src/snapshot.cpp
)
target_link_libraries(rootward_rollout PUBLIC rootward::kube)
