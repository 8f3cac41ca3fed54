// An operator whose reconciler blocks in a call that knows nothing of stop tokens.
#include <iostream>
#include <rootward/rootward.hpp>
#include <thread>

namespace rw = rootward;

int main(int argc, char** argv) try {
  rw::Operator app({.name = "tester"});
  if (!app.parse_flags(argc, argv)) return 0;
  app.reconcile({"tests.rootward.io/v1", "Widget"}, [](const rw::Object&, rw::Context&) {
    std::cout << "blocked" << std::endl;
    std::this_thread::sleep_for(std::chrono::hours(1));
    return rw::Next::on_change();
  });
  app.run(rw::stop_on_signals());
} catch (const rw::Error& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
