# Measurements, never tests: each is built and run only on request.
add_executable(guard-bench EXCLUDE_FROM_ALL guard.cpp)
rootward_configure(guard-bench)
target_link_libraries(guard-bench PRIVATE rootward::admission rootward::http rootward::testing)
