// Valid, stable names and labels for the objects that we keep. Pure functions.
// Clusters hold what these return, so their results must never change.
#pragma once

#include <string>
#include <string_view>

#include "rootward/kube/object.hpp"

namespace rootward::managed {

// NAME-PURPOSE if a Service may be called that. Otherwise NAME is mended and cut, and a hash of it
// keeps different names apart.
std::string service_name(std::string_view name, std::string_view purpose);

// The labels that mark an object as kept by us, for the program called `name`.
Labels marks(std::string_view name);
// Those of the objects called NAME-webhook, by which uninstalling finds them.
Labels webhook_labels(std::string_view name, std::string_view ns);

bool has_labels(const Labels& labels, const Labels& wanted);
std::string labels_text(const Labels& labels);  // "a=b,c=d"

bool is_dns_label(std::string_view text);  // RFC 1123, as for the name of a Service's port
bool is_label_key(std::string_view text);
bool is_label_value(std::string_view text);

}  // namespace rootward::managed
