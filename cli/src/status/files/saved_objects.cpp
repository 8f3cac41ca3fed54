#include "status/files/saved_objects.hpp"

#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "rootward/base/bad_input.hpp"
#include "rootward/kube/text.hpp"
#include "status/files/stray_text.hpp"

namespace rootward::cli {
namespace {

constexpr std::size_t kMaxFileBytes = std::size_t{256} << 20;

void check_size(std::size_t bytes) {
  if (bytes > kMaxFileBytes) {
    throw bad_input("it is over {} MiB; save each namespace to a file of its own",
                    kMaxFileBytes >> 20U);
  }
}

std::string read_all(const std::string& path) {
  const auto close = [](std::FILE* file) { return file == stdin ? 0 : std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(
      path == "-" ? stdin : std::fopen(path.c_str(), "rb"), close);
  if (!file) throw bad_input("{}", std::generic_category().message(errno));
  struct stat about{};
  if (fstat(fileno(file.get()), &about) == 0) check_size(about.st_size);

  std::string text;
  std::string block(std::size_t{64} << 10, '\0');
  while (std::feof(file.get()) == 0) {
    const std::size_t size = std::fread(block.data(), 1, block.size(), file.get());
    if (std::ferror(file.get()) != 0) throw bad_input("{}", std::generic_category().message(errno));
    check_size(text.size() + size);
    text.append(block, 0, size);
  }
  return text;
}

// A file can make a name as long as it likes. The place comes first, and the cause last.
std::string shortened(std::string_view message) {
  constexpr std::size_t kEachEnd = 300;
  if (message.size() <= 2 * kEachEnd) return std::string(message);
  std::size_t end = message.size() - kEachEnd;
  while (end > 0 && (static_cast<unsigned char>(message[end]) & 0xc0U) == 0x80)
    --end;  // a whole character
  return truncated(message, kEachEnd) + std::string(message.substr(end));
}

void visit_documents(const std::string& text, RepeatedKeys repeated,
                     const std::function<void(const Json&)>& visit) {
  const std::vector<Json> documents = parse_documents(text, repeated);
  for (std::size_t i = 0; i < documents.size(); ++i) {
    try {
      visit(documents[i]);
    } catch (const Error& error) {
      throw bad_input("document {}: {}", i + 1, error.what());
    }
  }
}

std::string name_of_file(const std::string& path) {
  return path == "-" ? "standard input" : shortened(path);
}

// An API server gives each object these, and a list has no name.
bool is_manifest(const Json& document) {
  const Json& metadata = document["metadata"];
  return metadata.contains("name") && metadata["uid"].is_null() &&
         metadata["creationTimestamp"].is_null() && metadata["resourceVersion"].is_null() &&
         document["status"].empty() && document["kind"] != "Event";
}

}  // namespace

void each_document(const std::string& path, RepeatedKeys repeated,
                   const std::function<void(const Json&)>& visit) {
  const std::string name = name_of_file(path);
  std::string text;
  try {
    text = read_all(path);
    if (const auto cause = text_for_people_in(text)) throw bad_input("{}", *cause);
    visit_documents(text, repeated, visit);
  } catch (const Error& error) {
    throw bad_input("cannot read {}: {}", name,
                    shell_prompt_in(text).value_or(shortened(error.what())));
  } catch (const std::bad_alloc&) {
    throw bad_input(
        "cannot read {}: it does not fit in memory; save each namespace to a file of its own",
        name);
  }
}

bool add_saved_objects(const std::string& path, rollout::Snapshot& snapshot) {
  bool any = false;
  bool manifests = false;
  each_document(path, RepeatedKeys::Refuse, [&](const Json& document) {
    snapshot.add(document);
    any = true;
    manifests = manifests || is_manifest(document);
  });
  if (!any) {
    throw bad_input("cannot read {}: it is empty; save objects with `kubectl get ... -o yaml`",
                    name_of_file(path));
  }
  return manifests;
}

}  // namespace rootward::cli
