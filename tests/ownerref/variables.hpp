// Environment variables that last for a scope. Set them only while no other thread reads any.
#pragma once

#include <cstdlib>
#include <utility>

#include "rootward/testing/process.hpp"

namespace rootward::testing {

class Variables {
 public:
  explicit Variables(Environment values) : values_(std::move(values)) {
    for (const auto& [name, value] : values_) ::setenv(name.c_str(), value.c_str(), 1);
  }
  Variables(const Variables&) = delete;
  Variables& operator=(const Variables&) = delete;
  ~Variables() {
    for (const auto& [name, value] : values_) ::unsetenv(name.c_str());
  }

 private:
  Environment values_;
};

}  // namespace rootward::testing
