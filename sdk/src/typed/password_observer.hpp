// Tells the crash check of each password that its thread draws, so that its report can hide them.
#pragma once

#include <functional>
#include <string>
#include <utility>

namespace rootward::detail {

class PasswordObserver {
 public:
  explicit PasswordObserver(std::function<void(const std::string&)> drawn)
      : drawn_(std::move(drawn)), outer_(std::exchange(current_, this)) {}
  PasswordObserver(const PasswordObserver&) = delete;
  PasswordObserver& operator=(const PasswordObserver&) = delete;
  ~PasswordObserver() { current_ = outer_; }

  static void tell(const std::string& password) {
    if (current_ != nullptr) current_->drawn_(password);
  }

 private:
  static inline thread_local const PasswordObserver* current_ = nullptr;
  std::function<void(const std::string&)> drawn_;
  const PasswordObserver* outer_;
};

}  // namespace rootward::detail
