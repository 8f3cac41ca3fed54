#include "saved_objects.hpp"

#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "rootward/kube/documents.hpp"

namespace rootward::cli {
namespace {

constexpr std::size_t kMaxFileBytes = std::size_t{256} << 20;

[[noreturn]] void refuse_file(const std::string& cause) {
  throw Error(ErrorCode::BadInput, cause);
}

void check_size(std::size_t bytes) {
  if (bytes > kMaxFileBytes) {
    refuse_file("it is over " + std::to_string(kMaxFileBytes >> 20U) +
                " MiB; save each namespace to a file of its own");
  }
}

std::string read_all(const std::string& path) {
  const auto close = [](std::FILE* file) { return file == stdin ? 0 : std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(
      path == "-" ? stdin : std::fopen(path.c_str(), "rb"), close);
  if (!file) refuse_file(std::generic_category().message(errno));
  struct stat about{};
  if (fstat(fileno(file.get()), &about) == 0) check_size(about.st_size);

  std::string text;
  std::string block(std::size_t{64} << 10, '\0');
  while (std::feof(file.get()) == 0) {
    const std::size_t size = std::fread(block.data(), 1, block.size(), file.get());
    if (std::ferror(file.get()) != 0) refuse_file(std::generic_category().message(errno));
    check_size(text.size() + size);
    text.append(block, 0, size);
  }
  return text;
}

// Text that is meant for people may or may not be valid YAML, so its first word tells.
void refuse_text_for_people(std::string_view text) {
  std::string start(text.substr(0, 64));
  std::erase_if(start, [](char c) { return static_cast<signed char>(c) <= 0; });  // marks, UTF-16
  start.erase(0, start.find_first_not_of(" \t\r\n"));
  const std::string word = start.substr(0, start.find_first_of(" \t\r\n"));
  if (word == "NAME" || word == "NAMESPACE" || word == "Name:") {
    refuse_file(std::string("line 1: this is kubectl's ") +
                (word == "Name:" ? "describe" : "table") +
                " output; save objects with `kubectl get ... -o yaml` or `-o json`");
  }
  if (word.starts_with("```")) refuse_file("line 1: remove the Markdown fence around the objects");
  if (word.starts_with("//")) refuse_file("line 1: JSON and YAML have no // comments");
}

void add_documents(const std::string& text, rollout::Snapshot& snapshot) {
  refuse_text_for_people(text);
  const std::vector<Json> documents = parse_documents(text);
  if (documents.empty()) refuse_file("it is empty; save objects with `kubectl get ... -o yaml`");
  for (std::size_t i = 0; i < documents.size(); ++i) {
    try {
      snapshot.add(documents[i]);
    } catch (const Error& error) {
      refuse_file("document " + std::to_string(i + 1) + ": " + error.what());
    }
  }
}

}  // namespace

void add_saved_objects(const std::string& path, rollout::Snapshot& snapshot) {
  const std::string failure = "cannot read " + (path == "-" ? "standard input" : path) + ": ";
  try {
    add_documents(read_all(path), snapshot);
  } catch (const Error& error) {
    refuse_file(failure + error.what());
  } catch (const std::bad_alloc&) {
    refuse_file(failure + "it does not fit in memory; save each namespace to a file of its own");
  }
}

}  // namespace rootward::cli
