// What a kind's definition tells of its objects' status. Values.
#pragma once

#include <string>
#include <vector>

namespace rootward::rollout::detail {

// Whether an object that has no status is going to get one.
enum class StatusUse {
  Unknown,   // there is no cluster and no definition to ask
  Never,     // the kind has no status
  Possibly,  // it has room for one, which many controllers never use
  Expected,  // kubectl prints columns from it
};

struct PrinterColumn {
  std::string name{};
  std::string path{};  // as the definition has it: ".status.phase"
};

struct StatusHints {
  StatusUse use = StatusUse::Unknown;
  std::vector<PrinterColumn> columns{};  // those that read the status
};

}  // namespace rootward::rollout::detail
