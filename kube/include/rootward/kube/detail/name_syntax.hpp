// What Kubernetes accepts as a name or a label. Pure functions.
#pragma once

#include <string_view>

namespace rootward::detail {

bool is_dns_label(std::string_view text);  // RFC 1123: a namespace, or a Service's port
bool is_label_key(std::string_view text);
bool is_label_value(std::string_view text);

}  // namespace rootward::detail
