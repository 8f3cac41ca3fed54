// A counting semaphore that never blocks: connections take a share of it, or join its queue. It
// does no I/O, and belongs to one thread at a time.
#pragma once

#include <cstddef>
#include <functional>
#include <unordered_map>
#include <vector>

namespace rootward::http {

class Semaphore {
 public:
  using Holder = const void*;
  using Resume = std::function<void()>;

  explicit Semaphore(std::size_t capacity) : left_(capacity) {}

  // False if there is too little left. A holder has one share at a time.
  bool take(Holder holder, std::size_t amount);
  void enqueue(Holder holder, std::size_t amount, Resume resume);
  // Gives its share back, or leaves the queue. Returns the share.
  std::size_t release(Holder holder);
  // Gives a share to one that waits, and returns its `resume`; empty if none fits. The newest goes
  // first, so that many stalled clients cannot delay every later one.
  Resume serve_next();

  bool is_held_by(Holder holder) const { return shares_.contains(holder); }
  bool has_queue() const { return !queue_.empty(); }

 private:
  struct Waiter {
    Holder holder;
    std::size_t amount;
    Resume resume;
  };

  std::size_t left_;
  std::unordered_map<Holder, std::size_t> shares_;
  std::vector<Waiter> queue_;
};

}  // namespace rootward::http
