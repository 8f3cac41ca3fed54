find_package(Threads REQUIRED)
find_package(Boost 1.81 CONFIG REQUIRED)
find_package(fmt 9 CONFIG REQUIRED)
find_package(OpenSSL 3.0 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
find_package(yaml-cpp CONFIG REQUIRED)
find_path(ROOTWARD_NGHTTP2_INCLUDE_DIR nghttp2/nghttp2.h REQUIRED)  # the library is loaded on demand
find_path(ROOTWARD_RAPIDJSON_INCLUDE_DIR rapidjson/reader.h REQUIRED)
find_path(ROOTWARD_PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)

# yaml-cpp's target gained its namespace in 0.8.
if(TARGET yaml-cpp::yaml-cpp)
  set(ROOTWARD_YAML_TARGET yaml-cpp::yaml-cpp)
else()
  set(ROOTWARD_YAML_TARGET yaml-cpp)
endif()
