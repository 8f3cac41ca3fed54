#include "pod_processes.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <csignal>
#include <utility>

#include "rootward/base/strings.hpp"
#include "rootward/http/client.hpp"
#include "rootward/http/failure.hpp"
#include "rootward/testing/images.hpp"

namespace rootward::testing {
namespace {

using State = Container::State;
using namespace std::chrono_literals;

constexpr Duration kPoll = 100ms;

// Kubernetes' rules: $(NAME) is replaced if NAME is known, and $$ is one $.
std::string expand(std::string_view text, const Environment& env) {
  std::string out;
  while (!text.empty()) {
    const auto close = text.starts_with("$(") ? text.find(')') : std::string_view::npos;
    if (close == std::string_view::npos) {
      out += text.front();
      text.remove_prefix(text.starts_with("$$") ? 2 : 1);
      continue;
    }
    const auto known = env.find(std::string(text.substr(2, close - 2)));
    out += known != env.end() ? std::string_view(known->second) : text.substr(0, close + 1);
    text.remove_prefix(close + 1);
  }
  return out;
}

// "metadata.name", or "metadata.labels['app']".
std::string field_of(const Json& pod, std::string_view path) {
  const auto bracket = path.find("['");
  const Json* value = &pod;
  for (const auto part : detail::split(path.substr(0, bracket), '.')) value = &(*value)[part];
  if (bracket != std::string_view::npos) {
    value = &(*value)[path.substr(bracket + 2, path.size() - bracket - 4)];
  }
  return value->string_or("");
}

std::string host_name(const Object& pod) {
  if (pod["spec"]["hostNetwork"].bool_or(false)) return pod["spec"]["nodeName"].string_or("");
  auto name = pod["spec"]["hostname"].string_or(pod.name()).substr(0, 63);
  return name.erase(name.find_last_not_of("-.") + 1);
}

// Admission adds this mount, unless the Pod or its account opts out.
bool mounts_token(const Json& spec) {
  const auto& mounts = spec["volumeMounts"].items();
  return std::any_of(mounts.begin(), mounts.end(), [](const Json& mount) {
    return mount["mountPath"] == "/var/run/secrets/kubernetes.io/serviceaccount";
  });
}

// Why the probe failed, or nothing. Its `host` is ignored: only the Pod's own address is dialled.
std::optional<std::string> run_probe(const std::string& address, const Json& spec) {
  const auto& get = spec["readinessProbe"]["httpGet"];
  auto port = get["port"].int_or(0);
  for (const auto& declared : spec["ports"].items()) {
    if (declared["name"] == get["port"]) port = declared["containerPort"].int_or(0);
  }
  if (port == 0) return "the container declares no port " + get["port"].dump();

  http::Endpoint endpoint{.url = {.tls = get["scheme"] == "HTTPS",
                                  .address = {address, static_cast<std::uint16_t>(port)}},
                          .connect_timeout = 2s};
  if (endpoint.url.tls) endpoint.tls = http::TlsContext::client({.verify = false});
  const auto path = get["path"].string_or("/");
  http::ClientRequest request{.target = path.starts_with('/') ? path : "/" + path,
                              .head_timeout = 2s};
  for (const auto& header : get["httpHeaders"].items()) {
    request.headers.emplace_back(header["name"].string_or(""), header["value"].string_or(""));
  }
  try {
    const int status = http::Client(endpoint).send(request).status();
    if (status >= 200 && status < 400) return std::nullopt;
    return fmt::format("HTTP probe failed with statuscode: {}", status);
  } catch (const http::Failure& failure) {
    return failure.what();
  }
}

Duration restart_pause(const Container& container) {
  return std::min<Duration>(100ms * (1 << std::min(container.runs, 6)), 5s);
}

}  // namespace

std::string request_token(const Client& client, const Key& account, const Object* pod) {
  Json spec{{"expirationSeconds", 30 * 86400}};
  if (pod != nullptr) {
    spec.set("boundObjectRef",
             {{"apiVersion", "v1"}, {"kind", "Pod"}, {"name", pod->name()}, {"uid", pod->uid()}});
  }
  const auto answer = client.create_subresource(
      {"v1", "ServiceAccount"}, account, "token",
      {{"apiVersion", "authentication.k8s.io/v1"}, {"kind", "TokenRequest"}, {"spec", spec}});
  return answer["status"]["token"].as_string();
}

PodProcesses::PodProcesses(Client client, const ControlPlane& plane, const Object& pod,
                           std::string address, std::string ip)
    : client_(std::move(client)),
      api_port_(plane.port()),
      address_(std::move(address)),
      ip_(std::move(ip)) {
  const Key account{pod.ns(), pod["spec"]["serviceAccountName"].string_or("default")};
  folder_.write("account/token", request_token(client_, account, &pod));
  folder_.write("account/ca.crt", plane.authority().certificate_pem());
  folder_.write("account/namespace", pod.ns());
  client_.patch(
      pod.kind(), pod.key(),
      {{"metadata", {{"uid", pod.uid()}, {"annotations", {{annotations::kAddress, address_}}}}}});
}

Time PodProcesses::step(const Object& pod, Container& container, const Json& spec, Time now) const {
  if (container.state == State::Waiting && now >= container.next_try) {
    start(pod, container, spec, now);
  }
  if (container.state == State::Running) {
    const auto& process = *container.run.process;
    if (const auto code = process.wait(0s)) {
      container.end_and_back_off(pod, now, *code, restart_pause(container));
    } else if (container.asked_to_stop) {
      if (!std::exchange(container.signalled, true)) process.signal(SIGTERM);
      const auto deadline = parse_time(pod["metadata"]["deletionTimestamp"].string_or(""));
      if (deadline && now >= *deadline) process.signal(SIGKILL);
    } else if (now >= container.next_try) {
      probe(container, spec, now);
    }
  }
  if (container.state == State::Running) return now + kPoll;
  return container.state == State::Waiting ? container.next_try : Time::max();
}

void PodProcesses::start(const Object& pod, Container& container, const Json& spec,
                         Time now) const {
  const char* reason = "CreateContainerConfigError";
  try {
    const auto env = environment(pod, spec);
    Arguments argv;
    for (const char* list : {"command", "args"}) {
      for (const auto& word : spec[list].items()) argv.push_back(expand(word.string_or(""), env));
    }
    reason = "CreateContainerError";
    container.start(now, std::make_shared<Process>(argv, ProcessOptions{.env = env,
                                                                        .directory = folder_.path(),
                                                                        .merge_output = true}));
  } catch (const Error& error) {
    if (container.message != error.what()) {
      container.note(true, "Failed", fmt::format("Error: {}", error.what()));
    }
    container.wait(reason, error.what());
    container.next_try = now + 1s;
  }
}

// Faster than the manifest asks, so that tests need not wait: each poll until Ready, then each
// second.
void PodProcesses::probe(Container& container, const Json& spec, Time now) const {
  const auto& settings = spec["readinessProbe"];
  const auto failure = settings.contains("httpGet") ? run_probe(address_, spec) : std::nullopt;
  const bool was_ready = container.ready;
  container.set_ready(!failure, failure.value_or(""));
  if (was_ready && container.failed_probes < settings["failureThreshold"].int_or(3)) {
    container.ready = true;
  }
  if (container.ready) container.next_try = now + 1s;
}

Environment PodProcesses::environment(const Object& pod, const Json& spec) const {
  Environment env{
      {"PATH", "/usr/local/bin:/usr/bin:/bin"},
      {"HOSTNAME", host_name(pod)},
      {"KUBERNETES_SERVICE_HOST", "127.0.0.1"},
      {"KUBERNETES_SERVICE_PORT", std::to_string(api_port_)},
      {"ROOTWARD_SERVICE_ACCOUNT_DIR", folder_.path(mounts_token(spec) ? "account" : "no-account")},
      {"ROOTWARD_POD_ADDRESS", address_}};
  for (const auto& variable : spec["env"].items()) {
    const auto value = variable.contains("valueFrom")
                           ? value_from(pod, variable["valueFrom"])
                           : expand(variable["value"].string_or(""), env);
    if (value) env[variable["name"].as_string()] = *value;
  }
  return env;
}

std::optional<std::string> PodProcesses::value_from(const Object& pod, const Json& source) const {
  if (source.contains("fieldRef")) {
    const auto& path = source["fieldRef"]["fieldPath"].as_string();
    if (path.starts_with("status.podIP")) return ip_;
    return path.starts_with("status.hostIP") ? "127.0.0.1" : field_of(pod, path);
  }
  const bool secret = source.contains("secretKeyRef");
  const auto& reference = source[secret ? "secretKeyRef" : "configMapKeyRef"];
  if (reference.is_null()) {
    throw Error(ErrorCode::BadInput, "the node stand-in cannot supply " + source.dump());
  }
  const Kind kind("v1", secret ? "Secret" : "ConfigMap");
  const Key key{pod.ns(), reference["name"].as_string()};
  const auto& entry = reference["key"].as_string();
  const auto holder = client_.get(kind, key);
  if (holder && (*holder)["data"].contains(entry)) {
    const auto& value = (*holder)["data"][entry].as_string();
    return secret ? detail::base64_decode(value) : value;
  }
  if (reference["optional"].bool_or(false)) return std::nullopt;
  throw Error(ErrorCode::NotFound,
              holder
                  ? fmt::format("couldn't find key {} in {} {}", entry, kind.name(), key.text())
                  : fmt::format("{} \"{}\" not found", detail::lowercase(kind.name()), key.name));
}

}  // namespace rootward::testing
