rootward_test(http_test SOURCES client_test.cpp server_test.cpp USES rootward::http rootward_test_support)
