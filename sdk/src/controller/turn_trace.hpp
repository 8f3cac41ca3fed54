// What one reconcile wrote, for the debug line and for Suspects. While it lives, it is told of the
// writes of its thread. It keeps only those that one of the two can use.
#pragma once

#include "cause.hpp"
#include "field_paths.hpp"
#include "rootward/kube/client.hpp"

namespace rootward::detail {

struct TracedWrite {
  Kind kind{};
  Key key{};
  bool by_context = false;    // else by the client
  bool changed = false;       // an object that was cached has a new version
  std::uint64_t version = 0;  // as in Cause
  // These two are filled only for a suspect.
  Json stored{};
  std::vector<TakenField> taken{};
};

// Whether a controller of this process lately made this version, in a reconcile that only another
// controller's status had woken. Controllers that answer each other's answers are in a loop.
bool was_written_in_answer(std::uint64_t version);

class TurnTrace {
 public:
  TurnTrace(const Causes& causes, bool suspect);
  TurnTrace(const TurnTrace&) = delete;
  TurnTrace& operator=(const TurnTrace&) = delete;
  ~TurnTrace();

  struct Target {
    const Kind& kind;
    const Key& key;
    EntryPtr cached{};                       // before the write
    const Client* context_client = nullptr;  // null for a write by the author's client
    bool removal = false;
  };
  // Returns what `send` does, and notes it in this thread's trace, if there is one.
  static Object around(const Target& target, const std::function<Object()>& send);

  const std::vector<TracedWrite>& writes() const { return writes_; }
  void log(Duration took) const;  // at debug level

 private:
  Object trace(const Target& target, const std::function<Object()>& send);

  const Causes& causes_;
  const bool suspect_;
  const bool debug_;
  std::vector<TracedWrite> writes_;
  std::vector<std::string> described_;
};

}  // namespace rootward::detail
