rootward_library(certificates
  src/mounted.cpp
  src/rotation.cpp
  src/source.cpp
)
rootward_optimize_for_size(rootward_certificates)
target_link_libraries(rootward_certificates PUBLIC rootward::http rootward::managed)
