// A kind that uses every type of field and every option.
#pragma once

#include "rootward/typed.hpp"

namespace rootward::testing::shops {

enum class Tier { Free, Paid };
constexpr void enum_values(Tier, auto value) {
  value("Free", Tier::Free);
  value("Paid", Tier::Paid);
}

struct Till {
  std::string name;
  int port = 80;
  std::optional<std::string> serial;

  static constexpr void fields(auto field) {
    field("name", &Till::name, {.max_length = 20});
    field("port", &Till::port, {.min = 1, .max = 65535});
    field("serial", &Till::serial, {.immutable = true, .max_length = 20});
  }
};

struct Staff {
  int least = 1;
  int most = 5;

  static constexpr void fields(auto field) {
    field("least", &Staff::least);
    field("most", &Staff::most);
    field.rule("self.least <= self.most", "least is over most");
  }
};

struct Lease {
  std::optional<std::string> ns;

  static constexpr void fields(auto field) { field("namespace", &Lease::ns, {.immutable = true}); }
};

struct Spec {
  std::string owner;
  int replicas = 1;
  Tier tier = Tier::Free;
  bool open = true;
  double discount = 0.5;
  Quantity storage{"1Gi"};
  Duration timeout = std::chrono::seconds(90);
  std::optional<Time> opened;
  std::optional<IntOrString> door;
  std::optional<std::string> address;
  Staff staff;
  std::optional<Lease> lease;
  std::vector<Till> tills;
  std::vector<Staff> spares;
  std::map<std::string, Staff> shifts;
  std::vector<std::string> tags;
  Json extra;

  static constexpr void fields(auto field) {
    field("owner", &Spec::owner,
          {.doc = "Who runs it.", .required = true, .immutable = true, .pattern = "^[a-z]+$"});
    field("replicas", &Spec::replicas, {.min = 0, .rules = {{"self != 13", "is unlucky"}}});
    field("tier", &Spec::tier);
    field("open", &Spec::open);
    field("discount", &Spec::discount, {.max = 0.75});
    field("storage", &Spec::storage);
    field("timeout", &Spec::timeout);
    field("opened", &Spec::opened);
    field("door", &Spec::door);
    field("address", &Spec::address, {.format = "ipv4"});
    field("staff", &Spec::staff);
    field("lease", &Spec::lease);
    field("tills", &Spec::tills, {.max_items = 3, .keys = {"name"}});
    field("spares", &Spec::spares, {.max_items = 4});
    field("shifts", &Spec::shifts, {.max_items = 2});
    field("tags", &Spec::tags, {.one_of = {"new", "old"}, .unique = true});
    field("extra", &Spec::extra);
  }
  static CrdOptions crd() {
    return {.short_names = {"shp"},
            .categories = {"retail"},
            .name = {.max_length = 10},
            .columns = {{"Tier", ".spec.tier"},
                        {"Ready", R"(.status.conditions[?(@.type=="Ready")].status)"}},
            .scale = ScalePaths(),
            .rules = {{"self.metadata.name != self.spec.owner", "is named after its owner"}}};
  }
};

struct Status {
  int replicas = 0;
  std::string note;
  std::vector<Condition> conditions;

  static constexpr void fields(auto field) {
    field("replicas", &Status::replicas);
    field("note", &Status::note);
    field("conditions", &Status::conditions);
  }
};

using Shop = Resource<"tests.rootward.io/v1", "Shop", Spec, Status>;
// Installed with a schema that takes anything, as if it were from another release.
using Stall = Resource<"tests.rootward.io/v1", "Stall", Spec, Status>;

}  // namespace rootward::testing::shops
