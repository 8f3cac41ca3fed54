#include "status/files/saved_objects.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "rootward/base/bad_input.hpp"
#include "rootward/kube/document_parts.hpp"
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

[[noreturn]] void throw_errno() {
  throw bad_input("{}", std::generic_category().message(errno));
}

std::string read_block(std::FILE* file, std::size_t at, std::size_t count) {
  std::string block(count, '\0');
  const ssize_t got = pread(fileno(file), block.data(), count, static_cast<off_t>(at));
  if (got < 0) throw_errno();
  if (static_cast<std::size_t>(got) != count) throw bad_input("it shrank while it was being read");
  return block;
}

// A long file is read where it lies. A pipe gives its bytes only once, so they are kept, and in
// memory since they may hold Secrets.
LongText open_text(const std::string& path) {
  const auto close = [](std::FILE* file) {
    return file == nullptr || file == stdin ? 0 : std::fclose(file);
  };
  const std::shared_ptr<std::FILE> file(path == "-" ? stdin : std::fopen(path.c_str(), "rb"),
                                        close);
  if (!file) throw_errno();
  struct stat about{};
  if (fstat(fileno(file.get()), &about) == 0) check_size(about.st_size);
  if (const std::size_t size = about.st_size;
      path != "-" && S_ISREG(about.st_mode) && size > LongText::kBlockSize) {
    return {size, [file](std::size_t at, std::size_t count) {
              return read_block(file.get(), at, count);
            }};
  }

  TextPacker text;
  std::string block(LongText::kBlockSize, '\0');
  while (std::feof(file.get()) == 0) {
    const std::size_t size = std::fread(block.data(), 1, block.size(), file.get());
    if (std::ferror(file.get()) != 0) throw_errno();
    check_size(text.size() + size);
    text.append({block.data(), size});
  }
  return std::move(text).finish();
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

void visit_parts(const LongText& text, RepeatedKeys repeated,
                 const std::function<void(const DocumentPart&)>& visit) try {
  if (const auto cause = text_for_people_in(text)) throw bad_input("{}", *cause);
  each_document_part(text, repeated, [&](DocumentPart& part) {
    try {
      visit(part);
    } catch (const Error& error) {
      throw bad_input("document {}: {}", part.document, error.what());
    }
  });
} catch (const Error&) {
  if (const auto prompt = shell_prompt_in(text)) throw bad_input("{}", *prompt);
  throw;
}

void each_part(const std::string& path, RepeatedKeys repeated,
               const std::function<void(const DocumentPart&)>& visit) try {
  visit_parts(open_text(path), repeated, visit);
} catch (const Error& error) {
  throw bad_input("cannot read {}: {}", name_of_file(path), shortened(error.what()));
} catch (const std::bad_alloc&) {
  throw bad_input(
      "cannot read {}: it does not fit in memory; save each namespace to a file of its own",
      name_of_file(path));
}

}  // namespace

void each_document(const std::string& path, RepeatedKeys repeated,
                   const std::function<void(const Json&)>& visit) {
  each_part(path, repeated, [&](const DocumentPart& part) { visit(part.json); });
}

bool add_saved_objects(const std::string& path, rollout::Snapshot& snapshot) {
  bool any = false;
  bool manifests = false;
  each_part(path, RepeatedKeys::Refuse, [&](const DocumentPart& part) {
    snapshot.add_part(part.json, part.first_item);
    any = true;
    manifests = manifests || is_manifest(part.json);
  });
  if (!any) {
    throw bad_input("cannot read {}: it is empty; save objects with `kubectl get ... -o yaml`",
                    name_of_file(path));
  }
  return manifests;
}

}  // namespace rootward::cli
