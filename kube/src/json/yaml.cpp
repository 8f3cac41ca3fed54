// YAML to JSON text.
#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <istream>
#include <map>
#include <optional>
#include <unordered_map>
#include <utility>

#include "parsers.hpp"
#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/text.hpp"

namespace rootward::detail {
namespace {

constexpr std::size_t kMaxDepth = 100;
// Beyond this, aliases may copy as much as the text itself holds.
constexpr std::size_t kAliasAllowance = std::size_t{4} << 20;

[[noreturn]] void reject_yaml(const YAML::Mark& mark, std::string_view cause) {
  throw bad_input("invalid YAML at line {}, column {}: {}", mark.line + 1, mark.column + 1, cause);
}

bool one_of(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), text) != words.end();
}

std::optional<Json> number_in(std::string text) {
  if (text.empty() || !contains("+-.0123456789", text.substr(0, 1))) return {};
  std::erase(text, '_');
  const bool negative = text.front() == '-';
  const std::string digits = text.substr(negative || text.front() == '+' ? 1 : 0);
  if (digits.empty() || !contains(".0123456789", digits.substr(0, 1))) return {};

  const std::string prefix = lowercase(digits.substr(0, 2));
  const bool prefixed = one_of(prefix, {"0x", "0o", "0b"});
  const int base = prefix == "0x" ? 16 : prefix == "0b" ? 2 : digits.front() == '0' ? 8 : 10;
  const std::string plain = (negative ? "-" : "") + digits.substr(prefixed ? 2 : 0);
  if (const auto whole = parse_number<std::int64_t>(plain, base)) return Json(*whole);
  if (const auto number = parse_number<double>(plain); number && !prefixed) return Json(*number);
  return {};
}

// kubectl follows YAML 1.1, in which yes and off are Booleans and 0644 is octal.
Json typed_scalar(const std::string& text) {
  if (one_of(text, {"y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE"})) {
    return true;
  }
  if (one_of(text, {"n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE"})) {
    return false;
  }
  if (one_of(text, {"", "~", "null", "Null", "NULL"})) return nullptr;
  return number_in(text).value_or(text);
}

[[noreturn]] void reject_depth(const YAML::Mark& mark) {
  reject_yaml(mark, fmt::format("it is nested over {} levels deep", kMaxDepth));
}

// yaml-cpp holds all that stands in brackets, at some 250 bytes a token, before it reports any of
// it. So nesting must also be bounded as the text goes in.
class DepthLimitedInput : public std::streambuf {
 public:
  explicit DepthLimitedInput(LongText text) : text_(std::move(text)) {}

  void reported(const YAML::Mark& mark) {
    mark_ = mark;
    unclosed_ = 0;
  }

 private:
  // Far above kMaxDepth, since a bracket inside a string counts too.
  static constexpr int kMostUnclosed = 100'000;

  int_type underflow() override {
    buffer_ = text_.substr(given_, 4096);
    given_ += buffer_.size();
    if (buffer_.empty()) return traits_type::eof();
    for (const char byte : buffer_) {
      if (byte == '[' || byte == '{') ++unclosed_;
      if ((byte == ']' || byte == '}') && unclosed_ > 0) --unclosed_;
    }
    if (unclosed_ > kMostUnclosed) reject_depth(mark_);
    setg(buffer_.data(), buffer_.data(), buffer_.data() + buffer_.size());
    return traits_type::to_int_type(buffer_.front());
  }

  LongText text_;
  std::string buffer_;
  std::size_t given_ = 0;
  int unclosed_ = 0;
  YAML::Mark mark_;
};

bool is_whole_object(const Json& json) {
  return json["apiVersion"].is_string() && json["kind"].is_string() &&
         (json.contains("items") || json["metadata"].contains("name"));
}

// Turns events into JSON text, which is far smaller than a tree and whose parser lets a map's own
// key win over a merged one. yaml-cpp's own nodes would expand aliases without a bound.
class JsonWriter : public YAML::EventHandler {
 public:
  JsonWriter(DepthLimitedInput& input, const LongText& text, RepeatedKeys repeated,
             const std::function<void(const LongText&)>& visit)
      : input_(input),
        repeated_(repeated),
        visit_(visit),
        block_size_(text.block_size()),
        alias_budget_(text.size() + kAliasAllowance),
        packer_(block_size_) {}

  void OnDocumentStart(const YAML::Mark& mark) override {
    // At a stray comma, yaml-cpp reads nothing and reports empty documents for ever.
    if (mark.pos == document_start_) reject_yaml(mark, "a value cannot start with this character");
    document_start_ = mark.pos;
    anchors_.clear();
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add({.json = "null", .as_key = "null"}, mark, anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    const std::string_view type = std::string_view(tag).substr(tag.rfind(':') + 1);
    const bool plain = one_of(type, {"?", "int", "float", "bool", "null", "merge"});
    const Json value = plain              ? typed_scalar(text)
                       : type == "binary" ? Json(decoded(mark, text))
                                          : Json(text);
    add({.json = value.dump(), .as_key = text, .merges = plain && text == "<<"}, mark, anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) reject_yaml(mark, "an alias is inside the value that it names");
    if (open_.size() + found->second.height > kMaxDepth) reject_depth(mark);
    spend_alias_budget(mark, found->second);
    add(found->second, mark, YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value) override {
    open(mark, anchor, false);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value) override {
    open(mark, anchor, true);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Node {
    std::string json{};
    std::optional<std::string> as_key{};  // a scalar's text
    bool merges = false;                  // it is the key <<
    std::size_t height = 0;
  };
  struct Container {
    YAML::Mark mark{};
    YAML::anchor_t anchor = YAML::NullAnchor;
    bool map = false;
    std::string body{};    // each entry ends in a comma
    std::string merged{};  // likewise; it goes first, so that the map's own keys win
    std::optional<Node> key{};
    YAML::Mark key_mark{};
    std::string first_key{};
    // Where in `body` each key's value starts, and its length.
    std::unordered_map<std::string, std::pair<std::size_t, std::size_t>> values{};
    bool appended = false;  // it follows another document, with no marker between them
    // A long list's first items are kept packed. They belong at `early_items_at` in `body`.
    std::optional<LongText> early_items{};
    std::size_t early_items_at = 0;
    std::size_t height = 0;
  };

  static std::string decoded(const YAML::Mark& mark, const std::string& text) try {
    return base64_decode(text);
  } catch (const Error&) {
    reject_yaml(mark, "a !!binary value is not base64");
  }

  // The members of a map, or of a list of maps, of which the first wins.
  static std::string members_to_merge(const Node& node, const YAML::Mark& mark) {
    const Json value = Json::parse(node.json);
    std::vector<Json> maps = value.is_array() ? value.items() : std::vector<Json>(1, value);
    std::reverse(maps.begin(), maps.end());
    std::string members;
    for (const Json& map : maps) {
      if (!map.is_object()) reject_yaml(mark, "the merge key << takes a map or a list of maps");
      const std::string text = map.dump();
      if (!map.empty()) members.append(text, 1, text.size() - 2).append(",");
    }
    return members;
  }

  void spend_alias_budget(const YAML::Mark& mark, const Node& node) {
    if (node.json.size() > alias_budget_) {
      reject_yaml(mark, fmt::format("its aliases expand to over {} MiB", kAliasAllowance >> 20U));
    }
    alias_budget_ -= node.json.size();
  }

  void open(const YAML::Mark& mark, YAML::anchor_t anchor, bool map) {
    if (open_.size() == kMaxDepth) reject_depth(mark);
    open_.push_back({.mark = mark, .anchor = anchor, .map = map});
  }

  static std::string text_of(const Container& container) {
    std::string json =
        fmt::format("{}{}{}", container.map ? '{' : '[', container.merged, container.body);
    if (json.back() == ',') json.pop_back();
    json += container.map ? '}' : ']';
    return json;
  }

  void close() {
    const Container done = std::move(open_.back());
    open_.pop_back();
    if (done.appended) return add_appended(done, done.mark);
    if (done.early_items) {
      input_.reported(done.mark);
      return add_document(done);
    }
    add({.json = text_of(done), .height = done.height + 1}, done.mark, done.anchor);
  }

  void add_document(const Container& map) {
    const std::string json = text_of(map);
    if (!map.early_items) return visit_(LongText(json, block_size_));
    const std::size_t at = 1 + map.merged.size() + map.early_items_at;
    visit_(
        map.early_items->between(json.substr(0, at), 0, map.early_items->size(), json.substr(at)));
  }

  // Before an item is added. What an alias may copy must stay whole.
  void pack_early_items(Container& list) {
    const Container& map = open_.front();
    if (list.body.size() < block_size_ || open_.size() != 2 || !map.key ||
        map.key->as_key != "items" || map.early_items || map.values.contains("items") ||
        map.anchor != YAML::NullAnchor || list.anchor != YAML::NullAnchor) {
      return;
    }
    packer_.append(std::exchange(list.body, {}));
  }

  // `boundary` is where the top-level keys start again.
  void add_appended(const Container& part, const YAML::Mark& boundary) {
    if (!is_whole_object(Json::parse(text_of(part)))) {
      reject_yaml(boundary,
                  fmt::format("the key {} is repeated, as if two outputs were appended, but one "
                              "of them is not a whole object. It may be cut off: save them again",
                              in_quotes(truncated(part.first_key, 64))));
    }
    add_document(part);
  }

  void add_key(Container& map, const Node& key, const std::string& name, const YAML::Mark& mark) {
    const bool starts_again = open_.size() == 1 && !map.values.empty() && name == map.first_key &&
                              (map.values.contains("apiVersion") || map.values.contains("kind"));
    if (starts_again) {
      add_appended(map, mark);
      map = {.mark = mark, .map = true, .appended = true};
    }
    if (map.values.empty()) map.first_key = name;
    map.key = key;
    map.key_mark = mark;
  }

  static std::string value_in(const Container& map, std::size_t start, std::size_t length) {
    std::string value = map.body.substr(start, length);
    if (map.early_items && map.early_items_at == start + 1)
      value.insert(1, map.early_items->substr(0, LongText::npos));
    return value;
  }

  void add_member(Container& map, const std::string& key, const std::string& value) {
    map.body.append(Json(key).dump()).append(":");
    if (open_.size() == 1 && packer_.size() != 0) {
      map.early_items = std::exchange(packer_, TextPacker(block_size_)).finish();
      map.early_items_at = map.body.size() + 1;
    }
    if (repeated_ == RepeatedKeys::Refuse) {
      const auto [earlier, first] = map.values.try_emplace(key, map.body.size(), value.size());
      if (!first && value_in(map, earlier->second.first, earlier->second.second) != value) {
        reject_yaml(
            map.key_mark,
            fmt::format("{}{}", repeated_key_cause(key),
                        open_.size() == 1 ? ", or put a line of --- between documents" : ""));
      }
    }
    map.body.append(value).append(",");
  }

  void add(Node node, const YAML::Mark& mark, YAML::anchor_t anchor) {
    input_.reported(mark);
    if (anchor != YAML::NullAnchor) {
      spend_alias_budget(mark, node);
      anchors_[anchor] = node;
    }
    if (open_.empty()) {
      if (node.json != "null") visit_(LongText(node.json, block_size_));
      return;
    }
    Container& parent = open_.back();
    parent.height = std::max(parent.height, node.height);
    if (!parent.map) {
      pack_early_items(parent);
      parent.body.append(node.json).append(",");
    } else if (!parent.key) {
      if (!node.as_key) {
        reject_yaml(mark, "a key must be a string; if this is a template, render it first");
      }
      add_key(parent, node, *node.as_key, mark);
    } else {
      if (parent.key->merges) {
        parent.merged += members_to_merge(node, mark);
      } else {
        add_member(parent, *parent.key->as_key, node.json);
      }
      parent.key.reset();
    }
  }

  DepthLimitedInput& input_;
  RepeatedKeys repeated_;
  const std::function<void(const LongText&)>& visit_;
  std::size_t block_size_;
  std::vector<Container> open_;
  std::map<YAML::anchor_t, Node> anchors_;
  std::size_t alias_budget_;
  TextPacker packer_;  // for the list that is open
  int document_start_ = -1;
};

// What was pasted in or mistyped on the line of a fault, or on the one before, which yaml-cpp's own
// words would not reveal.
std::string_view paste_mistake_near(std::string_view text, int fault_line) {
  for (int number = 0; number <= fault_line && !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (number + 1 < fault_line) continue;
    if (line.starts_with("```")) return "remove the Markdown fence";
    if (line.starts_with('\t')) return "YAML is indented with spaces, not tabs";
    if (contains(line, "\xc2\xa0")) return "replace the non-breaking space on or above this line";
  }
  return {};
}

// YAML reads such a line as the start of a long string, and fails only at a later key.
bool opens_with_prose(std::string_view text) {
  text = trimmed(text);
  const std::string_view line = trimmed(text.substr(0, text.find('\n')));
  return !contains("#-{[\"'%?&!", line.substr(0, 1)) && !contains(line, ": ") &&
         !contains(line, ":\t") && !line.ends_with(':');
}

std::string cause_of(const YAML::Exception& failure, std::string_view text) {
  if (const auto mistake = paste_mistake_near(text, failure.mark.line); !mistake.empty())
    return std::string(mistake);
  if (failure.msg == YAML::ErrorMsg::MAP_VALUE && opens_with_prose(text)) {
    return "the first line is not YAML. If it is a title, a shell prompt or a // comment, remove "
           "it";
  }
  if (failure.msg == YAML::ErrorMsg::EOF_IN_SCALAR ||
      failure.msg == YAML::ErrorMsg::DOC_IN_SCALAR) {
    return "a quote is never closed; the text may be cut off";
  }
  // What follows a colon is quoted from the text, which may be a secret.
  return failure.msg.substr(0, failure.msg.find(':'));
}

}  // namespace

void yaml_to_json(const LongText& text, RepeatedKeys repeated,
                  const std::function<void(const LongText&)>& visit) {
  // yaml-cpp closes an open quote by itself at a final line end, but not at a document marker.
  const bool ends_line = text.substr(text.size() - 1, 1) == "\n";
  DepthLimitedInput limited(text.between({}, 0, text.size(), ends_line ? "...\n" : ""));
  std::istream input(&limited);
  JsonWriter writer(limited, text, repeated, visit);
  try {
    YAML::Parser parser(input);
    while (parser.HandleNextDocument(writer)) {
    }
  } catch (const YAML::Exception& failure) {
    reject_yaml(failure.mark, cause_of(failure, text.substr(0, LongText::npos)));
  }
}

}  // namespace rootward::detail
