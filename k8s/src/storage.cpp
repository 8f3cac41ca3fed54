// Owns, copies and frees values by their Shape.
#include "rootward/k8s/detail/storage.hpp"

#include <memory>
#include <new>
#include <utility>
#include <vector>

#include "layout.hpp"

namespace rootward::k8s::detail {
namespace {

void construct_unset(void* value, const Shape& shape) {
  if (shape.form != Form::Struct) {
    new (value) Slot();
    return;
  }
  new (value) Presence(absent);
  for_each_member(shape, [&](const Member& m) { construct_unset(part(value, m), *m.shape); });
}

void destroy(void* value, const Shape& shape) {
  if (shape.form != Form::Struct) return static_cast<Slot*>(value)->~Slot();
  for_each_member(shape, [&](const Member& m) { destroy(part(value, m), *m.shape); });
}

void assign(void* to, const void* from, const Shape& shape) {
  if (shape.form != Form::Struct) {
    *static_cast<Slot*>(to) = *static_cast<const Slot*>(from);
    return;
  }
  *static_cast<Presence*>(to) = *static_cast<const Presence*>(from);
  for_each_member(shape, [&](const Member& m) { assign(part(to, m), part(from, m), *m.shape); });
}

struct Free {
  const Shape* shape;

  void operator()(void* value) const {
    destroy(value, *shape);
    ::operator delete(value);
  }
};
using Owned = std::unique_ptr<void, Free>;

Owned copy_of(const void* value, const Shape& shape) {
  void* storage = ::operator new(shape.size);
  construct_unset(storage, shape);
  Owned copy(storage, Free{&shape});
  if (value != nullptr) assign(storage, value, shape);
  return copy;
}

}  // namespace

struct Slot::Node {
  struct Item {
    std::string key;  // empty in a list
    Owned value;
  };

  Json value = nullptr;
  std::vector<Item> items{};
};

Slot::Slot(const Json& value) : node_(new Node{value}) {}
Slot::Slot(bool value) : Slot(Json(value)) {}
Slot::Slot(std::int64_t value) : Slot(Json(value)) {}
Slot::Slot(double value) : Slot(Json(value)) {}
Slot::Slot(std::string_view text) : Slot(Json(text)) {}
Slot::Slot(const char* text) : node_(text == nullptr ? nullptr : new Node{Json(text)}) {}

Slot::Slot(const Shape& item, const void* items, std::size_t count) : Slot(Json(nullptr)) {
  for (std::size_t i = 0; i < count; ++i) {
    append(item, static_cast<const char*>(items) + i * item.size);
  }
}

// It delegates, so that the destructor runs if a copy throws.
Slot::Slot(const Slot& other) : Slot() {
  if (!other.has_value()) return;
  node_ = new Node{other.node_->value};
  for (const auto& [key, value] : other.node_->items) {
    append(*value.get_deleter().shape, value.get(), key);
  }
}

Slot::Slot(Slot&& other) noexcept : node_(std::exchange(other.node_, nullptr)) {}

Slot& Slot::operator=(const Slot& other) {
  if (this != &other) *this = Slot(other);
  return *this;
}

Slot& Slot::operator=(Slot&& other) noexcept {
  delete std::exchange(node_, std::exchange(other.node_, nullptr));
  return *this;
}

Slot::~Slot() {
  delete node_;
}

const Json& Slot::json() const {
  static const Json null = nullptr;
  return has_value() ? node_->value : null;
}

const Json& Slot::required() const {
  if (has_value()) return node_->value;
  throw Error(ErrorCode::BadInput,
              "value() was called on a field that is not set: use value_or() or has_value()");
}

std::size_t Slot::size() const {
  return has_value() ? node_->items.size() : 0;
}

void* Slot::at(std::size_t index) const {
  if (index < size()) return node_->items[index].value.get();
  throw Error(ErrorCode::BadInput, "there is no item " + std::to_string(index) + " in a list of " +
                                       std::to_string(size()) + ": check size() first");
}

const std::string& Slot::key_at(std::size_t index) const {
  return node_->items.at(index).key;
}

void* Slot::find(std::string_view key) const {
  for (std::size_t i = 0; i < size(); ++i) {
    if (key_at(i) == key) return at(i);
  }
  return nullptr;
}

void* Slot::at(std::string_view key) const {
  if (void* item = find(key)) return item;
  throw Error(ErrorCode::BadInput,
              "the map has no key " + Json(key).dump() + ": check contains() first");
}

void* Slot::append(const Shape& item, const void* value, std::string_view key) {
  if (!has_value()) node_ = new Node;
  node_->items.push_back({std::string(key), copy_of(value, item)});
  return node_->items.back().value.get();
}

void* Slot::put(const Shape& item, const void* value, std::string_view key) {
  void* existing = find(key);
  if (existing == nullptr) return append(item, value, key);
  assign(existing, copy_of(value, item).get(), item);
  return existing;
}

bool Slot::erase(std::string_view key) {
  for (std::size_t i = 0; i < size(); ++i) {
    if (key_at(i) != key) continue;
    erase(i);
    return true;
  }
  return false;
}

void Slot::erase(std::size_t index) {
  at(index);
  node_->items.erase(node_->items.begin() + static_cast<std::ptrdiff_t>(index));
}

}  // namespace rootward::k8s::detail
