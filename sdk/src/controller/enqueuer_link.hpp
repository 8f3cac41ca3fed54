// Connects an Enqueuer to a controller for as long as this lives.
#pragma once

#include "rootward/sdk/triggers.hpp"

namespace rootward::detail {

class EnqueuerLink {
 public:
  EnqueuerLink(const Enqueuer& enqueuer, std::function<void(const Key&)> wake);
  EnqueuerLink(const EnqueuerLink&) = delete;
  EnqueuerLink& operator=(const EnqueuerLink&) = delete;
  ~EnqueuerLink();  // waits for a call of `wake` that is under way

 private:
  const Enqueuer enqueuer_;
  const std::function<void(const Key&)> wake_;
};

}  // namespace rootward::detail
