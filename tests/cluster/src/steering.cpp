#include "steering.hpp"

#include <algorithm>

#include "rootward/testing/images.hpp"

namespace rootward::testing {
namespace {

using namespace std::chrono_literals;

Duration duration_in(const Object& pod, const char* annotation, Duration fallback) {
  return parse_duration(pod.annotation(annotation).value_or("")).value_or(fallback);
}

}  // namespace

bool is_image(std::string_view image, std::string_view wanted) {
  return image.substr(0, image.find_first_of(":@")) == wanted;
}

bool is_released(const Object& pod) {
  return pod.annotation(annotations::kReleased) == "true";
}

bool is_held_by(const Object& pod, std::string_view image) {
  for (const char* list : {"initContainers", "containers"}) {
    for (const auto& spec : pod["spec"][list].items()) {
      if (is_image(spec["image"].string_or(""), image)) return !is_released(pod);
    }
  }
  return false;
}

Duration delay_of(const Object& pod) {
  return duration_in(pod, annotations::kDelay, 3s);
}

Duration pause_of(const Object& pod, Duration usual) {
  // No pause at all would keep a worker spinning.
  return std::max<Duration>(duration_in(pod, annotations::kBackOff, usual), 20ms);
}

Duration doubling_pause(int failures) {
  return std::min<Duration>(10s * (1 << std::clamp(failures - 1, 0, 5)), 5min);
}

std::string shown(const Object& pod, Time time) {
  return format_time(time - duration_in(pod, annotations::kBackdate, 0s));
}

}  // namespace rootward::testing
