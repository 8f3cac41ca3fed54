// Making and examining certificates, all as PEM text. Thread-safe. Failures throw Failure.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "rootward/http/tls.hpp"

namespace rootward::http {

using Instant = std::chrono::system_clock::time_point;

struct Subject {
  std::string name{};
  Instant not_before{};
  Instant not_after{};
  std::vector<std::string> hosts{};  // DNS names and IP addresses
  bool client = false;               // also good for a client
};

std::string new_private_key();  // P-256

// Each comes with a new key.
KeyPair make_authority(const Subject& subject);
KeyPair issue(const Subject& subject, const KeyPair& authority);

// These three read the first certificate.
Subject subject_of(const std::string& pem);  // its dates and hosts
bool is_self_signed(const std::string& pem);
bool serves_host(const std::string& pem, const std::string& host);

// Why a client that trusts `bundle` would reject this chain at `now`; empty if it would not.
std::string verification_error(const std::string& chain, const std::string& bundle, Instant now);

}  // namespace rootward::http
