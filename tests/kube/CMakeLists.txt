rootward_test(kube_documents_test SOURCES documents_test.cpp USES rootward::kube)
