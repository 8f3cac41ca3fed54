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

// Gives one copy of a text to all who ask for it at about the same time. Thread-safe.
class SharedTexts {
 public:
  std::shared_ptr<const std::string> share(std::string text);

 private:
  std::mutex mutex_;
  std::deque<std::shared_ptr<const std::string>> latest_;
};

}  // namespace rootward::detail
