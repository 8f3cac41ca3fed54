// An operator that does nothing but convert.
#include <iostream>

#include "tests/sdk/versioned_kinds.hpp"

int main(int argc, char** argv) try {
  namespace pools = rootward::testing::pools;
  rootward::Operator app({.name = "converter"});
  if (!app.parse_flags(argc, argv)) return 0;
  app.convert(pools::two_versions<pools::V1>());
  app.run(rootward::stop_on_signals());
} catch (const rootward::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
