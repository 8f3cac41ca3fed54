// `rootward status` on a release's manifests, on the real control plane.
#pragma once

#include <map>

#include "tests/cli/watch_fixture.hpp"

namespace rootward::testing {

using Manifests = std::vector<Json>;

inline const Kind kJob("batch/v1", "Job");

// Its Pods exit 0, and are not restarted, unless the options say otherwise.
inline Json job(std::string_view name, WorkloadOptions options = {.image = images::kCompleting}) {
  options.readiness_probe = false;
  if (!options.pod_spec.contains("restartPolicy")) options.pod_spec.set("restartPolicy", "Never");
  return named(kJob, name).set("spec", options.spec.set("template", pod_template(name, options)));
}

inline Json with_spec(const Kind& kind, std::string_view name, std::string_view spec) {
  return named(kind, name).set("spec", Json::parse(spec));
}

inline Json annotated(Json object, std::string_view key, std::string_view value) {
  return object.set({"metadata", "annotations", key}, value);
}

inline Json status_with(const char* type, const char* status, const char* reason = "Said",
                        std::string_view message = "") {
  const Json one{{"type", type}, {"status", status}, {"reason", reason}, {"message", message}};
  return {{"conditions", Json::array({one})}};
}

inline std::string stream_of(const Manifests& manifests) {
  std::string text;
  for (const Json& one : manifests) text += "---\n" + one.dump() + "\n";
  return text;
}

// From `-o jsonl`: each object's name and last reason, by name, and then the exit code.
inline std::string outcome(const RunResult& result) {
  std::map<std::string, std::string> last;
  for (const std::string_view line : detail::split(result.out, '\n')) {
    if (line.empty()) continue;
    const Json item = Json::parse(line);
    last[item["name"].as_string()] = item["reason"].as_string();
  }
  std::string text = last.empty() ? result.err : "";
  for (const auto& [name, reason] : last) text += fmt::format("{}:{} ", name, reason);
  return text + std::to_string(result.exit_code);
}

inline std::string outcome(const Process& process) {
  const int code = process.wait().value_or(-1);
  return outcome(RunResult{code, process.out(), process.err()});
}

inline std::string from_now(Duration later) {
  return "--now=" + format_time(std::chrono::system_clock::now() + later);
}

class Release : public StatusWatch {
 protected:
  // Returns once it has had its first look.
  Process watch(Arguments rest, std::string input = "") const {
    rest.emplace_back("-ojsonl");
    Process process(command(std::move(rest)), {.input = std::move(input)});
    EXPECT_EVENTUALLY(!process.out().empty() || !process.running()) << process.err();
    return process;
  }

  Process follow(const Manifests& manifests, Arguments rest = {}) const {
    rest.emplace_back("-f-");
    return watch(std::move(rest), stream_of(manifests));
  }

  std::string reasons(Arguments rest) const {
    rest.emplace_back("-ojsonl");
    return outcome(look(std::move(rest)));
  }

  void apply_all(const Manifests& manifests) const {
    for (const Json& one : manifests) apply(one);
  }

  void set_status(const Kind& kind, std::string_view name, const Json& status) const {
    client.patch(kind, key(name), {{"status", status}}, {.subresource = "status"});
  }

  Kind define(const char* name) const {
    Kind kind("release.example.com/v1", name);
    apply(crd(kind));
    return kind;
  }
};

}  // namespace rootward::testing
