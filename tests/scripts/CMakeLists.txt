rootward_test(scripts_test SOURCES scripts_test.cpp USES rootward_test_support rootward::http)
