#include "rootward/kube/kind.hpp"

#include "rootward/base/strings.hpp"
#include "rootward/kube/detail/name_syntax.hpp"
#include "rootward/kube/error.hpp"

namespace rootward {

Kind::Kind(std::string_view api_version, std::string_view name)
    : api_version_(api_version), name_(name) {}

std::string_view Kind::group() const {
  const std::size_t slash = api_version_.find('/');
  return std::string_view(api_version_).substr(0, slash == std::string::npos ? 0 : slash);
}

std::string_view Kind::version() const {
  return std::string_view(api_version_).substr(api_version_.find('/') + 1);
}

void check_namespace(std::string_view ns) {
  if (!detail::is_dns_label(ns)) {
    throw Error(ErrorCode::BadInput, detail::in_quotes(ns) +
                                         " is not a namespace's name, which is up to 63 lower-case "
                                         "letters, digits and inner dashes");
  }
}

}  // namespace rootward
