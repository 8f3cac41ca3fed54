#include "rootward/rollout/diagnosis.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "causes/classify_event.hpp"
#include "judge/judge.hpp"
#include "kinds/event.hpp"
#include "model/private_access.hpp"
#include "report/log_lines.hpp"
#include "rootward/kube/detail/listing.hpp"

namespace rootward::rollout {
namespace {

using detail::FindingData;
using detail::last_lines;

constexpr std::size_t kMostDetailed = 10;
// The server's limit keeps the start of what it is asked for, and we want the end.
constexpr std::size_t kMostLogBytes = std::size_t{1} << 20;

// For a verdict that was made without Events, or that had none worth keeping.
void fetch_event(const Client& client, const Verdict& verdict, FindingData& found) {
  using rootward::detail::field_equals;
  const std::string selector =
      found.pods.empty()
          ? fmt::format("{},{}", field_equals("involvedObject.kind", verdict.kind().name()),
                        field_equals("involvedObject.name", verdict.key().name))
          : field_equals("involvedObject.uid", found.example_uid);
  std::optional<detail::CachedEvent> best;
  const auto consider = [&](const Item& item) {
    detail::DecodedEvent event = detail::read_event(item);
    // Our own would only repeat the verdict.
    if (event.cached.reason.starts_with("Rollout") || (found.pods.empty() && !event.warning))
      return;
    // The Pod has moved on from what kept it waiting, if it has run.
    if (!found.log_command.empty() && event.cached.topic < detail::Topic::StartError) return;
    if (!found.container.empty() && event.cached.topic <= detail::Topic::Autoscaler) return;
    if (detail::tells_more(event.cached, best ? &*best : nullptr)) best = std::move(event.cached);
  };
  rootward::detail::list_items(rootward::detail::with_protobuf(client), {"v1", "Event"}, consider,
                               [] {}, {.ns = verdict.key().ns, .field_selector = selector});
  if (!best) return;
  found.latest_event = best->text();
  if (found.probe_output.empty()) found.probe_output = best->output;
}

std::vector<std::string> log_tail(const Client& client, const Key& pod, const FindingData& found,
                                  const DiagnoseOptions& options) {
  const auto read = [&](bool previous) {
    return client.read_log(pod, {found.container, previous, options.log_lines,
                                 std::max(kMostLogBytes, options.log_bytes)});
  };
  try {
    return last_lines(read(found.restarted), options.log_bytes);
  } catch (const Error& error) {
    if (error.status() != 400) throw;
    return last_lines(read(!found.restarted),
                      options.log_bytes);  // it has moved on since we looked
  }
}

std::vector<Finding> as_findings(std::vector<FindingData> all) {
  std::vector<Finding> made;
  made.reserve(all.size());
  for (FindingData& found : all) made.push_back(detail::Access::finding(std::move(found)));
  return made;
}

}  // namespace

const std::vector<std::string>& Finding::pods() const {
  return data_->pods;
}
const std::string& Finding::container() const {
  return data_->container;
}
bool Finding::init_container() const {
  return data_->init_container;
}
const std::string& Finding::state() const {
  return data_->state;
}
std::optional<int> Finding::exit_code() const {
  return data_->exit_code;
}
const std::string& Finding::summary() const {
  return data_->summary;
}
const std::string& Finding::advice() const {
  return data_->advice;
}
const std::string& Finding::latest_event() const {
  return data_->latest_event;
}
const std::string& Finding::log_command() const {
  return data_->log_command;
}
const std::string& Finding::termination_message() const {
  return data_->termination_message;
}
const std::string& Finding::probe_output() const {
  return data_->probe_output;
}
const std::vector<std::string>& Finding::log() const {
  return data_->log;
}
const std::vector<std::string>& Finding::missing() const {
  return data_->missing;
}

std::vector<Finding> findings(const Verdict& verdict) {
  return as_findings(detail::judgement_of(verdict).findings);
}

std::vector<Finding> diagnose(const Client& client, const Verdict& verdict,
                              const DiagnoseOptions& options) {
  std::vector<FindingData> all = detail::judgement_of(verdict).findings;
  for (std::size_t i = 0; i < std::min(all.size(), kMostDetailed); ++i) {
    FindingData& found = all[i];
    const auto attempt = [&found](std::string_view detail, const auto& fetch) {
      try {
        fetch();
      } catch (const Error& error) {
        if (error.code() == ErrorCode::Stopped) throw;
        found.missing.push_back(fmt::format("no {}: {}", detail, error.what()));
      }
    };
    if (found.latest_event.empty() && (found.pods.empty() || !found.example_uid.empty())) {
      attempt("Events", [&] { fetch_event(client, verdict, found); });
    }
    if (!found.log_command.empty() && options.log_lines > 0) {
      attempt("log", [&] {
        found.log = log_tail(client, {verdict.key().ns, found.pods.front()}, found, options);
      });
    }
  }
  return as_findings(std::move(all));
}

}  // namespace rootward::rollout
