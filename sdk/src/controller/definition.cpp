#include "definition.hpp"

#include <algorithm>
#include <set>

#include "field_selector.hpp"
#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/detail/name_syntax.hpp"
#include "rootward/kube/selector.hpp"

namespace rootward::detail {
namespace {

constexpr int kMostWorkers = 1024;

// `owns`, with the kinds of `children` in the versions that their predicates expect.
std::vector<Kind> owned_kinds(const ControllerOptions& options) {
  std::vector<Kind> kinds = options.owns;
  std::erase_if(kinds, [&](const Kind& kind) { return child_options(options, kind) != nullptr; });
  for (const Owned& child : options.children) kinds.push_back(child.kind);
  return kinds;
}

}  // namespace

const Owned* child_options(const ControllerOptions& options, const Kind& kind) {
  for (const Owned& child : options.children) {
    if (child.kind.same_as(kind)) return &child;
  }
  return nullptr;
}

ControllerSpec checked(ControllerSpec spec, const std::vector<ControllerSpec>& others) {
  const auto require = [&spec](bool holds, const std::string& otherwise) {
    if (holds) return;
    throw bad_input("cannot reconcile {}: {}", in_quotes(spec.kind.name()), otherwise);
  };
  const auto require_kind = [&require](const Kind& kind) {
    require(!kind.name().empty() && !kind.version().empty() && !contains(kind.name(), "/"),
            R"(a Kind needs an apiVersion and a name, as in Kind("apps/v1", "Deployment"))");
  };
  ControllerOptions& options = spec.options;
  require_kind(spec.kind);
  require(static_cast<bool>(spec.reconciler), "the reconciler is empty");
  require(options.workers >= 1 && options.workers <= kMostWorkers,
          fmt::format("workers must be from 1 to {}", kMostWorkers));
  require(options.first_retry > Duration::zero() && options.first_retry <= options.longest_retry,
          "first_retry must be over zero, and at most longest_retry");
  LabelSelector::parse(options.label_selector);

  FieldSelector::parse(options.field_selector);
  require(options.timeout >= Duration::zero() && options.timeout <= std::chrono::years(1),
          "timeout must be from zero, for no limit, to a year");
  for (const Owned& child : options.children) {
    require(child_options(options, child.kind) == &child,
            child.kind.name() + " is in `children` twice");
    require(child.anywhere || child.namespaces.empty(),
            "the `namespaces` of a kind in `children` need `anywhere = true`");
    for (const std::string& ns : child.namespaces) check_namespace(ns);
    if (!child.anywhere) continue;
    require(!options.finalizer.name.empty(),
            "children in other namespaces are deleted by a finalizer. Name it, as in "
            R"(.finalizer = {"example.com/children"})");
    if (options.finalizer.clean_up) continue;
    options.finalizer.clean_up = [](const Object&, Context&) { return CleanUp::done(); };
  }
  options.owns = owned_kinds(options);
  // Unlike a label selector, it is not recorded, so installations could not tell whose an object
  // is.
  require(options.field_selector.empty() || options.finalizer.name.empty(),
          "an object that left the field_selector would keep its finalizer for ever. Use "
          "label_selector, or test the field in the reconciler");

  if (options.name.empty()) options.name = lowercase(spec.kind.name());
  for (const ControllerSpec& other : others) {
    require(other.options.name != options.name,
            fmt::format("there is a controller called {} already. Set ControllerOptions::name",
                        in_quotes(options.name)));
    if (!other.kind.same_as(spec.kind)) continue;
    require(
        options.finalizer.name.empty() || options.finalizer.name != other.options.finalizer.name,
        "another of its controllers has that finalizer. Give each a name of its own");
    require(options.field_manager.empty() || options.field_manager != other.options.field_manager,
            "another of its controllers has that field manager. Give each its own");
  }
  if (const Finalizer& finalizer = options.finalizer;
      finalizer.clean_up || !finalizer.name.empty()) {
    require(contains(finalizer.name, "/") && is_label_key(finalizer.name),
            R"(the finalizer needs a name such as "example.com/bucket")");
    require(static_cast<bool>(finalizer.clean_up), "the finalizer needs a clean_up function");
  }
  std::set<std::pair<std::string_view, std::string_view>> owned;
  for (const Kind& kind : options.owns) {
    require_kind(kind);
    require(owned.emplace(kind.group(), kind.name()).second, kind.name() + " is in `owns` twice");
  }
  for (const Watched& watched : options.watches) {
    require_kind(watched.kind);
    LabelSelector::parse(watched.label_selector);
    FieldSelector::parse(watched.field_selector);
    require(watched.map || !watched.wake_if, "a kind in `watches` has `wake_if` but no `map`");
    for (const std::string& ns : watched.namespaces) check_namespace(ns);
  }
  std::set<std::string> names;
  for (Index& index : options.indexes) {
    if (index.kind == Kind()) index.kind = spec.kind;
    require(index.values && !index.name.empty() && names.insert(index.name).second,
            "each index needs a function, and a name of its own");
    const auto is_it = [&index](const Watched& each) { return each.kind.same_as(index.kind); };
    require(index.kind.same_as(spec.kind) || std::ranges::any_of(options.watches, is_it),
            fmt::format("the kind of the index {} is not in `watches`", in_quotes(index.name)));
  }
  return spec;
}

Right watch_right(const Kind& kind, const std::string& plural) {
  return {std::string(kind.group()), plural, {"list", "watch"}, "", Right::Scope::Watched};
}

Right child_right(const Kind& kind, const std::string& plural) {
  Right right = watch_right(kind, plural);
  right.verbs = {"get", "list", "watch", "create", "patch", "delete"};
  return right;
}

Rights controller_rights(const ControllerSpec& spec,
                         const std::function<std::string(const Kind&)>& plural) {
  Rights rights;
  const auto add = [&](const Kind& kind, const char* subresource, std::vector<std::string> verbs) {
    rights.push_back({std::string(kind.group()), plural(kind) + subresource, std::move(verbs), "",
                      Right::Scope::Watched});
  };
  add(spec.kind, "", {"get", "list", "watch"});
  add(spec.kind, "/status", {"patch"});
  if (!spec.options.finalizer.name.empty()) add(spec.kind, "", {"patch"});
  const std::vector<Kind> owned = owned_kinds(spec.options);
  if (!owned.empty()) add(spec.kind, "/finalizers", {"update"});  // blockOwnerDeletion
  for (const Kind& kind : owned) {
    rights.push_back(child_right(kind, plural(kind)));
    const Owned* child = child_options(spec.options, kind);
    if (child != nullptr && child->anywhere && child->namespaces.empty()) {
      rights.back().scope = Right::Scope::Cluster;
    }
  }
  for (const Watched& watched : spec.options.watches) {
    rights.push_back(watch_right(watched.kind, plural(watched.kind)));
  }
  return rights;
}

void assign_field_managers(std::vector<ControllerSpec>& specs, const std::string& operators) {
  // A kind's original controller must keep the operator's manager, or it would lose what it wrote.
  // That is taken to be the one with the default name, else the first.
  for (const bool default_named : {true, false}) {
    for (ControllerSpec& spec : specs) {
      ControllerOptions& options = spec.options;
      if (!options.field_manager.empty() ||
          (options.name == lowercase(spec.kind.name())) != default_named) {
        continue;
      }
      const bool taken = std::ranges::any_of(specs, [&](const ControllerSpec& other) {
        return other.kind.same_as(spec.kind) && other.options.field_manager == operators;
      });
      options.field_manager = taken ? fmt::format("{}/{}", operators, options.name) : operators;
    }
  }
}

}  // namespace rootward::detail
