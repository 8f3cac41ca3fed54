// An operator for Apps.
#include <iostream>

#include "app.hpp"

namespace rw = rootward;

int main(int argc, char** argv) try {
  // It changes nothing outside the cluster, so --plan is safe.
  rw::Operator app({.name = "sample-operator",
                    .manifests = {.image = "sample-operator:0.1.0"},
                    .plannable = true});
  int workers = 4;
  app.flags().add("workers", workers, "How many Apps to reconcile at once");
  if (!app.parse_flags(argc, argv)) return 0;

  sample::add_controllers(app, workers);
  app.run(rw::stop_on_signals());
} catch (const rw::Error& error) {
  std::cerr << error.what() << '\n';
  return error.code() == rw::ErrorCode::BadInput ? 2 : 1;
}
