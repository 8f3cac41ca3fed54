// Reads what a Pod's images and annotations ask of the stand-in. Pure functions.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "rootward/kube/object.hpp"
#include "rootward/kube/time.hpp"

namespace rootward::testing {

// Whether `image` is one of images.hpp, with any tag or digest.
bool is_image(std::string_view image, std::string_view wanted);
bool is_released(const Object& pod);
// Whether a container has that image, and the Pod has not been released.
bool is_held_by(const Object& pod, std::string_view image);

Duration delay_of(const Object& pod);
// The pause before another try: the Pod's own, or else `usual`.
Duration pause_of(const Object& pod, Duration usual);
// The kubelet's pause after that many failures in a row.
Duration doubling_pause(int failures);
// `time`, as the Pod's status shows it.
std::string shown(const Object& pod, Time time);

}  // namespace rootward::testing
