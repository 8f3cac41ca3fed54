// A CronJob is in place once it exists. Its last run may be of an earlier release, and its next may
// be days away, so neither decides.
#include <fmt/core.h>

#include "kinds/decode/object_kind.hpp"
#include "status/signals.hpp"

namespace rootward::rollout::detail {
namespace {

Reading read_cron_job(const TrackedKind&, const Object& object) {
  const Json& status = object["status"];
  const Stamp scheduled = stamp_in(status["lastScheduleTime"]);
  std::string message =
      object["spec"]["suspend"].bool_or(false)
          ? "it is suspended"
          : fmt::format("it is scheduled for \"{}\"", quoted_text(object["spec"]["schedule"], 64));
  if (!status["active"].items().empty()) {
    message += ", and a run is active";
  } else if (!scheduled) {
    message += ", and has yet to run";
  } else {
    message += stamp_in(status["lastSuccessfulTime"]) < scheduled ? "; its last run failed"
                                                                  : "; its last run succeeded";
  }
  return {Reason::Exists, std::move(message)};
}

}  // namespace

const TrackedKind& cron_job_kind() {
  static const TrackedKind kind = object_kind({"batch/v1", "CronJob"}, "cronjobs", read_cron_job);
  return kind;
}

}  // namespace rootward::rollout::detail
