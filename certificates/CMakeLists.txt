rootward_library(certificates
  src/mounted.cpp
  src/rotation.cpp
  src/source.cpp
)
target_link_libraries(rootward_certificates PUBLIC rootward::http rootward::managed)
