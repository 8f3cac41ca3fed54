// The App resource. Its CustomResourceDefinition comes from these types.
#pragma once

#include <rootward/typed.hpp>

namespace sample {

namespace rw = rootward;

enum class ProcessType { Deployment, StatefulSet };
constexpr void enum_values(ProcessType, auto value) {
  value("Deployment", ProcessType::Deployment);
  value("StatefulSet", ProcessType::StatefulSet);
}

struct Variable {
  std::string name{};
  std::optional<std::string> value{};

  static constexpr void fields(auto field) {
    field("name", &Variable::name, {.required = true});
    field("value", &Variable::value);
  }
};

struct Mount {
  std::string name{};
  std::string mount_path{};

  static constexpr void fields(auto field) {
    field("name", &Mount::name, {.required = true});
    field("mountPath", &Mount::mount_path, {.required = true});
  }
};

struct ClaimMetadata {
  std::string name{};

  static constexpr void fields(auto field) {
    field("name", &ClaimMetadata::name, {.required = true});
  }
};

struct ClaimResources {
  std::optional<std::map<std::string, rw::IntOrString>> requests{};

  static constexpr void fields(auto field) { field("requests", &ClaimResources::requests); }
};

struct ClaimSpec {
  std::vector<std::string> access_modes{};
  std::optional<std::string> storage_class_name{};
  ClaimResources resources{};

  static constexpr void fields(auto field) {
    field("accessModes", &ClaimSpec::access_modes, {.required = true});
    field("storageClassName", &ClaimSpec::storage_class_name);
    field("resources", &ClaimSpec::resources, {.required = true});
  }
};

struct Claim {
  ClaimMetadata metadata{};
  ClaimSpec spec{};

  static constexpr void fields(auto field) {
    field("metadata", &Claim::metadata);
    field("spec", &Claim::spec);
  }
};

struct Process {
  std::string name{};
  ProcessType type = ProcessType::Deployment;
  std::string image{};
  int replicas = 1;
  std::optional<int> port{};
  std::optional<std::vector<std::string>> command{};
  std::optional<std::vector<std::string>> args{};
  std::vector<Variable> env{};
  std::vector<Mount> mounts{};
  std::vector<Claim> claims{};

  bool stateful() const { return type == ProcessType::StatefulSet; }

  static constexpr void fields(auto field) {
    field("name", &Process::name,
          {.required = true, .max_length = 20, .pattern = "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"});
    field("type", &Process::type);
    field("image", &Process::image, {.required = true, .min_length = 1});
    field("replicas", &Process::replicas, {.min = 0});
    field("port", &Process::port,
          {.doc = "Gives the process the Service APP-PROCESS, and a readiness probe.",
           .min = 1,
           .max = 65535});
    field("command", &Process::command);
    field("args", &Process::args);
    field("env", &Process::env, {.keys = {"name"}});
    field("volumeMounts", &Process::mounts, {.keys = {"mountPath"}});
    field("volumeClaimTemplates", &Process::claims,
          {.doc = "As in a StatefulSet. The claims outlive the process and the App."});
    field.rule("self.type == 'StatefulSet' || !has(self.volumeClaimTemplates)",
               "volumeClaimTemplates needs type: StatefulSet");
  }
};

struct AppSpec {
  std::optional<bool> guard{};
  // Text, since it goes into an annotation as it was written.
  std::string health_check_timeout{};
  std::string rollout_timeout{};
  std::vector<Process> processes{};

  static constexpr void fields(auto field) {
    constexpr const char* kDuration = R"(^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$)";
    field("guard", &AppSpec::guard,
          {.doc = "Roll one process at a time, and none while another's rollout is broken."});
    field("healthCheckTimeout", &AppSpec::health_check_timeout,
          {.doc = "How long a new Pod may run without becoming Ready. The default is 120s, and "
                  "\"0\" is no limit.",
           .pattern = kDuration});
    field(
        "rolloutTimeout", &AppSpec::rollout_timeout,
        {.doc = "How long a process's rollout may take. The default is 10m, and \"0\" is no limit.",
         .pattern = kDuration});
    field("processes", &AppSpec::processes,
          {.required = true, .min_items = 1, .max_items = 64, .keys = {"name"}});
  }

  static rw::CrdOptions crd() {
    const std::string ready = R"(.status.conditions[?(@.type=="Ready")].)";
    return {.doc = "An application, as a set of processes.",
            // APP-PROCESS names a Service, and a StatefulSet, which can have 52 characters.
            .name = {.max_length = 30, .pattern = "^[a-z]([-a-z0-9]*[a-z0-9])?$"},
            .columns = {{"Ready", ready + "status"},
                        {"Reason", ready + "reason"},
                        {"Age", ".metadata.creationTimestamp"},
                        {.name = "Message", .path = ready + "message", .wide = true}}};
  }
};

struct ProcessStatus {
  std::string name{};
  std::string type{};
  std::string phase{};
  std::string reason{};
  std::string message{};
  std::optional<std::int64_t> desired{};
  std::optional<std::int64_t> updated{};
  std::optional<std::int64_t> ready{};
  std::optional<std::int64_t> old{};

  static constexpr void fields(auto field) {
    field("name", &ProcessStatus::name);
    field("type", &ProcessStatus::type);
    field("phase", &ProcessStatus::phase,
          {.doc = "The rollout's phase, \"waiting\" for another's to end, or \"blocked\" if the "
                  "process cannot be written."});
    field("reason", &ProcessStatus::reason);
    field("message", &ProcessStatus::message);
    field("desired", &ProcessStatus::desired);
    field("updated", &ProcessStatus::updated);
    field("ready", &ProcessStatus::ready);
    field("old", &ProcessStatus::old);
  }
};

struct AppStatus {
  std::int64_t observed_generation = 0;
  std::vector<ProcessStatus> processes{};
  std::vector<rw::Condition> conditions{};

  static constexpr void fields(auto field) {
    field("observedGeneration", &AppStatus::observed_generation);
    field("processes", &AppStatus::processes);
    field("conditions", &AppStatus::conditions);
  }
};

using App = rw::Resource<"samples.rootward.io/v1", "App", AppSpec, AppStatus>;

}  // namespace sample
