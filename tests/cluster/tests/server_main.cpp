// A program for the harness's tests to run, alone or in a Pod.
//   serve HOST:PORT FILE   answers /metrics; /readyz fails while FILE exists; ends on SIGTERM
//   parent                 starts a sleeping child from a short-lived thread, and prints its pid
#include <unistd.h>

#include <csignal>
#include <iostream>
#include <thread>

#include "rootward/http/server.hpp"
#include "rootward/testing/process.hpp"

int main(int argc, char** argv) {
  namespace http = rootward::http;
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &stop, nullptr);

  std::optional<rootward::testing::Process> child;
  std::optional<http::Server> server;
  if (arguments.at(0) == "parent") {
    std::thread([&] { child = rootward::testing::Process({"/bin/sleep", "600"}); }).join();
    const bool survived = !child->wait(std::chrono::milliseconds(100));
    std::cout << (survived ? child->pid() : 0) << '\n' << std::flush;
  } else {
    server.emplace(
        [&](const http::ServerRequest& request) -> http::ServerResponse {
          if (request.path == "/metrics") return {.body = "answer{namespace=\"mine\"} 42\n"};
          return {.status = access(arguments.at(2).c_str(), F_OK) == 0 ? 503 : 200};
        },
        http::ServerOptions{.address = http::Address::parse(arguments.at(1))});
  }
  int received = 0;
  sigwait(&stop, &received);
  std::cout << "stopping\n";
}
