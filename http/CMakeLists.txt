rootward_library(http
  src/allowance.cpp
  src/channel.cpp
  src/client.cpp
  src/exchange.cpp
  src/gzip.cpp
  src/headers.cpp
  src/parser.cpp
  src/process_limits.cpp
  src/proxy.cpp
  src/pki.cpp
  src/server.cpp
  src/socket.cpp
  src/tls.cpp
  src/tunnel.cpp
  src/url.cpp
  src/wait.cpp
)
target_link_libraries(rootward_http
  PRIVATE $<BUILD_INTERFACE:Boost::headers> OpenSSL::SSL ZLIB::ZLIB Threads::Threads)

# Beast and Asio are slow enough to be worth a core each.
set_source_files_properties(src/parser.cpp src/server.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# g++ warns that ThreadSanitizer cannot model Asio's fences.
target_compile_options(rootward_http PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
