// Asking the log's level, to skip work that only a debug line needs. Thread-safe.
#pragma once

namespace rootward::detail {

bool logs_debug();

}  // namespace rootward::detail
