rootward_library(http
  src/channel.cpp
  src/client/client.cpp
  src/client/http2.cpp
  src/client/nghttp2.cpp
  src/client/proxy.cpp
  src/client/proxy_tunnel.cpp
  src/client/socket.cpp
  src/client/wait.cpp
  src/gzip.cpp
  src/headers.cpp
  src/parser.cpp
  src/server/exchange.cpp
  src/server/semaphore.cpp
  src/server/server.cpp
  src/tls/pki.cpp
  src/tls/tls.cpp
  src/url.cpp
)
target_include_directories(rootward_http PRIVATE src)
target_include_directories(rootward_http SYSTEM PRIVATE "${ROOTWARD_NGHTTP2_INCLUDE_DIR}")
target_link_libraries(rootward_http
  PUBLIC rootward::base
  PRIVATE $<BUILD_INTERFACE:Boost::headers> OpenSSL::SSL ZLIB::ZLIB Threads::Threads ${CMAKE_DL_LIBS})

# Beast and Asio are slow enough to be worth a core each.
set_source_files_properties(src/parser.cpp src/server/server.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The rest spends its time in those, OpenSSL and zlib.
rootward_optimize_for_size(rootward_http)
set_source_files_properties(src/parser.cpp src/server/server.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CONFIG:Release,RelWithDebInfo>:-O2>)

# g++ warns that ThreadSanitizer cannot model Asio's fences.
target_compile_options(rootward_http PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
