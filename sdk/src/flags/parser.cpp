#include "rootward/sdk/flags.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"
#include "values.hpp"

namespace rootward {
namespace {

using detail::in_quotes;

bool parse_bool(const std::string& text) {
  const std::string word = detail::lowercase(text);
  if (word == "true" || word == "t" || word == "1") return true;
  if (word == "false" || word == "f" || word == "0") return false;
  throw bad_input("{} is neither true nor false", in_quotes(text));
}

void default_to(std::string& text, std::string_view fallback) {
  if (text.empty()) text = fallback;
}

}  // namespace

void Flags::add(std::string_view name, bool& value, std::string_view help, FlagOptions options) {
  default_to(options.default_text, value ? "true" : "");
  add_switch(name, [&value](bool on) { value = on; }, help, std::move(options));
}

void Flags::add_switch(std::string_view name, std::function<void(bool)> read, std::string_view help,
                       FlagOptions options) {
  insert({std::string(name), std::string(help), std::move(options), false,
          [read = std::move(read)](const std::string& text) { read(parse_bool(text)); }});
}

void Flags::add(std::string_view name, int& value, std::string_view help, FlagOptions options) {
  default_to(options.value_name, "NUMBER");
  default_to(options.default_text, value != 0 ? std::to_string(value) : "");
  const auto read = [&value](const std::string& text) {
    const auto number = detail::parse_number<int>(text);
    if (!number) throw bad_input("{} is not a whole number", in_quotes(text));
    value = *number;
  };
  add_reader(name, read, help, std::move(options));
}

void Flags::add(std::string_view name, std::string& value, std::string_view help,
                FlagOptions options) {
  default_to(options.default_text, value);
  add_reader(name, [&value](const std::string& text) { value = text; }, help, std::move(options));
}

void Flags::add(std::string_view name, Duration& value, std::string_view help,
                FlagOptions options) {
  default_to(options.value_name, "DURATION");
  default_to(options.default_text, value != Duration(0) ? format_duration(value) : "");
  const auto read = [&value](const std::string& text) { value = detail::checked_duration(text); };
  add_reader(name, read, help, std::move(options));
}

void Flags::add(std::string_view name, std::vector<std::string>& values, std::string_view help,
                FlagOptions options) {
  default_to(options.default_text, detail::join(values, ","));
  const auto read = [&values, used = std::make_shared<bool>()](const std::string& text) {
    if (!std::exchange(*used, true)) values.clear();
    values.push_back(text);
  };
  add_reader(name, read, help, std::move(options));
}

void Flags::add_reader(std::string_view name, std::function<void(const std::string&)> read,
                       std::string_view help, FlagOptions options) {
  default_to(options.value_name, "VALUE");
  insert({std::string(name), std::string(help), std::move(options), true, std::move(read)});
}

void Flags::insert(Flag flag) {
  std::erase_if(flags_,
                [&](const Flag& other) { return other.replaceable && other.name == flag.name; });
  for (Flag& other : flags_) {
    if (other.replaceable && other.options.letter == flag.options.letter) other.options.letter = 0;
    if (other.name == flag.name ||
        (flag.options.letter != 0 && other.options.letter == flag.options.letter)) {
      throw bad_input("the flag --{} clashes with --{}. Give it another name or letter", flag.name,
                      other.name);
    }
  }
  flags_.push_back(std::move(flag));
}

const Flags::Flag& Flags::named(std::string_view name) const {
  const Flag* closest = nullptr;
  std::size_t least = std::min<std::size_t>(3, name.size());
  for (const Flag& flag : flags_) {
    if (flag.name == name) return flag;
    const bool shortened = name.size() > 3 && flag.name.starts_with(name);
    if (const std::size_t distance = shortened ? 2 : detail::edit_distance(name, flag.name);
        distance < least) {
      least = distance;
      closest = &flag;
    }
  }
  throw bad_input("unknown flag {}{}", in_quotes(fmt::format("--{}", name)),
                  closest != nullptr ? ". Did you mean --" + closest->name + "?" : ". See --help");
}

const Flags::Flag& Flags::with_letter(char letter) const {
  for (const Flag& flag : flags_) {
    if (flag.options.letter == letter) return flag;
  }
  throw bad_input("unknown flag {}. See --help", in_quotes(fmt::format("-{}", letter)));
}

std::optional<std::vector<std::string>> Flags::parse(
    const std::vector<std::string>& arguments) const {
  return read_all(arguments, [](const Flag&, const std::string&) {});
}

std::optional<std::vector<std::string>> Flags::read_all(
    const std::vector<std::string>& arguments,
    const std::function<void(const Flag&, const std::string&)>& seen) const {
  std::vector<std::string> others;
  for (auto next = arguments.begin(); next != arguments.end();) {
    const std::string_view argument = *next++;
    // `attached` is what follows the flag in the same argument, if it is a value.
    const auto read = [&](const Flag& flag, std::optional<std::string_view> attached) {
      if (!attached && flag.takes_value && next == arguments.end()) {
        throw bad_input("--{} needs a value: {}", flag.name, flag.options.value_name);
      }
      const std::string value = attached           ? std::string(*attached)
                                : flag.takes_value ? *next++
                                                   : "true";
      try {
        flag.read(value);
      } catch (const Error& error) {
        throw bad_input("--{}: {}", flag.name, error.what());
      }
      seen(flag, value);
    };

    if (argument == "-h" || argument == "--help") return {};
    if (argument == "--") {
      others.insert(others.end(), next, arguments.end());
      break;
    }
    if (argument.starts_with("--")) {
      const std::size_t equals = argument.find('=');
      const bool bare = equals == std::string_view::npos;
      read(named(argument.substr(0, equals).substr(2)),
           bare ? std::nullopt : std::optional(argument.substr(equals + 1)));
    } else if (argument.starts_with('-') && argument.size() > 1) {
      for (std::string_view rest = argument.substr(1); !rest.empty();) {
        const Flag& flag = with_letter(rest.front());
        rest.remove_prefix(1);
        if (rest.starts_with('=') || (flag.takes_value && !rest.empty())) {
          read(flag, rest.substr(rest.starts_with('=') ? 1 : 0));
          break;
        }
        read(flag, std::nullopt);
      }
    } else {
      others.emplace_back(argument);
    }
  }
  return others;
}

std::vector<FlagDescription> Flags::describe() const {
  std::vector<FlagDescription> all;
  all.reserve(flags_.size());
  for (const Flag& flag : flags_)
    all.push_back({flag.name, flag.help, flag.options, flag.takes_value});
  return all;
}

std::string Flags::help() const {
  constexpr std::size_t kIndent = 36;
  constexpr std::size_t kWidth = 100;
  std::string out;
  for (const Flag& flag : flags_) {
    const FlagOptions& options = flag.options;
    std::string line = fmt::format(
        "{}{}{}", options.letter != 0 ? fmt::format("  -{}, --", options.letter) : "      --",
        flag.name, flag.takes_value ? " " + options.value_name : "");
    if (line.size() + 2 > kIndent) out += std::exchange(line, "") + "\n";
    line.resize(kIndent - 1, ' ');
    const std::string text = options.default_text.empty()
                                 ? flag.help
                                 : fmt::format("{} (default: {})", flag.help, options.default_text);
    for (const std::string_view word : detail::split(text, ' ')) {
      if (line.size() + 1 + word.size() > kWidth) {
        out += std::exchange(line, std::string(kIndent - 1, ' ')) + "\n";
      }
      line += fmt::format(" {}", word);
    }
    out += line + "\n";
  }
  return out;
}

void add_connection_flags(Flags& flags, ConnectOptions& options) {
  flags.add("kubeconfig", options.kubeconfig, "The kubeconfig to use",
            {.value_name = "FILE",
             .default_text = options.prefer_kubeconfig
                                 ? "KUBECONFIG, else ~/.kube/config, else the Pod's account"
                                 : "KUBECONFIG, else the Pod's account, else ~/.kube/config"});
  flags.add("context", options.context, "The kubeconfig's context to use", {.value_name = "NAME"});
  flags.add("request-timeout", options.timeout,
            "How long to wait for each answer of the API server");
}

}  // namespace rootward
