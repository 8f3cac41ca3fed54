// What the compiler rejects, and what the generator writes.
#include <gmock/gmock.h>

#include "tests/support/cluster_test.hpp"

namespace rootward::testing {
namespace {

using ::testing::HasSubstr;

#ifdef __clang__
constexpr const char* kAllErrors = "-ferror-limit=0";
#else
constexpr const char* kAllErrors = "-fmax-errors=0";
#endif

RunResult check_syntax(const TempDir& folder, const std::string& code,
                       const std::string& types = source_path("k8s/generated")) {
  return run({ROOTWARD_COMPILER, "-std=gnu++20", "-fsyntax-only", "-Wall", "-Wextra", "-Wpedantic",
              "-Werror", kAllErrors, "-I" + types + "/include", "-I" + source_path("k8s/include"),
              "-I" + source_path("kube/include"), "-I" + source_path("base/include"),
              folder.write("code.cpp", code)},
             {.env = {{"PATH", "/usr/bin:/bin"}}});
}

RunResult generate(Arguments arguments) {
  arguments.insert(arguments.begin(), {"python3", source_path("scripts/generate_types.py")});
  arguments.push_back("--kubectl=" + find_tool("kubectl"));
  return run(arguments);
}

TEST(Compiler, RejectsEachMistakeAndAcceptsItsTwin) {
  const std::vector<std::pair<std::string, std::string>> wrong_and_right = {
      {"DeploymentSpec{.replica = 3}", "DeploymentSpec{.replicas = 3}"},
      {R"(DeploymentSpec{.replicas = "3"})", "DeploymentSpec{.replicas = 3U}"},
      {"DeploymentSpec{.replicas = 1.5}", "DeploymentSpec{.replicas = 1L}"},
      {"DeploymentSpec{.replicas = true}", "DeploymentSpec{.paused = true}"},
      {"DeploymentSpec{.replicas = {}}", "DeploymentSpec{.replicas = unset}"},
      {"DeploymentSpec{.replicas = rootward::Json(1)}", "DeploymentSpec{.replicas = raw(1)}"},
      {R"(DeploymentSpec{.paused = "false"})", "DeploymentSpec{.paused = false}"},
      {"EnvVar{.value = 0}", R"(EnvVar{.value = "0"})"},
      {"EnvVar{.value = nullptr}", "EnvVar{.value = std::nullopt}"},
      {"EnvVar{.value = std::optional(1)}", R"(EnvVar{.value = std::optional("1")})"},
      {R"(EnvVar{"A", "b"})", R"(EnvVar{.name = "A", .value = "b"})"},
      {R"(Container{.args = "a"})", R"(Container{.args = {"a"}})"},
      {R"(ObjectMeta{.labels = {"a", "b"}})", R"(ObjectMeta{.labels = {{"a", "b"}}})"},
      {R"(ObjectMeta{.labels = {{"a", 1}}})", R"(ObjectMeta{.labels = {{"a", "1"}}})"},
      {R"(ObjectMeta().labels["a"] = "b")", R"(ObjectMeta().labels.set("a", "b"))"},
      {"Volume{.emptyDir = std::nullopt}", "Volume{.emptyDir = unset}"},
      {"ServiceSpec{.ports = {.port = 80}}", "ServiceSpec{.ports = {{.port = 80}}}"},
      {"ServiceSpec{.ports = {{.prot = 80}}}", "ServiceSpec{.ports = {{.targetPort = 80}}}"},
      {"Volume{.emptyDir = true}", "Volume{.emptyDir = {}}"},
      {"Deployment::from({}).status.ready", "Deployment::from({}).status.readyReplicas"},
  };
  std::string wrong = "#include <rootward/k8s/apps.hpp>\nusing namespace rootward::k8s;\n";
  std::string right = wrong;
  for (std::size_t i = 0; i < wrong_and_right.size(); ++i) {
    const std::string start =
        "#line 1 \"case" + std::to_string(i) + "\"\nvoid f" + std::to_string(i) + "() { (void)(";
    wrong += start + wrong_and_right[i].first + "); }\n";
    right += start + wrong_and_right[i].second + "); }\n";
  }
  const TempDir folder;
  const RunResult accepted = check_syntax(folder, right);
  EXPECT_EQ(accepted.exit_code, 0) << accepted.err;
  const RunResult rejected = check_syntax(folder, wrong);
  for (std::size_t i = 0; i < wrong_and_right.size(); ++i) {
    EXPECT_THAT(rejected.err,
                ::testing::ContainsRegex("case" + std::to_string(i) + "[:0-9]*: error"))
        << wrong_and_right[i].first;
  }
}

TEST(Generator, WritesTheCommittedTypes) {
  const TempDir folder;
  const std::string fresh = folder.path("generated");
  const RunResult generated =
      generate({"built-in", fresh, "--kubeconfig=" + shared_cluster().kubeconfig()});
  ASSERT_EQ(generated.exit_code, 0) << generated.err;
  const Json version = Json::parse(shared_cluster().kubectl({"get", "--raw", "/version"}).out);
  const RunResult checked = version["gitVersion"].as_string().starts_with("v1.34.")
                                ? run({"diff", "-ru", source_path("k8s/generated"), fresh})
                                : check_syntax(folder, folder.read("generated/tables.cpp"), fresh);
  EXPECT_EQ(checked.exit_code, 0) << checked.out << checked.err;
}

TEST(Generator, AnAwkwardCrdCompiles) {
  const RunResult generated =
      generate({"crd", source_path("tests/k8s/awkward-crd.yaml"), "--namespace=acme::v1"});
  ASSERT_EQ(generated.exit_code, 0) << generated.err;
  EXPECT_THAT(generated.out, ::testing::Not(HasSubstr("must stay out")));
  const TempDir folder;
  folder.write("acme.hpp", generated.out);
  const RunResult compiled = check_syntax(folder, R"code(
    #include <sys/stat.h>
    #include "acme.hpp"
    using namespace acme::v1;
    constexpr bool has_key(std::string_view key) {
      for (const auto& each : EofSpec2_members) if (each.name && each.name == key) return true;
      return false;
    }
    static_assert(has_key("\"};\n#error injected\n//\\") && has_key("größe") && has_key(""));
    rootward::Json second = EofSpec{.metadata = {.name = "b"}};
    rootward::Json first = Eof{
        .metadata = {.name = "a"}, .from_ = "x",
        .spec = {.a_b = 1, .a_b2 = {.c = "c"}, .a_b3 = {.d = "d"}, .class_ = "c", .errno_ = 1,
                 .extra_ = "e", .field_3d = true, .free = {{"any", 1}}, .matrix = {{1, 2}, {3}},
                 .NULL_ = 0.5, .object = {.metadata = {.name = "o"}, .kind = "Pod"}, .port = "http",
                 .users = {{"ann", {.admin = true}}}},
        .type_ = "t"};
  )code");
  EXPECT_EQ(compiled.exit_code, 0) << compiled.err;
}

TEST(Generator, SaysWhatIsWrongWithItsInput) {
  const TempDir folder;
  const auto error = [](const Arguments& arguments) {
    const RunResult result = generate(arguments);
    EXPECT_EQ(result.exit_code, 1);
    EXPECT_EQ(result.out, "");
    return result.err;
  };
  const std::string crd = source_path("tests/k8s/awkward-crd.yaml");
  EXPECT_THAT(error({"crd", crd, "--namespace=a {"}), HasSubstr("not a C++ namespace"));
  EXPECT_THAT(error({"crd", crd, "--namespace=a", "--api-version=v2"}), HasSubstr("'v1alpha1'"));
  EXPECT_THAT(error({"crd", folder.write("a.json", "{}"), "--namespace=a"}),
              HasSubstr("has no CustomResourceDefinition"));
  EXPECT_THAT(error({"crd", folder.write("b.json", "{"), "--namespace=a"}), HasSubstr("malformed"));
}

}  // namespace
}  // namespace rootward::testing
