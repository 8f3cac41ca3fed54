#include "rootward/kube/item.hpp"

#include "json_framing.hpp"

namespace rootward {

Key Item::key() const {
  const std::string_view metadata = detail::raw_member(bytes_, "metadata");
  return {detail::string_member(metadata, "namespace"), detail::string_member(metadata, "name")};
}

std::string Item::resource_version() const {
  return detail::string_member(detail::raw_member(bytes_, "metadata"), "resourceVersion");
}

Object Item::object() const {
  // Lists of built-in kinds leave both out, and metadata-only answers hide the real ones.
  Object whole(Json::parse(bytes_));
  whole.set("apiVersion", kind_->api_version()).set("kind", kind_->name());
  return whole;
}

}  // namespace rootward
