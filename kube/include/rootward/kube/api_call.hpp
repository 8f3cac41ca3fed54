// One request of a Client, as a plan or a test records it. A plain value.
#pragma once

#include <string>

#include "rootward/kube/client.hpp"

namespace rootward {

struct ApiCall {
  // Each is named after the call of Client that makes it. This list may grow.
  enum class Verb { Get, List, ReadLog, Create, Replace, Apply, ApplyStatus, Patch, Remove };

  Verb verb = Verb::Get;
  Kind kind{};
  Key key{};  // a list has no name, nor has an object that the server is to name
  std::string subresource{};
  Json body = nullptr;
  PatchType patch_type = PatchType::Merge;
  std::string field_manager{};
  std::string label_selector{};
  std::string field_selector{};
  bool dry_run = false;  // the caller asked for one

  bool writes() const { return verb != Verb::Get && verb != Verb::List && verb != Verb::ReadLog; }
  std::string text() const;  // "apply Deployment shop/web"
};

}  // namespace rootward
