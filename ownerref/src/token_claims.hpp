// What a service account's token says of its Pod. A pure function.
#pragma once

#include <string_view>

#include "rootward/base/strings.hpp"
#include "rootward/kube/error.hpp"
#include "rootward/kube/json.hpp"

namespace rootward::ownerref::detail {

// Null unless it is a JWT.
// The signature goes unchecked: the claims only say which Pod to ask the server for.
inline Json kubernetes_claims(std::string_view token) {
  const auto parts = rootward::detail::split(token, '.');
  if (parts.size() != 3) return nullptr;
  try {
    return Json::parse(rootward::detail::base64_decode(parts[1]))["kubernetes.io"];
  } catch (const Error&) {
    return nullptr;
  }
}

}  // namespace rootward::ownerref::detail
