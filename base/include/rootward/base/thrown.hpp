// Authors' code may throw anything.
#pragma once

#include <exception>
#include <string>

namespace rootward::detail {

// What is being handled, in words. Call it only from a catch block.
inline std::string thrown() try { throw; } catch (const std::exception& error) {
  return error.what();
} catch (...) {
  return "it threw something other than a std::exception";
}

}  // namespace rootward::detail
