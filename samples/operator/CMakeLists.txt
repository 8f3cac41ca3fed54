add_executable(sample-operator src/app.cpp src/main.cpp src/webhooks.cpp)
target_link_libraries(sample-operator PRIVATE rootward::sdk)
rootward_configure(sample-operator)
