#include "completion/complete.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <iostream>
#include <map>

#include "commands.hpp"
#include "completion/typed_line.hpp"
#include "kubectl_flags.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/rollout/kinds.hpp"

namespace rootward::cli {
namespace {

constexpr auto kTimeToComplete = std::chrono::seconds(2);

// kubectl's numbers.
enum class Directive { Files = 0, Words = 4, WordsThatGoOn = 6 };

struct Completions {
  std::map<std::string, std::string> words{};  // with their descriptions
  Directive directive = Directive::Words;
};

// Some names, such as a Role's, may hold anything, and kubectl's scripts let the shell expand what
// we print. So a word that any shell could take for more than text is never offered.
bool is_plain_word(std::string_view word) {
  return detail::lowercase(word).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-._/:,") ==
         std::string::npos;
}

class ClusterWords {
 public:
  explicit ClusterWords(const TypedLine& line) {
    Flags flags;
    add_kubectl_flags(flags, connection_);
    flags.add("namespace", ns_, "");
    flags.add("all-namespaces", everywhere_, "");
    const std::vector<FlagDescription> known = flags.describe();
    const char* home = std::getenv("HOME");  // NOLINT(concurrency-mt-unsafe): nothing sets any
    for (auto [name, value] : line.flags) {
      if (std::ranges::count(known, name, &FlagDescription::name) == 0) continue;
      if (value.starts_with("~/") && home != nullptr) value.replace(0, 1, home);  // no shell has
      flags.parse({std::string("--").append(name).append("=").append(value)});
    }
  }

  // Without a cluster, the built-in ones.
  std::vector<std::string> kinds(const std::string& start) const {
    std::vector<std::string> all;
    const auto add = [&](const std::string& singular, const std::string& plural) {
      all.push_back(singular.starts_with(start) ? singular : plural);
    };
    try {
      for (const ApiResource& resource : Client::connect(connection_).resources()) {
        if (!resource.watchable) continue;
        const Kind& kind = resource.kind;
        const std::string group =
            rollout::is_custom_resource(kind) ? "." + std::string(kind.group()) : "";
        add(detail::lowercase(kind.name()) + group, resource.plural + group);
      }
    } catch (const Error&) {
      for (const auto* kinds : {&rollout::workload_kinds(), &rollout::other_built_in_kinds()}) {
        for (const Kind& kind : *kinds) all.push_back(detail::lowercase(kind.name()));
      }
    }
    return all;
  }

  std::vector<std::string> names(std::string_view spelling) const {
    const Client client = Client::connect(connection_);
    std::vector<std::string> all;
    const std::optional<ApiResource> resource = client.find_resource_named(spelling);
    if (!resource) return all;
    const std::string ns =
        ns_.empty() ? client.default_namespace() : ns_.substr(ns_.rfind(',') + 1);
    client.list(resource->kind, [&](const Object& object) { all.push_back(object.name()); },
                {.ns = everywhere_ || !resource->namespaced ? "" : ns, .metadata_only = true});
    return all;
  }

 private:
  ConnectOptions connection_;
  std::string ns_;
  bool everywhere_ = false;
};

Completions each_of(const std::vector<std::string>& words, std::string_view before = {},
                    std::string_view after = {}) {
  Completions all{.directive = after.empty() ? Directive::Words : Directive::WordsThatGoOn};
  for (const std::string& word : words) all.words[std::string(before).append(word).append(after)];
  return all;
}

// From help such as "text, json or junit. More words".
std::vector<std::string> choices_in(std::string_view help) {
  std::vector<std::string> choices;
  for (const std::string_view word : detail::split(help.substr(0, help.find('.')), ' ')) {
    if (word != "or") choices.emplace_back(word.substr(0, word.find(',')));
  }
  return choices;
}

// KIND/NAME, or a list of kinds.
Completions kinds_or_objects(const TypedLine& line, std::string_view after_kind) {
  const std::string& word = line.word;
  const std::size_t item = word.rfind(',') + 1;
  if (const std::size_t slash = word.find('/', item); slash != std::string::npos) {
    return each_of(ClusterWords(line).names(word.substr(item, slash - item)),
                   word.substr(0, slash + 1));
  }
  return each_of(ClusterWords(line).kinds(word.substr(item)), word.substr(0, item), after_kind);
}

Completions values_of(const FlagDescription& flag, const TypedLine& line) {
  const std::string& type = flag.options.value_name;
  if (!flag.takes_value) return each_of({"true", "false"});
  if (type == "FILE" || type == "FOLDER") return {.directive = Directive::Files};
  if (type == "FORMAT" || type == "LEVEL") return each_of(choices_in(flag.help));
  if (type.starts_with("KIND")) return kinds_or_objects(line, type == "KIND:TEST" ? ":" : "");
  if (!flag.name.ends_with("namespace")) return {};
  return each_of(ClusterWords(line).names("namespaces"),
                 line.word.substr(0, line.word.rfind(',') + 1));
}

Completions targets_of(const Command& command, const TypedLine& line) {
  using Takes = Command::Takes;
  const std::vector<std::string>& given = line.targets;
  if (command.takes == Takes::Nothing) return {};
  if (command.takes == Takes::Shell)
    return given.empty() ? each_of({"bash", "zsh", "fish"}) : Completions();
  const bool after_kind = !given.empty() && !detail::contains(given.front(), "/");
  if (command.takes == Takes::OneObject && given.size() >= (after_kind ? 2U : 1U)) return {};
  Completions found =
      after_kind
          ? each_of(ClusterWords(line).names(given.front().substr(0, given.front().find(','))))
          : kinds_or_objects(line, detail::contains(line.word, ",") ? "" : "/");
  for (const std::string& target : given) found.words.erase(target);
  return found;
}

Completions completions_for(const std::vector<std::string>& words) {
  Completions found;
  TypedLine line{.flags = {}, .targets = {}, .word = words.back(), .flag = {}, .attached = {}};
  const auto command = std::ranges::find(commands(), words.front(), &Command::name);
  if (words.size() == 1 || (words.size() == 2 && words.front() == "help")) {
    for (const Command& each : commands()) found.words[std::string(each.name)];
  } else if (command != commands().end()) {
    const auto table =
        command->flags != nullptr ? command->flags() : std::vector<FlagDescription>();
    line = read_typed_line(std::span(words).subspan(1), table);
    if (line.wants_flag) {
      found.words["--help"] = "Show every flag, with examples";
      for (const FlagDescription& flag : table) found.words["--" + flag.name] = flag.help;
    } else {
      found = line.flag ? values_of(*line.flag, line) : targets_of(*command, line);
    }
  }
  Completions offered{.directive = found.directive};
  for (auto& [word, description] : found.words) {
    if (!word.starts_with(line.word) || !is_plain_word(word)) continue;
    std::erase(description, '`');
    offered.words[line.attached + word] = description;
  }
  return offered;
}

}  // namespace

int complete(std::vector<std::string> words) {
  if (words.empty()) words.emplace_back();
  // Neither we nor a credential plugin may prompt, or write over the line that is being typed.
  const bool quiet = std::freopen("/dev/null", "r", stdin) != nullptr &&
                     std::freopen("/dev/null", "w", stderr) != nullptr;
  auto answer = std::async(std::launch::async, [&] {
    try {
      return quiet ? completions_for(words) : Completions();
    } catch (const std::exception&) {
      return Completions();
    }
  });
  const bool in_time = answer.wait_for(kTimeToComplete) == std::future_status::ready;
  const Completions found = in_time ? answer.get() : Completions();
  for (const auto& [word, description] : found.words) {
    std::cout << word << (description.empty() ? "" : "\t") << description << '\n';
  }
  std::cout << ':' << static_cast<int>(found.directive) << '\n' << std::flush;
  if (!in_time) std::_Exit(0);  // a name lookup cannot be interrupted
  return 0;
}

}  // namespace rootward::cli
