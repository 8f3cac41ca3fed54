#include "service_pass.hpp"

#include <utility>

#include "rootward/kube/detail/strings.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/kube/text.hpp"
#include "rootward/ownerref/detail/names.hpp"
#include "rootward/ownerref/detail/ownership.hpp"
#include "rootward/ownerref/detail/pod_selector.hpp"
#include "rootward/ownerref/detail/workload.hpp"
#include "service_objects.hpp"

namespace rootward::metrics {

using ownerref::detail::Intent;
using ownerref::detail::OwnedObject;
using rootward::detail::concat;

namespace {

constexpr int kTriesPerRace = 4;
constexpr std::size_t kMostRemembered = 64;

bool lost_race(const Error& error) {
  return error.code() == ErrorCode::Conflict || error.code() == ErrorCode::NotFound ||
         error.code() == ErrorCode::AlreadyExists;
}

bool needs_a_person(const Error& error) {
  return error.code() == ErrorCode::Forbidden || error.code() == ErrorCode::Denied ||
         error.code() == ErrorCode::NotInPod || error.code() == ErrorCode::BadInput;
}

SyncState state_of(OwnedObject::State state) {
  switch (state) {
    case OwnedObject::State::InSync:
      return SyncState::InSync;
    case OwnedObject::State::Superseded:
      return SyncState::Superseded;
    case OwnedObject::State::OwnerGoing:
      return SyncState::OwnerGoing;
    default:
      return SyncState::Failed;
  }
}

std::string version_of(const std::optional<Object>& object) {
  return object ? object->resource_version() : "";
}

std::string clash(const Object& live, const Labels& marks) {
  const std::string why =
      ownerref::detail::has_labels(live.labels(), marks)
          ? concat("it is controlled by ", ownerref::Link(*live.controller(), {}).text())
          : concat("it lacks the labels ", ownerref::detail::labels_text(marks));
  return concat(live.kind().name(), ' ', printable(live.key().text()),
                " is not ours, and is left alone: ", why,
                ". Choose another --name, or take it over with --adopt-service");
}

}  // namespace

ServicePass::ServicePass(Client client, ServiceOptions options, bool owners_only, Walk walk)
    : client_(std::move(client)),
      options_(std::move(options)),
      owners_only_(owners_only),
      walk_(std::move(walk)) {
  if (!owners_only_) check_options(options_);
  if (!options_.name.empty()) name_.emplace(options_.name, true);
}

ServicePass::Report ServicePass::run() {
  Report report;
  ServiceResult& result = report.result;
  problems_.clear();
  const auto attempt = [&](const std::function<SyncState()>& step) {
    for (int tries = 1;; ++tries) {
      const std::size_t known = problems_.size();
      try {
        return step();
      } catch (const Error& error) {
        if (lost_race(error) && tries < kTriesPerRace) {
          problems_.resize(known);
          continue;
        }
        problems_.emplace_back(error.what());
        report.interrupted = report.interrupted || !needs_a_person(error);
        return SyncState::Failed;
      }
    }
  };

  result.state_ = attempt([&] {
    find_owners(report);
    if (owners_only_) return SyncState::Skipped;
    return ownerref::detail::is_going(*chain_) ? SyncState::OwnerGoing : keep_service(report);
  });
  if (options_.monitor && result.owner_ &&
      (result.state_ == SyncState::InSync || result.state_ == SyncState::Failed)) {
    result.monitor_state_ = attempt([&] { return keep_monitor(report); });
  }
  std::erase(problems_, "");
  result.problems_ = std::move(problems_);
  if (!client_.stop_token().stop_requested()) log_news(report);
  return report;
}

void ServicePass::find_owners(Report& report) {
  if (!chain_) walk_options_.stop_at_kind = ownerref::resolve_kind(client_, options_.stop_at_kind);
  ownerref::Chain chain = walk_(walk_options_);
  if (!chain_ || chain_->root().uid() != chain.root().uid()) {
    log::info("found our root owner",
              {{"pod", chain.start().name()}, {"root", chain.root().text()}});
  }
  problems_.push_back(chain.message());
  // Orphaning, or a right that is taken away, must not rename what we keep.
  if (!name_ || !name_->stable()) name_ = ownerref::workload_name(chain);
  if (!owners_only_) report.result.key_ = service_key(chain.start().ns(), name_->text());
  chain_ = std::move(chain);
}

SyncState ServicePass::keep_service(Report& report) {
  const ownerref::Link& pod = chain_->start();
  const Labels marks = ownerref::detail::marks(name_->text());
  const auto live = client_.get(kServiceKind, report.result.key_);
  report.service_version = version_of(live);
  const Json live_selector = live ? (*live)["spec"]["selector"] : Json(nullptr);
  const bool serves_us = ownerref::detail::selects(live_selector, pod.labels());

  const auto owner = ownerref::detail::claim(
      client_, *chain_, live, {.marks = marks, .adopt = options_.adopt, .serves_us = serves_us});
  if (!owner) {
    problems_.push_back(clash(*live, marks));
    return SyncState::Foreign;
  }

  const auto intent_for = [&](const Labels& selector) {
    return Intent{wanted_service(pod.ns(), name_->text(), selector, options_), owner};
  };
  auto selector = ownerref::detail::find_selector(client_, *chain_);
  if (selector.guessed && serves_us) {
    // What was written by one who could read the workload beats a guess.
    Labels earlier;
    for (const auto& [key, value] : live_selector.members()) earlier[key] = value.string_or("");
    if (earlier != selector.labels && ownerref::detail::was_written(intent_for(earlier), *live)) {
      selector = {.labels = std::move(earlier)};
    }
  }
  problems_.push_back(selector.warning);
  if (selector.labels.empty()) return SyncState::Failed;

  const Outcome outcome = sync(service_, live, intent_for(selector.labels));
  report.service_version = version_of(outcome.object);
  if (outcome.state == OwnedObject::State::Superseded && !serves_us) {
    problems_.emplace_back(
        "another Pod has rewritten the Service, which no longer selects ours. If it belongs to "
        "another workload, give each its own --name");
  }
  if (outcome.object && ownerref::detail::has_labels(outcome.object->labels(), marks)) {
    report.result.owner_ = outcome.object->controller();
  }
  return state_of(outcome.state);
}

SyncState ServicePass::keep_monitor(Report& report) {
  const auto resource = client_.find_resource(kMonitorKind);
  if (!resource) return SyncState::Skipped;
  try {
    const Labels marks = ownerref::detail::marks(name_->text());
    const auto live = client_.get(resource->kind, report.result.key_);
    report.monitor_version = version_of(live);
    if (!ownerref::detail::claim(client_, *chain_, live,
                                 {.marks = marks, .adopt = options_.adopt, .serves_us = true})) {
      problems_.push_back(clash(*live, marks));
      return SyncState::Foreign;
    }
    const Outcome outcome =
        sync(monitor_, live,
             {wanted_monitor(resource->kind, chain_->start().ns(), name_->text(), options_),
              report.result.owner_});
    report.monitor_version = version_of(outcome.object);
    return state_of(outcome.state);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::NotServed) throw;
    report.monitor_version.reset();
    return SyncState::Skipped;
  }
}

ServicePass::Outcome ServicePass::sync(OwnedObject& object, const std::optional<Object>& live,
                                       const Intent& intent) {
  // The first walk came before the object was read. Only one made after it can tell that the
  // collector is not the reason why the object, or its reference, is missing.
  Outcome outcome = object.sync(client_, live, intent, chain_->start(), [&] {
    const ownerref::Chain fresh = walk_(walk_options_);
    if (ownerref::detail::is_going(fresh)) return false;
    if (fresh.root().uid() != chain_->root().uid()) {
      throw Error(ErrorCode::Conflict, "our root owner changed while we wrote the Service");
    }
    return true;
  });
  problems_.push_back(outcome.problem);
  return outcome;
}

void ServicePass::log_news(const Report& report) {
  const ServiceResult& result = report.result;
  const Json fields = result.key().name.empty() ? Json() : Json{{"service", result.key().text()}};
  std::set<std::string> current(result.problems().begin(), result.problems().end());
  for (const std::string& problem : result.problems()) {
    if (logged_.insert(problem).second) log::warning(problem, fields);
  }
  // A run that was cut short says nothing about the problems that it did not reach.
  if (!report.interrupted || logged_.size() > kMostRemembered) logged_ = std::move(current);

  if (report.interrupted || std::exchange(last_state_, result.state()) == result.state()) return;
  if (result.state() == SyncState::Superseded) {
    log::info("a replica that started later wants the Service otherwise, and has its way", fields);
  } else if (result.state() == SyncState::OwnerGoing) {
    log::info("our Pod, an owner or the namespace is going; the Service is left as it is", fields);
  }
}

ServiceResult ensure_service(const Client& client, const ownerref::Chain& chain,
                             const ServiceOptions& options) {
  const ownerref::Link& pod = chain.start();
  if (!pod.kind().same_as({"v1", "Pod"})) {
    throw Error(ErrorCode::BadInput, concat("ensure_service needs the chain of our own Pod, but ",
                                            "this one starts at ", pod.text()));
  }
  ServiceOptions own = options;
  if (own.stop_at_kind.empty() && chain.ending() == ownerref::Ending::StopKind) {
    own.stop_at_kind = concat(chain.root().kind().name(), '.', chain.root().kind().group());
  }
  const auto walk = [&](const ownerref::WalkOptions& how) {
    auto fresh = ownerref::walk_from(client, pod.reference(), pod.ns(), how);
    if (fresh.ending() == ownerref::Ending::Refused && !fresh.start().verified()) {
      throw Error(ErrorCode::Forbidden, fresh.message());
    }
    return fresh;
  };
  return ServicePass(client, std::move(own), false, walk).run().result;
}

}  // namespace rootward::metrics
