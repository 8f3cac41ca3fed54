// What a round trip would lose, as a record that can put it back. Pure.
//
// A record is a tree. A leaf has "was", which the round trip gave, and "is", which it should have
// given; either may be absent. It is put back only where "was" is still found, so an edit through
// the other version wins. Records are stored in clusters, so their form must stay readable.
#pragma once

#include "typed/shape.hpp"

namespace rootward::detail {

// Null if `returned` equals `original`. `shape` is null for what no type describes.
Json loss_record(const Shape* shape, const Json& original, const Json& returned);
// Users can edit a record, so any Json is accepted as one.
Json with_record(const Json& record, Json value);

struct LostField {
  std::string path{};  // such as "spec.ports[].name"
  Json original{};
  Json returned{};
};
std::vector<LostField> lost_fields(const Json& record, const std::string& path = {});

}  // namespace rootward::detail
