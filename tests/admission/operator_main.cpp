// An operator with one webhook of each sort. Each says in a warning that it was called.
#include <iostream>
#include <rootward/rootward.hpp>

namespace rw = rootward;
using rw::admission::Decision;

namespace {

Decision check(const rw::admission::Request& request) {
  const auto text = request.object()["spec"]["text"].string_or("");
  if (text == "throw") throw std::runtime_error("out of ideas");
  return text.size() <= 80 ? Decision::allow() : Decision::deny("spec.text is over 80 bytes");
}

Decision announce(const rw::admission::Request& request) {
  return Decision::allow().with_warning("validated " + request.kind().name() +
                                        (request.dry_run() ? " in a dry run" : ""));
}

Decision stamp(rw::Object& object, const rw::admission::Request& request) {
  object.set({"metadata", "labels", "example.com/stamped"}, "yes");
  return Decision::allow().with_warning("mutated " + request.kind().name());
}

}  // namespace

int main(int argc, char** argv) try {
  rw::Operator app({.name = "op"});
  std::string more;
  app.flags().add("also-validate", more, "One more kind, as GROUP/VERSION/KIND");
  if (!app.parse_flags(argc, argv)) return 0;
  app.expose_metrics();

  const rw::Kind stateful_sets("apps/v1", "StatefulSet");
  app.validate({"samples.example.com/v1", "Greeting"}, check);
  app.validate({"v1", "Pod"}, announce);
  app.validate(stateful_sets, announce);
  app.validate(stateful_sets, announce, {.subresource = "scale"});
  app.mutate(stateful_sets, stamp);
  if (const std::size_t slash = more.rfind('/'); slash != std::string::npos) {
    app.validate({more.substr(0, slash), more.substr(slash + 1)}, check);
  }
  app.guard_rollouts();
  app.run(rw::stop_on_signals());
} catch (const rw::Error& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
