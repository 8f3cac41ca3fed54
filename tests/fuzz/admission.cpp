#include <algorithm>

#include "admission/src/conversion/conversion_review.hpp"
#include "admission/src/server/json_patch.hpp"
#include "admission/src/webhook_impl.hpp"
#include "tests/fuzz/targets.hpp"

namespace rootward::fuzz {

void admission(std::string_view input) {
  namespace inner = admission::detail;
  accepts([&] { inner::uid_in(input); });
  accepts([&] {
    const auto request = admission::Request::parse(std::string(input));
    request.user().groups();
    const Json patch = inner::json_patch(request.old_object(), request.object());
    require(patch.empty() == (request.old_object() == request.object()), "a patch is a difference");
    const auto decision = admission::Decision::allow().with_warning(request.key().text());
    Json answer;
    accepts([&] { answer = Json::parse(inner::response_text(request.uid(), decision, patch)); });
    require(answer["response"]["uid"] == request.uid(), "an answer echoes its review's uid");
  });
  const auto relabel = [](Object object, const std::string& api_version) {
    object.set("apiVersion", api_version);
    return object;
  };
  accepts([&] {
    const inner::ConversionAnswer converted = inner::answer_conversion(
        input, {{.kind = {"example.com/v1", "Pool"}, .convert = relabel}}, 1 << 16);
    Json answer;
    accepts([&] { answer = Json::parse(converted.body); });
    // An object may be nested as deeply as the parser allows, and the answer is deeper still.
    if (converted.failure.empty() &&
        std::ranges::count(input, '[') + std::ranges::count(input, '{') > 50)
      return;
    require(answer["response"]["result"]["status"] ==
                (converted.failure.empty() ? "Success" : "Failure"),
            "a conversion's answer says how it went");
    require(printable(converted.failure) == converted.failure, "a failure is printable");
  });
}

}  // namespace rootward::fuzz
