// The names of things in a cluster: a Kind says what an object is, and a Key says which one.
#pragma once

#include <compare>
#include <string>
#include <string_view>

namespace rootward {

class Kind {
 public:
  Kind() = default;
  Kind(std::string_view api_version, std::string_view name);  // ("apps/v1", "Deployment")

  const std::string& api_version() const& { return api_version_; }
  const std::string& name() const& { return name_; }
  std::string api_version() const&& { return api_version_; }
  std::string name() const&& { return name_; }
  std::string_view group() const;  // empty for the core group
  std::string_view version() const;

  // The same kind, perhaps in another version.
  bool same_as(const Kind& other) const { return name_ == other.name_ && group() == other.group(); }
  auto operator<=>(const Kind&) const = default;

 private:
  std::string api_version_;
  std::string name_;
};

struct Key {
  std::string ns{};  // the namespace; ignored for a cluster-scoped kind
  std::string name{};

  std::string text() const { return ns.empty() ? name : ns + "/" + name; }
  auto operator<=>(const Key&) const = default;
};

// Throws Error (BadInput) unless `ns` could be a namespace's name.
void check_namespace(std::string_view ns);

}  // namespace rootward
