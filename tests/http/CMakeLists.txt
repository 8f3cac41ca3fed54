rootward_test(http_test THREADS
  SOURCES client_test.cpp http2_test.cpp server_test.cpp
  USES rootward::http rootward_test_support OpenSSL::SSL)
# Sends our libraries' std::chrono::steady_clock::now() to the test's, which it can move on.
target_link_options(http_test PRIVATE LINKER:--wrap=_ZNSt6chrono3_V212steady_clock3nowEv)
