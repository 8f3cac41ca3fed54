// The header fields of a request or a response.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace rootward::http {

using Headers = std::vector<std::pair<std::string, std::string>>;

// The first value under `name`, whatever its case; empty if there is none.
std::string_view header(const Headers& headers, std::string_view name);

// Appends "Name: value\r\n" for each. Throws if one holds a control character.
void append_headers(std::string& out, const Headers& headers);

}  // namespace rootward::http
