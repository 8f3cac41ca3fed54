#include "project.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/version.hpp"
#include "template_files.hpp"

namespace rootward::cli {
namespace {

// The server adds "List" to a kind, and its CRD's name is PLURAL.GROUP.
constexpr std::size_t kLongestKind = 59;
constexpr std::size_t kLongestGroup = 190;

bool is_domain_label(std::string_view text) {
  return !text.empty() && text.size() <= 63 && text.front() != '-' && text.back() != '-' &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos;
}

bool is_label_from_letter(std::string_view text) {
  return is_domain_label(text) && text.front() >= 'a';
}

void check_project_names(const ProjectNames& names) {
  using rootward::detail::in_quotes;
  if (!is_label_from_letter(names.name)) {
    throw bad_input(
        "the name {} must start with a letter, and have at most 63 lower-case letters, digits and "
        "dashes, as in websites",
        in_quotes(names.name));
  }
  // Other targets have these names, and every namespace has the account "default".
  constexpr std::array kTaken{
      "all",        "apply-crds", "clean",   "codegen",    "default",  "depend",           "help",
      "image-tree", "install",    "package", "preinstall", "rootward", "rootward-cluster", "test",
      "yaml-cpp"};
  if (std::ranges::find(kTaken, names.name) != kTaken.end()) {
    throw bad_input("the build or Kubernetes uses the name {} already. Try {}-operator",
                    in_quotes(names.name), names.name);
  }
  const auto labels = rootward::detail::split(names.group, '.');
  if (labels.size() < 2 || names.group.size() > kLongestGroup ||
      !std::ranges::all_of(labels, is_domain_label)) {
    throw bad_input("--group: {} must be a lower-case domain with a dot in it, as in example.com",
                    in_quotes(names.group));
  }
  for (const char* reserved : {".k8s.io", ".kubernetes.io"}) {
    if (!("." + names.group).ends_with(reserved)) continue;
    throw bad_input("--group: {} belongs to Kubernetes. Use a domain of your own", names.group);
  }
  if (names.kind.size() > kLongestKind ||
      !is_label_from_letter(rootward::detail::lowercase(names.kind))) {
    throw bad_input(
        "--kind: {} must start with a letter, and have at most {} letters, digits and dashes, as "
        "in "
        "Website",
        in_quotes(names.kind), kLongestKind);
  }
}

// It starts with a capital, unlike any keyword, and is never spelt as a macro is.
std::string type_name(const std::string& kind) {
  const auto has_lower_case = [](std::string_view text) {
    return std::ranges::any_of(text, [](char letter) { return letter >= 'a'; });
  };
  std::string name;
  for (const std::string_view word : rootward::detail::split(kind, '-')) {
    if (word.empty()) continue;
    name += static_cast<char>(std::toupper(word.front()));
    name += word.substr(1);
  }
  const bool like_a_macro =
      !has_lower_case(name) || name.starts_with("PRI") || name.starts_with("SCN");
  return like_a_macro ? name + "Resource" : name;
}

}  // namespace

std::map<std::string, std::string> project_files(const ProjectNames& names) {
  check_project_names(names);
  const std::map<std::string, std::string> blanks{
      {"@NAME@", names.name},
      {"@GROUP@", names.group},
      {"@KIND@", names.kind},
      {"@LOWER_KIND@", rootward::detail::lowercase(names.kind)},
      {"@TYPE@", type_name(names.kind)},
      {"@VERSION@", std::string(version())}};
  std::map<std::string, std::string> files;
  for (const TemplateFile& file : kTemplateFiles) {
    std::string& text = files[std::string(file.path)] = file.text;
    for (const auto& [blank, value] : blanks) {
      for (auto at = text.find(blank); at != std::string::npos; at = text.find(blank, at)) {
        text.replace(at, blank.size(), value);
      }
    }
  }
  return files;
}

}  // namespace rootward::cli
