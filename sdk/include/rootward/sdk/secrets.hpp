// Working with Secrets and configuration. Thread-safe. No error's message has a secret in it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rootward/kube/json.hpp"

namespace rootward {

std::string to_base64(std::string_view bytes);
std::string from_base64(std::string_view text);  // throws Error (BadInput)

// One decoded value of a Secret's `data`; empty if it has no such key.
std::optional<std::string> secret_value(const Json& secret, std::string_view key);
// The `data` for a Secret with these values.
Json secret_data(const std::map<std::string, std::string>& values);

// From OpenSSL's generator, with each character of the alphabet equally likely. An empty alphabet
// means ASCII letters and digits. Throws Error (BadInput) for a bad length or alphabet.
std::string random_password(std::size_t length = 32, std::string_view alphabet = {});

// 32 hex digits for an annotation of a Pod template, the same in every release. Of a ConfigMap or
// a Secret only the data counts, and of any other value all but the order of its members.
// A Secret is salted with its uid, so that those who can read only the Pod cannot test guesses
// of its values. It must therefore come from the cluster, or this throws Error (BadInput).
std::string config_digest(const std::vector<Json>& parts);

}  // namespace rootward
