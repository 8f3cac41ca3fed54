// Keeps a child process running, so that our container never ends and its Pod stays ready.
#pragma once

namespace rootward::cli {

// Returns true in each child, and false in the parent once it is told to stop. It forks, so it must
// run before any thread starts.
bool fork_supervised_children();

}  // namespace rootward::cli
