#include "conversion_review.hpp"

#include <algorithm>

#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/base/thrown.hpp"
#include "rootward/kube/detail/raw_json.hpp"
#include "rootward/kube/text.hpp"

namespace rootward::admission::detail {
namespace {

constexpr std::string_view kConversionApiVersion = "apiextensions.k8s.io/v1";
constexpr std::size_t kLargestConvertedObject = std::size_t{4} << 20;  // etcd takes 1.5 MiB

// Visits the text of each item of an array, and leaves checking it to the visitor.
void each_raw_item(std::string_view array, const std::function<void(std::string_view)>& visit) {
  if (!array.starts_with('[')) throw bad_input("request.objects is not a list");
  std::size_t start = 1;
  std::size_t depth = 0;
  bool quoted = false;
  for (std::size_t at = 1; at < array.size(); ++at) {
    const char letter = array[at];
    if (quoted) {
      if (letter == '\\') ++at;
      quoted = letter != '"';
    } else if (letter == '"') {
      quoted = true;
    } else if (letter == '{' || letter == '[') {
      ++depth;
    } else if (depth > 0) {
      if (letter == '}' || letter == ']') --depth;
    } else if (letter == ',' || letter == ']') {
      const std::string_view item = rootward::detail::trimmed(array.substr(start, at - start));
      if (letter == ',' || start > 1 || !item.empty()) visit(item);
      if (letter == ']') return;
      start = at + 1;
    }
  }
  throw bad_input("request.objects is cut short");
}

std::string converted_text(std::string_view text, const std::string& api_version,
                           const std::vector<Conversion>& conversions) {
  if (text.size() > kLargestConvertedObject) throw bad_input("an object is over 4 MiB");
  const Object object(Json::parse(text));
  const Kind kind = object.kind();
  const auto found = std::ranges::find_if(
      conversions, [&](const Conversion& conversion) { return conversion.kind.same_as(kind); });
  if (found == conversions.end()) {
    throw bad_input("this operator does not convert a {} of {}",
                    rootward::detail::in_quotes(kind.name()),
                    rootward::detail::in_quotes(kind.api_version()));
  }
  return found->convert(object, api_version).dump();
}

}  // namespace

ConversionAnswer answer_conversion(std::string_view review,
                                   const std::vector<Conversion>& conversions,
                                   std::size_t most_bytes) {
  using rootward::detail::raw_member;
  using rootward::detail::string_member;
  if (string_member(review, "apiVersion") != kConversionApiVersion ||
      string_member(review, "kind") != "ConversionReview") {
    throw bad_input("it is not a ConversionReview of {}", kConversionApiVersion);
  }
  const std::string_view request = raw_member(review, "request");
  const std::string uid = string_member(request, "uid");
  if (uid.empty()) throw bad_input("it has no request.uid");
  const std::string head =
      fmt::format(R"({{"apiVersion":"{}","kind":"ConversionReview","response":{{"uid":{},)",
                  kConversionApiVersion, Json(uid).dump());
  try {
    const std::string wanted = string_member(request, "desiredAPIVersion");
    if (wanted.empty()) throw bad_input("the review has no request.desiredAPIVersion");
    std::string body = head + R"("result":{"status":"Success"},"convertedObjects":[)";
    each_raw_item(raw_member(request, "objects"), [&](std::string_view text) {
      if (body.back() != '[') body += ',';
      body += converted_text(text, wanted, conversions);
      if (body.size() <= most_bytes) return;
      throw bad_input(
          "the converted objects come to over {} bytes. List them in pages, or give the operator "
          "a larger --memory-budget",
          most_bytes);
    });
    body += "]}}";
    return {std::move(body)};
  } catch (...) {
    const std::string why = truncated(printable(rootward::detail::thrown()), 1000);
    const Json result = {{"status", "Failure"}, {"message", why}};
    return {head + R"("result":)" + result.dump() + "}}", why};
  }
}

}  // namespace rootward::admission::detail
