#include "rootward/kube/item.hpp"

#include "protobuf.hpp"
#include "rootward/kube/detail/raw_json.hpp"
#include "rootward/kube/error.hpp"

namespace rootward {

using detail::protobuf_member;

Key Item::key() const {
  if (protobuf_) {
    const std::string_view metadata = protobuf_member(bytes_, 1);
    return {std::string(protobuf_member(metadata, 3)), std::string(protobuf_member(metadata, 1))};
  }
  const std::string_view metadata = detail::raw_member(bytes_, "metadata");
  return {detail::string_member(metadata, "namespace"), detail::string_member(metadata, "name")};
}

std::string Item::resource_version() const {
  if (protobuf_) return std::string(protobuf_member(protobuf_member(bytes_, 1), 6));
  return detail::string_member(detail::raw_member(bytes_, "metadata"), "resourceVersion");
}

Object Item::object() const {
  if (protobuf_) throw Error(ErrorCode::BadInput, "a protobuf item has no tree: decode its fields");
  // Lists of built-in kinds leave both out, and metadata-only answers hide the real ones.
  Object whole(Json::parse(bytes_));
  whole.set("apiVersion", kind_->api_version()).set("kind", kind_->name());
  return whole;
}

}  // namespace rootward
