// The AdmissionReview of a change to a Deployment's image.
#pragma once

#include <string>

#include "rootward/kube/object.hpp"

namespace rootward {

inline std::string review_of(const Object& before) {
  Json after = before;
  after.edit("spec")
      .edit("template")
      .edit("spec")
      .edit("containers")
      .edit(std::size_t{0})
      .set("image", "registry.example.com/shop/web:1.5.0");
  const Json request{
      {"uid", before.uid()},
      {"kind", {{"group", "apps"}, {"version", "v1"}, {"kind", "Deployment"}}},
      {"resource", {{"group", "apps"}, {"version", "v1"}, {"resource", "deployments"}}},
      {"name", before.name()},
      {"namespace", before.ns()},
      {"operation", "UPDATE"},
      {"userInfo", {{"username", "ann"}, {"groups", Json::array({"developers"})}}},
      {"object", after},
      {"oldObject", before}};
  return Json{
      {"apiVersion", "admission.k8s.io/v1"}, {"kind", "AdmissionReview"}, {"request", request}}
      .dump();
}

}  // namespace rootward
