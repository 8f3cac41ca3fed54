// The manual's RBAC tables and the shipped manifests, against the rights that each feature
// declares. manifests_test.cpp shows that the kustomizations and the sidecar's files agree with the
// chart.
#include <gmock/gmock.h>

#include "admission/src/registration/configurations.hpp"
#include "metrics/src/endpoint/authorizer.hpp"
#include "metrics/src/service/service_objects.hpp"
#include "rootward/certificates/source.hpp"
#include "rootward/ownerref/detail/find_workload.hpp"
#include "rootward/rollout/detail/rights.hpp"
#include "sdk/src/controller/definition.hpp"
#include "sdk/src/election/lease_state_machine.hpp"
#include "sdk/src/versions/definitions.hpp"
#include "tests/deploy/rendering.hpp"

namespace rootward::testing {
namespace {

using admission::detail::kMutatingKind;
using admission::detail::kValidatingKind;
using detail::Rights;
using Scope = detail::Right::Scope;
using RightSet = std::set<Right>;

std::string contents(const std::string& path) {
  return detail::read_file(source_path(path), path);
}

Rights operator+(Rights left, const Rights& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

// The features of one installation, which watches the namespace `watched`.
struct Features {
  managed::Installation ours;
  std::string watched;

  Rights always = rollout::detail::tracker_rights() + ownerref::detail::walk_rights(ours.name) +
                  managed::service_rights(metrics::service_key(ours.ns, ours.name).name);
  Rights jobs = rollout::detail::tracked_kind_rights("batch", "jobs");
  Rights events{detail::event_right(false)};
  Rights monitor{metrics::monitor_right(ours.name)};
  Rights election = detail::election_rights(ours.name);
  Rights secret{certificates::secret_right(ours)};
  Rights scrapers = metrics::authorizer_rights();
  Rights validators = secret + managed::service_rights(ours.key(managed::kServiceKind).name) +
                      admission::detail::configuration_rights(ours, kValidatingKind);
  Rights mutators = admission::detail::configuration_rights(ours, kMutatingKind);
  Rights conversions = detail::conversion_rights({.conversions = {{.crd = "PLURAL.GROUP"}}});

  RightSet expand(const Rights& rights, bool with_optional = false) const {
    RightSet all;
    for (const detail::Right& right : rights) {
      if (right.optional && !with_optional) continue;
      const std::string ns = right.scope == Scope::Cluster   ? ""
                             : right.scope == Scope::Watched ? watched
                                                             : ours.ns;
      for (const std::string& verb : right.verbs)
        all.insert({ns, right.group, right.resource, right.name, verb});
    }
    return all;
  }
};

RightSet missing_from(const RightSet& some, RightSet wanted) {
  std::erase_if(wanted, [&](const Right& right) { return some.contains(right); });
  return wanted;
}

// gtest prints only the start of a long set, so show the differences.
void expect_same(const RightSet& found, const RightSet& declared) {
  EXPECT_EQ(missing_from(found, declared), RightSet()) << "are declared, but absent";
  EXPECT_EQ(missing_from(declared, found), RightSet()) << "are present, but not declared";
}

Words code_spans(std::string_view cell) {
  const auto parts = detail::split(cell, '`');
  Words spans;
  for (std::size_t i = 1; i < parts.size(); i += 2) spans.emplace_back(parts[i]);
  return spans;
}

using Row = std::map<std::string, std::string>;  // by column; "#" is the heading above

std::vector<Row> table_rows(const std::string& page) {
  std::vector<Row> rows;
  std::string heading;
  std::vector<std::string_view> columns;
  for (const std::string_view line : detail::split(page, '\n')) {
    if (line.starts_with("## ")) heading = line;
    const auto cells = detail::split(line, '|');
    if (!line.starts_with('|')) {
      columns.clear();
    } else if (columns.empty()) {
      columns = cells;
    } else if (!line.starts_with("|-")) {
      Row& row = rows.emplace_back(Row{{"#", heading}});
      for (std::size_t i = 1; i < columns.size(); ++i)
        row[std::string(detail::trimmed(columns[i]))] = detail::trimmed(cells.at(i));
    }
  }
  return rows;
}

// A cell such as "`pods`; `replicasets`, `deployments` in `apps`". A row without one continues the
// row above.
RightSet documented_rights() {
  RightSet rights;
  Row above;
  for (Row row : table_rows(contents("docs/reference/rbac.md"))) {
    if (!row.contains("Resources")) continue;
    if (!row["Resources"].empty()) above = row;
    const std::string ns = detail::contains(row["#"], "whole cluster")   ? ""
                           : detail::contains(row["#"], "own namespace") ? "NAMESPACE"
                                                                         : "shop";
    const Words names = code_spans((row["Only the name"].empty() ? above : row)["Only the name"]);
    for (const std::string_view part : detail::split(above["Resources"], ';')) {
      Words resources = code_spans(part);
      std::string group;
      if (detail::contains(part, "` in `")) {
        group = resources.back();
        resources.pop_back();
      }
      for (const std::string& resource : resources) {
        for (const std::string& verb : code_spans(row["Verbs"]))
          rights.insert({ns, group, resource, names.empty() ? "" : names.front(), verb});
      }
    }
  }
  return rights;
}

TEST(Rights, TheManualListsExactlyWhatIsDeclared) {
  const Features f{{"name", "NAMESPACE"}, "shop"};
  RightSet declared;
  for (Right right : f.expand(f.always + f.jobs + f.events + f.monitor + f.election + f.scrapers +
                                  f.validators + f.mutators + f.conversions,
                              true)) {
    if (right.name.starts_with(f.ours.name)) right.name.replace(0, f.ours.name.size(), "NAME");
    declared.insert(right);
  }
  expect_same(documented_rights(), declared);
}

TEST(Rights, TheChartGrantsEachFeatureExactlyWhatItDeclares) {
  const Features f{{"op", "ops"}, "shop"};
  const std::map<std::string, Rights> features{
      {"{}", {}},
      {"track: [{apiGroup: batch, resource: jobs}]", f.jobs},
      {"track: [{apiGroup: example.com, resource: apps, readyWhen: create}]",
       rollout::detail::tracked_kind_rights("example.com", "apps")},
      {"events: {enabled: true}", f.events},
      {"serviceMonitor: {enabled: true}", f.monitor},
      {"leaderElection: {enabled: true}", f.election},
      {"secureMetrics: {enabled: true}", f.scrapers + f.secret},
      {"secureMetrics: {enabled: true, secretName: mine}", f.scrapers},
      {"guard: {enabled: true}", f.validators}};
  for (const auto& [value, rights] : features) {
    SCOPED_TRACE(value);
    Json values = parse_documents(
                      "{fullnameOverride: op, namespaces: [shop], events: {enabled: false}, "
                      "serviceMonitor: {enabled: false}, secureMetrics: {enabled: false}}")
                      .at(0);
    const Json change = parse_documents("change:\n  " + value).at(0)["change"];
    for (const auto& [name, setting] : change.members()) values.set(name, setting);
    const std::string chart = output_of(
        helm({"template", "op", "--namespace=ops", "--kube-version=1.29.0"}, values.dump()));
    expect_same(rights_of(chart, {"ops", "op"}), f.expand(f.always + rights));
  }
}

Rights rights_for(ControllerOptions options) {
  return detail::controller_rights(
      {{"samples.rootward.io/v1", "App"}, {}, std::move(options)},
      [](const Kind& kind) { return detail::lowercase(kind.name()) + "s"; });
}

TEST(Rights, ChildrenAnywhereNeedAClusterRoleAndTheFinalizer) {
  std::map<std::string, detail::Right> last;  // for each resource
  for (const detail::Right& right :
       rights_for({.finalizer = {"example.com/a"},
                   .children = {{.kind = kinds::kService, .anywhere = true}, {kinds::kPod}}})) {
    last[right.resource] = right;
  }
  EXPECT_EQ(last["services"].scope, detail::Right::Scope::Cluster);
  EXPECT_EQ(last["pods"].scope, detail::Right::Scope::Watched);
  EXPECT_EQ(last["apps"].verbs, std::vector<std::string>{"patch"});
}

TEST(Rights, TheSampleHasAllThatItsFeaturesDeclare) {
  const Features f{{"sample-operator", "NAMESPACE"}, "NAMESPACE"};
  const RightSet granted = rights_of(contents("samples/operator/deploy/rbac.yaml") + "---\n" +
                                         contents("samples/operator/deploy/webhook-rbac.yaml"),
                                     {f.ours.ns, f.ours.name});
  RightSet needed =
      f.expand(f.always + f.monitor + f.election + f.validators + f.mutators +
               Rights{detail::event_right(true)} +
               rights_for({.owns = {kinds::kDeployment, kinds::kStatefulSet, kinds::kService}}));
  std::erase_if(needed, [&](Right right) {
    right.name.clear();  // a rule without a name covers every name
    return granted.contains(right);
  });
  EXPECT_EQ(missing_from(granted, needed), RightSet());
}

TEST(Rights, TheManualGivesAuthorsTheVerbsThatAControllerDeclares) {
  const auto clean_up = [](const Object&, Context&) { return CleanUp::done(); };
  std::map<std::string, std::set<std::string>> declared;  // the verbs on each resource
  for (const detail::Right& right : rights_for({.owns = {kinds::kService},
                                                .watches = {{kinds::kPod}},
                                                .finalizer = {"example.com/a", clean_up}}) +
                                        Rights{detail::event_right(true)}) {
    auto& words = declared[right.resource == "apps/status" ? "apps" : right.resource];
    words.insert(right.verbs.begin(), right.verbs.end());
  }
  const std::map<std::string, std::string> resources{{"The reconciled kind", "apps"},
                                                     {"A kind in `owns`", "services"},
                                                     {"A kind in `watches`", "pods"},
                                                     {"A foreground deletion", "apps/finalizers"},
                                                     {"`ReconcileFailed`", "events"}};
  std::map<std::string, std::set<std::string>> documented;
  const std::set<std::string> verbs{"get", "list", "watch", "create", "update", "patch", "delete"};
  for (Row row : table_rows(contents("docs/operators/running.md"))) {
    for (const auto& [start, resource] : resources) {
      if (!row["For"].starts_with(start)) continue;
      // That row goes on to repeat a right on the owned kinds.
      const std::string cell = row["Verbs"].substr(
          0, resource == "apps/finalizers" ? row["Verbs"].find(';') : std::string::npos);
      for (const std::string& word : code_spans(cell)) {
        if (verbs.contains(word)) documented[resource].insert(word);
      }
    }
  }
  EXPECT_EQ(documented, declared);
}

}  // namespace
}  // namespace rootward::testing
