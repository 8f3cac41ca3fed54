// Telling where JSON and YAML documents start and end.
#include "rootward/kube/documents.hpp"

#include <exception>

#include "parsers.hpp"
#include "rootward/base/strings.hpp"

namespace rootward {
namespace {

// Flow-style YAML starts with brackets too, but not with a quoted key. Deciding at the start keeps
// broken JSON from being read as some other YAML.
bool looks_like_json(const LongText& text) {
  const std::size_t start = text.find_first_not_of(detail::kSpace);
  if (const std::string opening = text.substr(start, 1); opening != "{" && opening != "[")
    return false;
  const std::string first = text.substr(text.find_first_not_of(" \t\n{[", start), 1);
  return first.empty() || detail::contains("\"]}-0123456789", first);
}

// Where YAML that starts at `start` ends: at the next of kubectl's JSON outputs, if one was
// appended. Only they have a brace on a line of its own, at the margin, above that key.
std::size_t end_of_yaml(const LongText& text, std::size_t start) {
  const std::size_t json = text.find("\n{\n    \"apiVersion\":", start);
  return json == LongText::npos ? text.size() : json + 1;
}

bool starts_yaml(const LongText& text, std::size_t at) {
  const std::string rest = text.substr(at, 11);
  return rest.starts_with('#') || rest.starts_with("---") || rest.starts_with("...") ||
         rest.starts_with("apiVersion:") || rest.starts_with("kind:");
}

// With `2>&1`, the server's warnings stand before kubectl's output.
std::size_t past_warnings(const LongText& text, std::size_t start) {
  std::size_t at = start;
  while (text.substr(at, 9) == "Warning: ") {
    at = std::min(text.find("\n", at), text.size() - 1) + 1;
  }
  const std::string rest = text.substr(at, 11);
  return rest.starts_with("{\n") || rest == "apiVersion:" ? at : start;
}

// Returns where it ends. On an error it reads the text again behind blanks, so that the message
// counts lines from the very start.
std::size_t each_yaml_part(const LongText& text, std::size_t start, RepeatedKeys repeated,
                           const detail::VisitPart& visit) {
  const std::size_t end = end_of_yaml(text, start);
  try {
    detail::yaml_to_json(text.between({}, start, end, {}), repeated, [&](const LongText& json) {
      detail::each_json_part(json, 0, RepeatedKeys::KeepLast, visit);
    });
  } catch (const Error&) {
    if (start == 0) throw;
    detail::yaml_to_json(text.between(text.blanks(0, start), start, end, {}), repeated,
                         [](const LongText&) {});
    throw;
  }
  return end;
}

enum class Source { File, KubectlOutput };

void each_part(const LongText& bytes, Source source, RepeatedKeys repeated,
               const std::function<void(DocumentPart&)>& visit) {
  const std::optional<LongText> copy = detail::clean_copy(bytes);
  const LongText& text = copy ? *copy : bytes;
  std::size_t documents = 0;
  std::exception_ptr failure;
  const detail::VisitPart count_and_visit = [&](Json json, std::size_t first_item) {
    if (first_item == 0) ++documents;
    if (failure) return;
    try {
      DocumentPart part{std::move(json), documents, first_item};
      visit(part);
    } catch (const Error&) {
      failure = std::current_exception();
    }
  };
  for (std::size_t at = 0; at < text.size(); at = text.find_first_not_of(detail::kSpace, at)) {
    if (source == Source::KubectlOutput) at = past_warnings(text, at);
    const bool json = at == 0 ? looks_like_json(text) : !starts_yaml(text, at);
    at = json ? detail::each_json_part(text, text.find_first_not_of(detail::kSpace, at), repeated,
                                       count_and_visit)
              : each_yaml_part(text, at, repeated, count_and_visit);
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace

bool is_list(const Json& document) {
  return document.is_array() || (document["kind"].string_or("").ends_with("List") &&
                                 document["metadata"]["name"].is_null());
}

void each_document_part(const LongText& bytes, RepeatedKeys repeated,
                        const std::function<void(DocumentPart&)>& visit) {
  each_part(bytes, Source::KubectlOutput, repeated, visit);
}

std::vector<Json> parse_documents(std::string_view text, RepeatedKeys repeated) {
  std::vector<Json> documents;
  each_part(LongText(text, LongText::kOneBlock), Source::File, repeated,
            [&](DocumentPart& whole) { documents.push_back(std::move(whole.json)); });
  return documents;
}

}  // namespace rootward
