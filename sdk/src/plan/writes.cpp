#include "writes.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "rootward/base/strings.hpp"
#include "rootward/kube/text.hpp"

namespace rootward::detail {
namespace {

// The field that tells a list's entries apart, so that adding one does not move the rest; or null.
const char* list_key_of(const Json& list) {
  for (const char* field : {"name", "type"}) {
    std::set<std::string> seen;
    const auto is_new = [&](const Json& item) {
      return item[field].is_string() && seen.insert(item[field].as_string()).second;
    };
    if (std::ranges::all_of(list.items(), is_new)) return field;
  }
  return nullptr;
}

void add_leaves(const Json& value, const std::string& path, Leaves& leaves) {
  if (value.is_null()) return;
  if (value.empty()) leaves.emplace(path, value);
  for (const auto& [name, member] : value.members()) {
    if (path == "metadata" && (name == "managedFields" || name == "resourceVersion" ||
                               name == "generation" || name == "uid")) {
      continue;
    }
    add_leaves(member, path.empty() ? name : fmt::format("{}.{}", path, name), leaves);
  }
  const char* const key = list_key_of(value);
  for (std::size_t i = 0; i < value.items().size(); ++i) {
    add_leaves(value[i],
               key != nullptr ? fmt::format("{}[{}={}]", path, key, value[i][key].as_string())
                              : fmt::format("{}[{}]", path, i),
               leaves);
  }
}

}  // namespace

RecordedWrite record_write(const Client& reader, const ApiCall& call,
                           const std::function<Json(const Object& before)>& send) {
  RecordedWrite write;
  try {
    if (!call.key.name.empty()) write.before = reader.get(call.kind, call.key).value_or(Object());
  } catch (const Error& error) {
    if (error.code() != ErrorCode::Forbidden && error.status() != 405) throw;
    write.before_known = false;
  }
  write.answer = Object(send(write.before));
  return write;
}

Leaves leaves_of(const Json& object) {
  Leaves leaves;
  if (!object.empty()) add_leaves(object, "", leaves);
  return leaves;
}

FieldChanges changes_between(const Leaves& before, const Leaves& after) {
  FieldChanges changes;
  for (const auto& [path, value] : before) changes[path].before = value;
  for (const auto& [path, value] : after) changes[path].after = value;
  std::erase_if(changes, [](const auto& one) { return one.second.before == one.second.after; });
  return changes;
}

bool is_secret(const Kind& kind) {
  return kind.group().empty() && kind.name() == "Secret";
}

void SecretValues::note(const Json& secret) {
  // Hiding every "1" or "on" would show where they are.
  constexpr std::size_t kShortest = 4;
  const auto keep = [this](std::string_view value) {
    if (trimmed(value).size() < kShortest) return;
    values_.emplace(trimmed(value));
    values_.insert(base64_encode(value));
  };
  for (const auto& [name, value] : secret["stringData"].members()) keep(value.string_or(""));
  for (const auto& [name, value] : secret["data"].members()) {
    try {
      keep(base64_decode(value.string_or("")));
    } catch (const Error&) {
      keep(value.string_or(""));  // its author forgot to encode it
    }
  }
}

// Values may overlap, so all are found before any is replaced.
std::string SecretValues::hidden_in(std::string text) const {
  std::vector<bool> hide(text.size());
  for (const std::string& value : values_) {
    for (auto at = text.find(value); at != std::string::npos; at = text.find(value, at + 1)) {
      std::fill_n(hide.begin() + static_cast<std::ptrdiff_t>(at), value.size(), true);
    }
  }
  std::string shown;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (!hide[i]) shown += text[i];
    if (hide[i] && (i == 0 || !hide[i - 1])) shown += "(hidden)";
  }
  return shown;
}

std::string SecretValues::describe(const Kind& kind, const std::string& path,
                                   const FieldChange& change) const {
  constexpr std::size_t kLongestValue = 200;
  const auto shown = [&](const Json& value) -> std::string {
    if (value.is_null()) return "(none)";
    if (is_secret(kind)) return "(hidden)";  // an annotation may hold all of it
    if (!value.is_string()) return hidden_in(value.dump());
    return '"' + truncated(hidden_in(value.as_string()), kLongestValue) + '"';
  };
  return printable(fmt::format("{}: {} -> {}", path, shown(change.before), shown(change.after)));
}

}  // namespace rootward::detail
