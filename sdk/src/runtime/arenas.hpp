// How many heaps glibc's malloc spreads our threads over. Call it before they start.
#pragma once

namespace rootward::detail {

// By default nearly every thread gets an arena, and what one frees no other can use. Most of ours
// are watches that wait, so this allows one for each worker that can run at once, and at least two.
// It leaves alone a limit that the environment sets.
void limit_arenas(int workers);

}  // namespace rootward::detail
