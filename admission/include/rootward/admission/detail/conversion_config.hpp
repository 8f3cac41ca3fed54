// What a CustomResourceDefinition says about our conversion webhook. Pure.
#pragma once

#include "rootward/kube/detail/rights.hpp"
#include "rootward/kube/object.hpp"

namespace rootward::admission::detail {

inline constexpr const char* kConversionPath = "/convert";

// spec.conversion without a caBundle. It names `url`, or the Service if that is empty.
Json conversion_stanza(const Key& service, int port, const std::string& url);

// For keeping it current. The Service and the Secret have rights of their own.
rootward::detail::Right crd_right(const std::string& crd);

}  // namespace rootward::admission::detail
