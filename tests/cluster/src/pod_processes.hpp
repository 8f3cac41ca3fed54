// Runs one Pod's containers of images::kProcess as local processes. One thread at a time.
#pragma once

#include <string>

#include "control_plane.hpp"
#include "pod_model.hpp"

namespace rootward::testing {

// A service account's token, bound to `pod` if one is given.
std::string request_token(const Client& client, const Key& account, const Object* pod = nullptr);

class PodProcesses {
 public:
  // Annotates the Pod with its loopback address, and prepares its service account's folder.
  PodProcesses(Client client, const ControlPlane& plane, const Object& pod, std::string address,
               std::string ip);

  // Starts, probes, reaps or stops a container. Returns when to look at it again.
  Time step(const Object& pod, Container& container, const Json& spec, Time now) const;

  const std::string& address() const { return address_; }

 private:
  void start(const Object& pod, Container& container, const Json& spec, Time now) const;
  void probe(Container& container, const Json& spec, Time now) const;
  Environment environment(const Object& pod, const Json& spec) const;
  std::optional<std::string> value_from(const Object& pod, const Json& source) const;

  Client client_;
  std::uint16_t api_port_;
  std::string address_;
  std::string ip_;
  TempDir folder_;
};

}  // namespace rootward::testing
