// Typed reads of one entry of a kubeconfig. No message here may quote a credential.
#pragma once

#include <fmt/core.h>
#include <filesystem>
#include <string>
#include <vector>

#include "config.hpp"
#include "rootward/base/strings.hpp"

namespace rootward::detail {

[[noreturn]] inline void reject_kubeconfig(const std::string& path, const std::string& why) {
  throw Error(ErrorCode::BadInput,
              path.empty() ? why : fmt::format("kubeconfig {}: {}", in_quotes(path), why));
}

// kubectl reads an unquoted 123 where it wants a string.
inline std::string name_in(const Json& value) {
  return value.is_int() ? value.dump() : value.string_or("");
}

// A cluster, user or context, and the file that defines it.
struct KubeconfigEntry {
  std::string path;  // empty if no file does
  std::string title;
  Json body;

  [[noreturn]] void fail(const std::string& why) const {
    reject_kubeconfig(path, title + ": " + why);
  }

  std::string text(std::string_view key) const { return text_in(body[key], key); }

  std::string text_in(const Json& value, std::string_view key) const {
    if (!value.is_null() && !value.is_string() && !value.is_int()) {
      fail(fmt::format("{} must be a string. Put it in quotes", key));
    }
    return name_in(value);
  }

  const std::vector<Json>& list(std::string_view key) const {
    if (!body[key].is_null() && !body[key].is_array()) fail(fmt::format("{} must be a list", key));
    return body[key].items();
  }

  std::vector<std::string> texts(std::string_view key) const {
    std::vector<std::string> all;
    for (const Json& item : list(key)) all.push_back(text_in(item, fmt::format("each of {}", key)));
    return all;
  }

  KubeconfigEntry part(std::string_view key) const {
    if (!body[key].is_null() && !body[key].is_object())
      fail(fmt::format("{} must be a mapping", key));
    return {path, fmt::format("{}: {}", title, key), body[key]};
  }

  bool flag(std::string_view key) const {
    if (!body[key].is_null() && !body[key].is_bool())
      fail(fmt::format("{} must be true or false", key));
    return body[key].bool_or(false);
  }

  std::string file(std::string_view key) const {
    std::string name = text(key);
    if (name.empty() || name.starts_with('/')) return name;
    // Absolute, since it is read again after the program may have changed its directory.
    std::error_code unknown;
    const std::string full = std::filesystem::absolute(path, unknown).string();
    return full.substr(0, full.rfind('/') + 1) + name;
  }

  // The content of KEY's file, or of KEY-data.
  std::string pem(const std::string& key) const {
    const std::string data = text(key + "-data");
    const std::string name = file(key);
    if (!data.empty() && !name.empty()) fail(fmt::format("give {} or {}-data, not both", key, key));
    if (data == "DATA+OMITTED" || data == "REDACTED") {
      fail(key + "-data was left out by `kubectl config view`. Save it again with --raw");
    }
    if (contains(data, "-----BEGIN")) fail(key + "-data must be the PEM text in base64");
    // Checked first, because the error for a missing file would quote it.
    if (contains(name, "-----BEGIN") || contains(name, "/LS0tLS1")) {
      fail(fmt::format("{} must name a file. Its content goes in {}-data, in base64", key, key));
    }
    try {
      return name.empty() ? base64_decode(data) : read_credential_file(name, key);
    } catch (const Error& error) {
      fail(name.empty() ? fmt::format("{}-data: {}", key, error.what()) : error.what());
    }
  }
};

}  // namespace rootward::detail
