if(NOT library MATCHES "metrics|sdk|testing")
  set(CMAKE_DISABLE_FIND_PACKAGE_prometheus-cpp ON)
endif()
find_package(rootward REQUIRED COMPONENTS ${library})
if(TARGET rootward::sdk AND NOT library MATCHES "sdk|testing")
  message(SEND_ERROR "asking for ${library} loaded the rest")
endif()

# All of its headers and all of its objects, so that nothing which they need can be missing.
get_target_property(folder rootward::${library} INTERFACE_INCLUDE_DIRECTORIES)
file(GLOB headers RELATIVE "${folder}" "${folder}/rootward/${library}/*.hpp")
if(NOT headers)
  message(SEND_ERROR "${library} has no headers in ${folder}")
endif()
list(TRANSFORM headers REPLACE ".+" "#include <\\0>\n")
file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/main.cpp" ${headers} [[
#include <cstdio>
#include <rootward/kube/version.hpp>
int main() { std::fwrite(rootward::version().data(), 1, rootward::version().size(), stdout); }
]])
add_executable(only_${library} "${CMAKE_CURRENT_BINARY_DIR}/main.cpp")
target_link_libraries(only_${library} PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,rootward::${library}>")
