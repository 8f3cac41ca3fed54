#include "field_selector.hpp"

#include <algorithm>
#include <set>

#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"

namespace rootward::detail {
namespace {

bool server_selects_on(const Kind& kind, const std::string& path) {
  static const std::set<std::string> kCoreFields{"Event involvedObject.kind",
                                                 "Event involvedObject.name",
                                                 "Event involvedObject.uid",
                                                 "Event reason",
                                                 "Event type",
                                                 "Pod spec.nodeName",
                                                 "Pod spec.schedulerName",
                                                 "Pod spec.serviceAccountName",
                                                 "Pod status.phase",
                                                 "Secret type"};
  return path == "metadata.name" ||
         (kind.group().empty() && kCoreFields.contains(kind.name() + " " + path));
}

}  // namespace

FieldSelector FieldSelector::parse(std::string_view text) {
  FieldSelector selector;
  if (trimmed(text).empty()) return selector;
  for (const std::string_view term : split(text, ',')) {
    const std::size_t sign = std::min(term.find_first_of("!="), term.size());
    const std::string_view path = trimmed(term.substr(0, sign));
    const std::string_view rest = term.substr(sign);
    const std::size_t length = rest.starts_with("!=") || rest.starts_with("==") ? 2 : 1;
    if ((length == 1 && !rest.starts_with('=')) || path.empty() ||
        std::ranges::count(split(path, '.'), "") > 0 ||
        path.find_first_of(" []()<>\\") != std::string_view::npos ||
        rest.find_first_of("=\\", length) != std::string_view::npos) {
      throw bad_input(
          "invalid field selector {}: write each term as FIELD=VALUE or FIELD!=VALUE, as in "
          "\"status.phase=Running\"",
          in_quotes(text));
    }
    selector.terms_.push_back(
        {std::string(path), std::string(trimmed(rest.substr(length))), rest.front() == '='});
  }
  return selector;
}

bool FieldSelector::matches(const Json& object) const {
  return std::ranges::all_of(terms_, [&](const Term& term) {
    const Json* field = &object;
    for (const std::string_view name : split(term.path, '.')) field = &(*field)[name];
    // The server leaves out an empty string and false.
    if (field->is_null()) return (term.value.empty() || term.value == "false") == term.equal;
    return ((field->is_string() ? field->as_string() : field->dump()) == term.value) == term.equal;
  });
}

bool FieldSelector::needs_whole_object() const {
  return std::ranges::any_of(terms_,
                             [](const Term& term) { return !term.path.starts_with("metadata."); });
}

std::string FieldSelector::for_server(const Kind& kind) const {
  std::vector<std::string> parts;
  for (const Term& term : terms_) {
    if (!server_selects_on(kind, term.path)) continue;
    parts.push_back(term.path + (term.equal ? "=" : "!=") + term.value);
  }
  return join(parts, ",");
}

}  // namespace rootward::detail
