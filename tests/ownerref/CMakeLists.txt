rootward_test(ownerref_test SOURCES decisions_test.cpp USES rootward::ownerref)
