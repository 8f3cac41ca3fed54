#include "rootward/managed/syncer.hpp"

#include <fmt/core.h>
#include <utility>

#include "pod_selector.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/kube/text.hpp"
#include "rootward/managed/names.hpp"
#include "rootward/managed/ownership.hpp"
#include "rootward/ownerref/detail/find_workload.hpp"
#include "rootward/ownerref/own_pod.hpp"

namespace rootward::managed {

namespace {

// Both servers of every replica may start on one Secret at once.
constexpr int kTriesPerRace = 8;
constexpr std::size_t kMostRemembered = 64;

bool lost_race(const Error& error) {
  return error.code() == ErrorCode::Conflict || error.code() == ErrorCode::NotFound ||
         error.code() == ErrorCode::AlreadyExists;
}

bool is_permanent(const Error& error) {
  return error.code() == ErrorCode::Forbidden || error.code() == ErrorCode::Denied ||
         error.code() == ErrorCode::NotInPod || error.code() == ErrorCode::BadInput;
}

}  // namespace

detail::Rights service_rights(const std::string& service) {
  return {write_right("", "services", service),
          {"", "pods", {"list"}},                                       // for SelectorOverlap
          {.resource = "pods", .verbs = {"patch"}, .optional = true}};  // to label our own
}

Syncer::Syncer(Client client, SyncOptions options)
    : client_(std::move(client)), options_(std::move(options)), waiter_(client_, options_.recheck) {
  if (!options_.name.empty()) name_.emplace(options_.name, true);
}

void Syncer::begin() {
  waiter_.begin();
  problems_.clear();
  interrupted_ = false;
}

void Syncer::attempt(const std::function<void()>& step) {
  for (int tries = 1;; ++tries) {
    const std::size_t known = problems_.size();
    try {
      return step();
    } catch (const Error& error) {
      if (lost_race(error) && tries < kTriesPerRace) {
        problems_.resize(known);
        continue;
      }
      report(error.what());
      interrupted_ = interrupted_ || !is_permanent(error);
      return;
    }
  }
}

void Syncer::report(std::string problem) {
  if (!problem.empty()) problems_.push_back(std::move(problem));
}

bool Syncer::has_our_labels(const Object& object) const {
  return has_labels(object.labels(), managed_labels(name_->text()));
}

void Syncer::report_foreign(const Object& live, std::string_view fix) {
  const std::string why =
      has_our_labels(live) ? "it is controlled by " + ownerref::Link(*live.controller(), {}).text()
                           : "it lacks the labels " + labels_text(managed_labels(name_->text()));
  report(fmt::format("{} {} is not ours, and is left alone: {}. Choose another --name, or {}",
                     live.kind().name(), printable(live.key().text()), why, fix));
}

std::vector<std::string> Syncer::finish(const Json& log_fields) {
  if (!client_.stop_token().stop_requested()) {
    for (const std::string& problem : problems_) {
      if (logged_.insert(problem).second) log::warning(problem, log_fields);
    }
  }
  // A sync that was cut short says nothing about the problems that it did not reach.
  if (!interrupted_ || logged_.size() > kMostRemembered) {
    logged_ = {problems_.begin(), problems_.end()};
  }
  return std::exchange(problems_, {});
}

ownerref::Chain Syncer::walk() const {
  if (options_.walk) return options_.walk(walk_options_);
  return ownerref::walk(client_, ownerref::own_pod(client_), walk_options_);
}

void Syncer::find_owners() {
  if (!chain_) walk_options_.stop_at_kind = ownerref::resolve_kind(client_, options_.stop_at_kind);
  chain_ = walk();
  // Orphaning, or a right that is taken away, must not rename our objects.
  if (!name_ || !name_->stable()) name_ = ownerref::workload_name(*chain_);
}

Syncer::Outcome Syncer::sync(ObjectWriter& writer, const std::optional<Object>& live,
                             const Desired& desired) {
  // The first walk came before the object was read. Only a later one can show that the garbage
  // collector is not why the object, or its owner reference, is missing.
  const auto owners_exist = [&] {
    if (!chain_) return true;
    const ownerref::Chain fresh = walk();
    if (ownerref::detail::is_terminating(fresh)) return false;
    if (fresh.root().uid() != chain_->root().uid()) {
      throw Error(ErrorCode::Conflict, fmt::format("our root owner changed while we wrote the {}",
                                                   desired.object.kind().name()));
    }
    return true;
  };
  const ownerref::Link no_pod({.kind = {"v1", "Pod"}}, client_.default_namespace());
  Outcome outcome =
      writer.sync(client_, live, desired, chain_ ? chain_->start() : no_pod, owners_exist);
  report(outcome.problem);
  return outcome;
}

std::optional<Syncer::Outcome> Syncer::sync_service(
    ObjectWriter& writer, const std::optional<Object>& live, bool adopt,
    const std::function<Object(const Labels&)>& wanted) {
  const Json live_selector = live ? (*live)["spec"]["selector"] : Json(nullptr);
  const bool serves_us = selects(live_selector, chain_->start().labels());
  const auto owner =
      claim(client_, *chain_, live,
            {.labels = managed_labels(name_->text()), .adopt = adopt, .serves_us = serves_us});
  if (!owner) return {};

  PodSelector selector = find_selector(client_, *chain_);
  if (selector.guessed && serves_us) {
    // Prefer the selector of a replica that could read the workload to our guess.
    Labels earlier = labels_in(live_selector);
    if (earlier != selector.labels && was_written({wanted(earlier), owner}, *live)) {
      selector = {.labels = std::move(earlier)};
    }
  }
  report(selector.warning);
  if (selector.labels.empty()) return Outcome{.state = ObjectWriter::State::Failed, .object = live};

  Outcome outcome = sync(writer, live, {wanted(selector.labels), owner});
  if (outcome.state == ObjectWriter::State::Superseded && !serves_us) {
    report(
        "another Pod has rewritten the Service, which no longer selects ours. If it belongs to "
        "another workload, give each its own --name");
  }
  if (outcome.state == ObjectWriter::State::InSync && outcome.object) {
    const std::string& others = overlap_.other_workloads(client_, *chain_, selector.labels);
    if (!others.empty()) {
      report(
          fmt::format("the selector of Service {} ({}) also picks the Pods of {}, which get "
                      "requests that are meant for us. Take one of those labels off them, or give "
                      "our workload a selector of its own",
                      printable(outcome.object->key().text()),
                      printable(labels_text(selector.labels)), others));
    }
  }
  return outcome;
}

}  // namespace rootward::managed
