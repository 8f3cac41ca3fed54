#include "rootward/kube/item.hpp"

#include "protobuf.hpp"
#include "rootward/kube/detail/raw_json.hpp"
#include "rootward/kube/error.hpp"

namespace rootward {
namespace {

using detail::protobuf_member;

std::string metadata_text(std::string_view object, std::string_view key) {
  return detail::raw_string(detail::raw_metadata(object, key));
}

}  // namespace

Key Item::key() const {
  if (protobuf_) {
    const std::string_view metadata = protobuf_member(bytes_, 1);
    return {std::string(protobuf_member(metadata, 3)), std::string(protobuf_member(metadata, 1))};
  }
  return {metadata_text(bytes_, "namespace"), metadata_text(bytes_, "name")};
}

std::string Item::resource_version() const {
  if (protobuf_) return std::string(protobuf_member(protobuf_member(bytes_, 1), 6));
  return metadata_text(bytes_, "resourceVersion");
}

Object Item::object() const {
  if (protobuf_) throw Error(ErrorCode::BadInput, "a protobuf item has no tree: decode its fields");
  // Lists of built-in kinds leave both out, and metadata-only answers hide the real ones.
  Object whole(Json::parse(bytes_));
  whole.set("apiVersion", kind_->api_version()).set("kind", kind_->name());
  return whole;
}

}  // namespace rootward
