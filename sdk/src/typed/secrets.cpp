#include "rootward/sdk/secrets.hpp"

#include <openssl/rand.h>
#include <openssl/sha.h>

#include <algorithm>
#include <set>

#include "password_observer.hpp"
#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"

namespace rootward {
namespace {

// No two values give the same bytes. A change to this would restart every user's Pods.
void append_canonical(const Json& value, std::string& out) {
  if (value.is_string()) {
    out += fmt::format("s{}:{}", value.as_string().size(), value.as_string());
  } else if (value.is_array()) {
    out += fmt::format("a{}:", value.size());
    for (const Json& item : value.items()) append_canonical(item, out);
  } else if (value.is_object()) {
    std::map<std::string_view, const Json*> sorted;
    for (const Json::Member& member : value.members()) sorted[member.key] = &member.value;
    out += fmt::format("o{}:", sorted.size());
    for (const auto& [key, member] : sorted) {
      append_canonical(key, out);
      append_canonical(*member, out);
    }
  } else {
    out += fmt::format("v{};", value.dump());
  }
}

Json digested_content(const Json& part) {
  const bool is_secret = part["kind"] == "Secret";
  if (!is_secret && part["kind"] != "ConfigMap") return part;
  const Json& metadata = part["metadata"];
  Json content;
  for (const char* field : {"data", "binaryData", "stringData"}) {
    if (!part[field].empty()) content.set(field, part[field]);
  }
  // Of one that is cached as metadata only, the version is all that shows a change.
  if (content.empty()) content.set("resourceVersion", metadata["resourceVersion"]);
  if (!is_secret) return content;
  if (metadata["uid"].string_or("").empty()) {
    throw bad_input(
        "cannot make a digest of the Secret {}, which has no uid to salt it. Pass the one that is "
        "stored, from the client or the cache",
        detail::in_quotes(metadata["name"].string_or("")));
  }
  return content.set("uid", metadata["uid"]);
}

}  // namespace

std::string to_base64(std::string_view bytes) {
  return detail::base64_encode(bytes);
}

std::string from_base64(std::string_view text) {
  return detail::base64_decode(text);
}

std::optional<std::string> secret_value(const Json& secret, std::string_view key) {
  const Json& value = secret["data"][key];
  if (!value.is_string()) return {};
  return from_base64(value.as_string());
}

Json secret_data(const std::map<std::string, std::string>& values) {
  Json data;
  for (const auto& [key, value] : values) data.set(key, to_base64(value));
  return data;
}

std::string random_password(std::size_t length, std::string_view alphabet) {
  if (alphabet.empty()) alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
  const std::set<unsigned char> distinct(alphabet.begin(), alphabet.end());
  if (distinct.size() < 2 || distinct.size() != alphabet.size() || *distinct.rbegin() > 127) {
    throw bad_input("a password's alphabet needs two or more ASCII characters, each given once");
  }
  if (length == 0 || length > 4096) throw bad_input("a password's length must be from 1 to 4096");
  // Bytes from here on would favour the first characters.
  const std::size_t limit = 256 - 256 % alphabet.size();
  std::string password;
  while (password.size() < length) {
    unsigned char byte = 0;
    if (RAND_priv_bytes(&byte, 1) != 1) {
      throw bad_input("OpenSSL gave no random bytes for a password. Check its configuration");
    }
    if (byte < limit) password += alphabet[byte % alphabet.size()];
  }
  detail::PasswordObserver::tell(password);
  return password;
}

std::string config_digest(const std::vector<Json>& parts) {
  std::string bytes;
  for (const Json& part : parts) append_canonical(digested_content(part), bytes);
  unsigned char sum[SHA256_DIGEST_LENGTH];
  if (SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), sum) == nullptr) {
    throw bad_input("OpenSSL has no SHA-256. Check its configuration");
  }
  std::string digest;
  for (int i = 0; i < 16; ++i) digest += fmt::format("{:02x}", sum[i]);
  return digest;
}

}  // namespace rootward
