// A throwaway certificate authority. Immutable, so safe on any thread.
#pragma once

#include <string>
#include <string_view>

#include "rootward/http/pki.hpp"

namespace rootward::testing {

std::string random_token();

class Authority {
 public:
  Authority();

  const std::string& certificate_pem() const { return root_.certificate_pem; }
  // Good for a client called `name`, and for a server on 127.0.0.1 or localhost.
  http::KeyPair issue(std::string_view name) const;

 private:
  http::KeyPair root_;
};

}  // namespace rootward::testing
