#include "nghttp2.hpp"

#include <dlfcn.h>

#include <optional>

namespace rootward::http {
namespace {

std::optional<Nghttp2> load_nghttp2() {
  void* const library = ::dlopen("libnghttp2.so.14", RTLD_NOW);  // scripts/image-tree names it too
  if (library == nullptr) return std::nullopt;
  Nghttp2 all;
  bool complete = true;
  const auto find = [&]<class Function>(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(::dlsym(library, name));
    complete = complete && function != nullptr;
  };
#define ROOTWARD_FIND(name) find(all.name, "nghttp2_" #name);
  ROOTWARD_NGHTTP2_FUNCTIONS(ROOTWARD_FIND)
#undef ROOTWARD_FIND
  return complete ? std::optional(all) : std::nullopt;
}

}  // namespace

const Nghttp2* nghttp2() {
  static const std::optional<Nghttp2> loaded = load_nghttp2();
  return loaded ? &*loaded : nullptr;
}

}  // namespace rootward::http
