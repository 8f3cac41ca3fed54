// The sample operator as a child process, and the Apps that it keeps in a namespace of its own.
#pragma once

#include <optional>
#include <random>

#include "rootward/testing/cluster.hpp"
#include "rootward/testing/host.hpp"
#include "tests/soak/audit.hpp"

namespace rootward::testing {

// One thread may start and kill it, while another changes things.
class OperatedApps {
 public:
  // `command` is the sample's program, and any flags.
  OperatedApps(const Cluster& cluster, Arguments command, int apps);

  void start();  // returns once it is ready
  void kill() { process_.reset(); }
  bool ready() const;
  std::string scrape() const;
  std::string log() const { return process_->err(); }

  // Creates, edits or deletes an App, or meddles with a child of one. Throws Error.
  void change_something(std::mt19937& random);
  // Gives the operator time to finish, and prints what was done.
  Complaints audit(std::string_view title) const;

 private:
  void write_app(const std::string& name, std::mt19937& random);
  void meddle(const std::string& app, std::mt19937& random) const;

  const Cluster& cluster_;
  const Arguments command_;
  const int apps_;
  const std::string ns_;
  const std::string metrics_ = "127.0.0.1:" + std::to_string(free_port());
  const std::string probes_ = "127.0.0.1:" + std::to_string(free_port());
  const std::string webhooks_ = "127.0.0.1:" + std::to_string(free_port());
  std::optional<Process> process_;
  int tags_ = 0;
  int writes_ = 0;
  int deletions_ = 0;
  int drifts_ = 0;
};

}  // namespace rootward::testing
