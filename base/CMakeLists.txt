rootward_library(base
  src/backoff.cpp
  src/environment.cpp
  src/process_limits.cpp
  src/strings.cpp
  src/time.cpp
)
target_link_libraries(rootward_base
  PRIVATE $<BUILD_INTERFACE:Boost::headers> OpenSSL::Crypto Threads::Threads)
