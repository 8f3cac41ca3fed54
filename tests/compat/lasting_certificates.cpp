// Runs in the sample's place before a capture, so that the captured certificates last for decades.
#include <iostream>

#include "rootward/sdk/operator.hpp"

int main(int argc, char** argv) try {
  constexpr auto kDecades = std::chrono::years(60);
  constexpr auto kSoon = std::chrono::milliseconds(250);
  rootward::Operator app({.name = "sample-operator",
                          .webhooks = {.certificates = {.ca_lifetime = kDecades,
                                                        .lifetime = kDecades,
                                                        .propagation = kSoon,
                                                        .overlap = kDecades},
                                       .recheck = kSoon}});
  if (!app.parse_flags(argc, argv)) return 0;
  app.guard_rollouts();
  app.run(rootward::stop_on_signals());
} catch (const rootward::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
