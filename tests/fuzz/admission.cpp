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
}

}  // namespace rootward::fuzz
