// The version of the rootward libraries that this program was linked with.
#pragma once

#include <string_view>

namespace rootward {

std::string_view version();

}  // namespace rootward
