// `rootward status --watch` as a process, on the real control plane.
#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "rootward/base/strings.hpp"
#include "tests/support/cluster_test.hpp"

namespace rootward::testing {

inline Arguments watch_command(const std::string& kubeconfig, const std::string& ns,
                               Arguments rest) {
  rest.insert(rest.begin(),
              {built_program("rootward"), "status", "-w", "--kubeconfig", kubeconfig, "-n", ns});
  return rest;
}

inline ::testing::AssertionResult says(const Process& process, std::string_view text) {
  return eventually([&] { return detail::contains(process.out() + process.err(), text); })
         << ": " << text << "\nis not in: " << process.out() << process.err();
}

// Whether it ends with this code, having said `text`.
inline ::testing::AssertionResult ends(const Process& process, int code, std::string_view text) {
  const std::optional<int> exit = process.wait();
  const std::string said = process.out() + process.err();
  return ::testing::AssertionResult(exit == code && detail::contains(said, text))
         << "exit " << exit.value_or(-1) << ", after:\n"
         << said;
}

class StatusWatch : public ClusterTest {
 protected:
  Arguments command(Arguments rest) const {
    return watch_command(account ? account->kubeconfig() : cluster.kubeconfig(), ns,
                         std::move(rest));
  }
  Process start(Arguments rest) const { return Process(command(std::move(rest))); }
  RunResult finish(Arguments rest) const { return run(command(std::move(rest))); }

  // With no watch.
  RunResult look(Arguments rest) const {
    rest.emplace_back("--watch=false");
    return finish(std::move(rest));
  }

  ::testing::AssertionResult comes_to_show(const Arguments& rest, std::string_view text) const {
    std::string shown;
    const auto shows = [&] { return detail::contains(shown = look(rest).out, text); };
    auto result = eventually(shows);
    return result << ": " << text << "\nis not in: " << shown;
  }

  void release(std::string_view app) const {
    for (const Object& each : list(kinds::kPod, fmt::format("app={}", app))) {
      cluster.release(each.key());
    }
  }

  std::optional<Account> account;
};

}  // namespace rootward::testing
