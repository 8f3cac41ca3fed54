// Leader election on a Lease, by client-go's rules, on threads and a connection of its own. A term
// is one unbroken stretch in which we hold the Lease. An Operator runs an Election under
// --leader-elect. Thread-safe.
#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "rootward/kube/client.hpp"
#include "rootward/kube/lease_term.hpp"

namespace rootward {

// Each must be longer than the next.
struct LeaseTiming {
  Duration lease_duration = std::chrono::seconds(15);  // others wait this long for a silent leader
  Duration renew_deadline = std::chrono::seconds(10);  // which stops leading after this long
  Duration retry_period = std::chrono::seconds(2);
};

struct ElectionOptions {
  LeaseTiming timing{};
  std::string identity{};  // must be unique; empty: our Pod's or host's name, and a random part
  bool rejoin = true;      // be a candidate again after losing the Lease
};

class Election {
 public:
  // Makes no request before it returns. Throws Error (BadInput) for a bad option.
  Election(const Client& client, Key lease, ElectionOptions options = {});
  Election(Election&&) noexcept;
  Election& operator=(Election&&) noexcept;
  ~Election();  // resigns

  // Waits until we lead, and returns a token that fires when that ends: by the renew deadline, even
  // if the server hangs. Write through Client::with_stop of it.
  // Empty if `stop` fires first, or we are no longer a candidate.
  std::optional<std::stop_token> await_term(const std::stop_token& stop) const;
  bool leading() const;
  // How long until another candidate may lead; zero if one may already. When a term ends because
  // we could not renew, this is the time that your work has left to stop.
  Duration time_left() const;
  // Our latest term, which may be over. Empty if we have never led.
  std::optional<LeaseTerm> term() const;

  // Ends the term, and takes up to a second to free the Lease, so that another can lead at once.
  // Finish your writes first.
  void resign();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace rootward
