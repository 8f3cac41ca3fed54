rootward_library(rollout
  src/index.cpp
  src/judge/custom_workload.cpp
  src/judge/facts.cpp
  src/judge/findings.cpp
  src/judge/judge.cpp
  src/judge/messages.cpp
  src/model.cpp
  src/read/project.cpp
  src/read/project_pod.cpp
  src/read/seen_event.cpp
  src/report/diagnosis.cpp
  src/report/reporter.cpp
  src/report/story.cpp
  src/report/summary.cpp
  src/snapshot.cpp
  src/tracker/feeds.cpp
  src/tracker/hindsight.cpp
  src/tracker/history.cpp
  src/tracker/ledger.cpp
  src/tracker/listener.cpp
  src/tracker/neighbourhood.cpp
  src/tracker/owner_cache.cpp
  src/tracker/rollout.cpp
  src/tracker/tracker.cpp
)
target_include_directories(rootward_rollout PRIVATE src)
target_link_libraries(rootward_rollout PUBLIC rootward::kube PRIVATE rootward::ownerref $<BUILD_INTERFACE:Boost::headers>)
