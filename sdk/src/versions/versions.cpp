#include "rootward/sdk/typed/versions.hpp"

#include <algorithm>

#include "definitions.hpp"
#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/base/thrown.hpp"
#include "step.hpp"

namespace rootward {
namespace {

using StepList = std::vector<std::size_t>;

// The versions form a tree, so there is at most one way.
std::optional<StepList> steps_between(const detail::VersionGraph& graph, std::size_t from,
                                      std::size_t to, std::optional<std::size_t> came_from = {}) {
  if (from == to) return StepList();
  for (std::size_t i = 0; i < graph.steps.size(); ++i) {
    const detail::ConversionStep& step = graph.steps[i];
    if (step.from != from || step.to == came_from) continue;
    if (auto rest = steps_between(graph, step.to, to, from)) {
      rest->insert(rest->begin(), i);
      return rest;
    }
  }
  return {};
}

}  // namespace

std::size_t Versions::add(detail::KindVersion version) {
  for (std::size_t i = 0; i < graph_.versions.size(); ++i) {
    const detail::KindVersion& known = graph_.versions[i];
    if (!known.kind.same_as(version.kind)) {
      throw bad_input("{} of {} is not a version of {} of {}", version.kind.name(),
                      version.kind.api_version(), known.kind.name(), known.kind.group());
    }
    if (known.kind != version.kind) continue;
    if (&known.spec() == &version.spec() && &known.status() == &version.status()) return i;
    throw bad_input("two types are both {} of {}. Give each its own version", known.kind.name(),
                    known.kind.api_version());
  }
  graph_.versions.push_back(std::move(version));
  return graph_.versions.size() - 1;
}

void Versions::link(detail::ConversionStep up, detail::ConversionStep down) {
  if (steps_between(graph_, up.from, up.to)) {
    throw bad_input("{} already converts to {}, and a second way could give another result",
                    graph_.versions[up.from].kind.api_version(),
                    graph_.versions[up.to].kind.api_version());
  }
  graph_.steps.push_back(std::move(up));
  graph_.steps.push_back(std::move(down));
}

Json Versions::crd(const OperatorOptions& options, const std::string& ns) const {
  if (options.name.empty()) throw bad_input("a CRD with conversions needs the operator's name");
  check_namespace(ns);
  detail::Settings settings{.general = options};
  detail::add_versions(settings, *this);
  return detail::finished_crds(settings, options.name, ns).at(0);
}

Json Versions::bare_crd() const {
  const detail::KindVersion& storage = graph_.versions.front();
  const std::string subject = "cannot define the kind " + storage.kind.name();
  if (!storage.served) throw bad_input("{}: its storage version must be served", subject);
  Json whole = storage.crd();
  std::map<std::string, Json> entries;  // in an order that the storage version does not change
  for (std::size_t i = 0; i < graph_.versions.size(); ++i) {
    const detail::KindVersion& version = graph_.versions[i];
    if (!steps_between(graph_, i, 0)) {
      throw bad_input("{}: no conversions lead from {} to the storage version {}", subject,
                      version.kind.version(), storage.kind.version());
    }
    const Json own = version.crd();
    if (own["metadata"] != whole["metadata"] || own["spec"]["scope"] != whole["spec"]["scope"]) {
      throw bad_input("{}: {} and {} must have the same plural and scope", subject,
                      version.kind.version(), storage.kind.version());
    }
    Json entry = own["spec"]["versions"][0];
    entry.set("served", version.served).set("storage", i == 0);
    if (version.deprecation) entry.set("deprecated", true);
    if (!version.deprecation.value_or("").empty()) {
      entry.set("deprecationWarning", version.deprecation.value_or(""));
    }
    entries.emplace(version.kind.version(), std::move(entry));
  }
  whole.set({"spec", "versions"}, Json::array());
  for (auto& [name, entry] : entries) whole.edit("spec").edit("versions").push_back(entry);
  return whole;
}

Object Versions::converted(const Object& object, const std::string& api_version) const try {
  const auto index_of = [&](const Kind& kind) {
    const auto found = std::ranges::find(graph_.versions, kind, &detail::KindVersion::kind);
    if (found != graph_.versions.end()) {
      return static_cast<std::size_t>(found - graph_.versions.begin());
    }
    throw bad_input("this operator has no such kind in {}", detail::in_quotes(kind.api_version()));
  };
  const auto steps =
      steps_between(graph_, index_of(object.kind()), index_of({api_version, object.kind().name()}));
  if (!steps) throw bad_input("no conversions lead there");
  Json result = object;
  for (const std::size_t step : *steps) result = detail::losslessly_converted(graph_, step, result);
  return Object(std::move(result));
} catch (...) {
  throw Error(
      ErrorCode::Invalid,
      fmt::format("cannot convert {} {} from {} to {}: {}", object.kind().name(),
                  object.key().text(), object.kind().api_version(), api_version, detail::thrown()));
}

}  // namespace rootward
