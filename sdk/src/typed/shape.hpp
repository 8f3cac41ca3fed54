// What is known of a C++ type at run time, and what can be done with that. Immutable once made.
#pragma once

#include "rootward/sdk/typed/resource.hpp"

namespace rootward::detail {

struct ShapeField {
  std::string name{};
  std::ptrdiff_t offset = 0;
  const void* initial = nullptr;
  ShapeGetter type = nullptr;
  bool required = false;
  bool immutable = false;
  std::vector<std::string> keys{};
  // Its options as keywords of a schema: for the field, and for the scalars in it.
  Json keywords{};
  Json leaf_keywords{};
  std::optional<int> min_items{};
  std::optional<int> max_items{};
};

struct Shape : ShapeAccess {
  std::vector<ShapeField> fields{};
  Json rules = Json::array();
  std::vector<std::pair<std::string, std::int64_t>> enumerators{};

  const Shape& present() const { return sort == Sort::Optional ? inner() : *this; }
  const ShapeField* find(std::string_view name) const;
  std::shared_ptr<void> make() const { return {create(), destroy}; }  // a struct
};

Json rule_entry(const CelRule& rule);
std::vector<std::string> list_keys(const ShapeField& field);
// Null, "", [], {} or the zero Time: what is left out of an object unless something needs it.
bool is_blank(const Shape& shape, const Json& written);

// Throws DoesNotFit, whose message starts with the path of the field below `path`.
void read_at(const Shape& shape, const Json& json, void* value, const std::string& path, Fit fit);

// `stored`, changed as the struct has been from `before` to `after`, which write_value gave.
Json with_changes(const Shape& shape, const Json& stored, const Json& before, const Json& after);
// Copies into `written` the fields of `stored` that the type does not know.
void add_unknown_fields(const Shape& shape, const Json& stored, Json& written);

// The schema of an object that has these fields. Nothing under `status` gets a default.
Json object_schema(ShapeGetter spec, ShapeGetter status);

}  // namespace rootward::detail
