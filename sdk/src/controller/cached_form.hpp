// The part of an object that the cache reads and keeps. Its managedFields are often half of it, and
// are never kept.
#pragma once

#include <deque>
#include <mutex>

#include "rootward/kube/item.hpp"

namespace rootward::detail {

// How much of an object a reader needs, from most to least. Identity includes its controller.
enum class Form { Whole, Metadata, Identity };

// As Item::object(), but of managedFields it has only the entries for applies to the object itself,
// each with its fieldsV1 still as text.
Object object_to_cache(const Item& item);
// The fieldsV1 of an entry of managedFields, whether or not it was parsed.
std::string fields_text(const Json& entry);

Object in_form(const Object& object, Form form);
std::string text_in_form(const Object& object, Form form);

// Children that are alike have the same fieldsV1, but for their owner's uid. This leaves that out,
// so that they can share one copy. Thread-safe.
class FieldSets {
 public:
  using Text = std::shared_ptr<const std::string>;

  Text share(std::string text, std::string_view owner_uid);
  std::shared_ptr<const Json> parsed(const Text& text);

 private:
  struct Known {
    Text text;
    std::shared_ptr<const Json> tree{};
  };

  std::mutex mutex_;
  std::deque<Known> latest_;
};

}  // namespace rootward::detail
