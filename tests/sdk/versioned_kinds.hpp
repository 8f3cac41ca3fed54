// One kind in three versions: v2 renames a field and adds some, and v3 makes a string a number.
#pragma once

#include "rootward/typed.hpp"

namespace rootward::testing::pools {

struct SlotV1 {
  std::string name;
  static constexpr void fields(auto field) { field("name", &SlotV1::name, {.required = true}); }
};
struct SlotV2 {
  std::string name;
  std::optional<int> weight;
  static constexpr void fields(auto field) {
    field("name", &SlotV2::name, {.required = true});
    field("weight", &SlotV2::weight);
  }
};

struct SpecV1 {
  int replicas = 1;
  std::string port;
  std::vector<SlotV1> slots;
  static constexpr void fields(auto field) {
    field("replicas", &SpecV1::replicas, {.min = 0});
    field("port", &SpecV1::port);
    field("slots", &SpecV1::slots, {.keys = {"name"}});
  }
};
struct SpecV2 {
  int size = 1;
  std::string port;
  std::string zone;
  std::vector<SlotV2> slots;
  static constexpr void fields(auto field) {
    field("size", &SpecV2::size, {.min = 0});
    field("port", &SpecV2::port);
    field("zone", &SpecV2::zone);
    field("slots", &SpecV2::slots, {.keys = {"name"}});
  }
};
struct SpecV3 {
  int size = 1;
  int port = 0;
  static constexpr void fields(auto field) {
    field("size", &SpecV3::size);
    field("port", &SpecV3::port);
  }
};
struct PoolStatus {
  std::optional<int> seen;
  static constexpr void fields(auto field) { field("seen", &PoolStatus::seen); }
};

using V1 = Resource<"tests.rootward.io/v1", "Pool", SpecV1, PoolStatus>;
using V2 = Resource<"tests.rootward.io/v2", "Pool", SpecV2, PoolStatus>;
using V3 = Resource<"tests.rootward.io/v3", "Pool", SpecV3, PoolStatus>;

inline void up(const V1& from, V2& to) {
  to.spec.size = from.spec.replicas;
}
inline void down(const V2& from, V1& to) {
  to.spec.replicas = from.spec.size;
}

template <class Storage>
Versions two_versions() {
  return Versions::stored_as<Storage>().template convert<V1, V2>(up, down);
}

}  // namespace rootward::testing::pools
