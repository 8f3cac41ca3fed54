#include "rootward/managed/syncer.hpp"

#include <fmt/core.h>
#include <utility>

#include "pod_selector.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/kube/text.hpp"
#include "rootward/managed/names.hpp"
#include "rootward/managed/ownership.hpp"
#include "rootward/ownerref/detail/workload.hpp"

namespace rootward::managed {

namespace {

// Both servers of every replica may start on one Secret at once.
constexpr int kTriesPerRace = 8;
constexpr std::size_t kMostRemembered = 64;

bool lost_race(const Error& error) {
  return error.code() == ErrorCode::Conflict || error.code() == ErrorCode::NotFound ||
         error.code() == ErrorCode::AlreadyExists;
}

bool needs_a_person(const Error& error) {
  return error.code() == ErrorCode::Forbidden || error.code() == ErrorCode::Denied ||
         error.code() == ErrorCode::NotInPod || error.code() == ErrorCode::BadInput;
}

}  // namespace

Syncer::Syncer(Client client, const std::string& name, std::string stop_at_kind, Walk walk)
    : client_(std::move(client)), stop_at_kind_(std::move(stop_at_kind)), walk_(std::move(walk)) {
  if (!name.empty()) name_.emplace(name, true);
}

void Syncer::begin() {
  problems_.clear();
  interrupted_ = false;
}

bool Syncer::attempt(const std::function<void()>& step) {
  for (int tries = 1;; ++tries) {
    const std::size_t known = problems_.size();
    try {
      step();
      return true;
    } catch (const Error& error) {
      if (lost_race(error) && tries < kTriesPerRace) {
        problems_.resize(known);
        continue;
      }
      note(error.what());
      interrupted_ = interrupted_ || !needs_a_person(error);
      return false;
    }
  }
}

void Syncer::note(std::string problem) {
  if (!problem.empty()) problems_.push_back(std::move(problem));
}

std::vector<std::string> Syncer::finish(const Json& log_fields) {
  if (!client_.stop_token().stop_requested()) {
    for (const std::string& problem : problems_) {
      if (logged_.insert(problem).second) log::warning(problem, log_fields);
    }
  }
  // A pass that was cut short says nothing about the problems that it did not reach.
  if (!interrupted_ || logged_.size() > kMostRemembered) {
    logged_ = {problems_.begin(), problems_.end()};
  }
  return std::exchange(problems_, {});
}

void Syncer::find_owners() {
  if (!chain_) walk_options_.stop_at_kind = ownerref::resolve_kind(client_, stop_at_kind_);
  chain_ = walk_(walk_options_);
  // Orphaning, or a right that is taken away, must not rename what we keep.
  if (!name_ || !name_->stable()) name_ = ownerref::workload_name(*chain_);
}

Syncer::Outcome Syncer::sync(ObjectWriter& object, const std::optional<Object>& live,
                             const Intent& intent) {
  // The first walk came before the object was read. Only one made after it can tell that the
  // collector is not the reason why the object, or its reference, is missing.
  const auto owners_stand = [&] {
    if (!chain_) return true;
    const ownerref::Chain fresh = walk_(walk_options_);
    if (ownerref::detail::is_going(fresh)) return false;
    if (fresh.root().uid() != chain_->root().uid()) {
      throw Error(ErrorCode::Conflict, fmt::format("our root owner changed while we wrote the {}",
                                                   intent.object.kind().name()));
    }
    return true;
  };
  const ownerref::Link no_pod({.kind = {"v1", "Pod"}}, client_.default_namespace());
  Outcome outcome =
      object.sync(client_, live, intent, chain_ ? chain_->start() : no_pod, owners_stand);
  note(outcome.problem);
  return outcome;
}

std::optional<Syncer::Outcome> Syncer::sync_service(
    ObjectWriter& object, const std::optional<Object>& live, bool adopt,
    const std::function<Object(const Labels&)>& wanted) {
  const Json live_selector = live ? (*live)["spec"]["selector"] : Json(nullptr);
  const bool serves_us = selects(live_selector, chain_->start().labels());
  const auto owner = claim(client_, *chain_, live,
                           {.marks = marks(name_->text()), .adopt = adopt, .serves_us = serves_us});
  if (!owner) return {};

  PodSelector selector = find_selector(client_, *chain_);
  if (selector.guessed && serves_us) {
    // What was written by one who could read the workload beats a guess.
    Labels earlier;
    for (const auto& [key, value] : live_selector.members()) earlier[key] = value.string_or("");
    if (earlier != selector.labels && was_written({wanted(earlier), owner}, *live)) {
      selector = {.labels = std::move(earlier)};
    }
  }
  note(selector.warning);
  if (selector.labels.empty()) return Outcome{.state = ObjectWriter::State::Failed, .object = live};

  Outcome outcome = sync(object, live, {wanted(selector.labels), owner});
  if (outcome.state == ObjectWriter::State::Superseded && !serves_us) {
    note(
        "another Pod has rewritten the Service, which no longer selects ours. If it belongs to "
        "another workload, give each its own --name");
  }
  if (outcome.state == ObjectWriter::State::InSync && outcome.object) {
    const std::string& others = overlap_.other_workloads(client_, *chain_, selector.labels);
    if (!others.empty()) {
      note(
          fmt::format("the selector of Service {} ({}) also picks the Pods of {}, which get "
                      "requests that are meant for us. Take one of those labels off them, or give "
                      "our workload a selector of its own",
                      printable(outcome.object->key().text()),
                      printable(labels_text(selector.labels)), others));
    }
  }
  return outcome;
}

std::string clash(const Object& live, const Labels& marks) {
  const std::string why =
      has_labels(live.labels(), marks)
          ? fmt::format("it is controlled by {}", ownerref::Link(*live.controller(), {}).text())
          : fmt::format("it lacks the labels {}", labels_text(marks));
  return fmt::format("{} {} is not ours, and is left alone: {}", live.kind().name(),
                     printable(live.key().text()), why);
}

}  // namespace rootward::managed
