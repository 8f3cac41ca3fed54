// scripts/setup, run on a PATH that holds only what each test puts there, against a mirror on
// loopback. Nothing is installed: apt, sudo and conda are absent or played by small scripts.
#include <gmock/gmock.h>

#include <atomic>
#include <filesystem>

#include "rootward/http/server.hpp"
#include "tests/support/cluster_test.hpp"

namespace rootward::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::UnorderedElementsAre;

constexpr const char* kWorkingConda = R"(
while [ "$1" != --prefix ]; do shift; done
mkdir -p "$2/bin"
for tool in kube-apiserver kube-controller-manager kube-scheduler kubectl kubelet kube-proxy \
  helm kustomize; do
  echo "from ${0##*/}" >"$2/bin/$tool"
done)";

class SetupScript : public ::testing::Test {
 protected:
  SetupScript() {
    fs::create_directory(home.path("bin"));
    for (const char* name :
         {"bash", "cat", "chmod", "cp", "curl", "dirname", "env", "id", "mkdir", "mktemp", "mv",
          "openssl", "rm", "sed", "sha256sum", "uname", "tar", "gzip"}) {
      fs::create_symlink(find_tool(name), home.path("bin/") + name);
    }
    for (const char* name : {"etcd", "prometheus", "promtool"}) fake(name);
  }

  // Each call is written to the file "calls".
  void fake(const std::string& name, const std::string& script = {},
            const std::string& folder = "bin") const {
    const auto path = home.write(
        folder + "/" + name, "#!/bin/sh\necho \"${0##*/} $*\" >>\"$HOME/calls\"\n" + script + "\n");
    fs::permissions(path, fs::perms::owner_all);
  }

  void fake_kubernetes(const std::string& folder) const {
    for (const char* name :
         {"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"}) {
      fake(name, "", folder);
    }
  }

  RunResult setup(Arguments arguments, Environment env = {}) const {
    arguments.insert(arguments.begin(), source_path("scripts/setup"));
    const std::string url = "http://127.0.0.1:" + std::to_string(mirror.port());
    env.insert({{"HOME", home.path()},
                {"PATH", home.path("bin")},
                {"ROOTWARD_KUBERNETES_URL", url},
                {"ROOTWARD_HELM_URL", url + "/archives"},
                {"ROOTWARD_KUSTOMIZE_URL", url + "/archives"}});
    return run(arguments, {.env = env});
  }

  std::vector<std::string> cached(const std::string& version = "1.34") const {
    std::vector<std::string> names;
    std::error_code absent;
    for (const auto& entry :
         fs::directory_iterator(home.path(".cache/rootward/tools-" + version), absent)) {
      names.push_back(entry.path().filename());
    }
    return names;
  }

  std::string cached_server() const {
    return home.read(".cache/rootward/tools-1.34/kube-apiserver");
  }

  // Every file holds "abc", except a damaged one.
  http::ServerResponse serve(const std::string& path) {
    ++requests;
    if (path.starts_with("/archives/")) return {.body = home.read(path.substr(1))};
    if (path == "/stable-1.34.txt") return {.body = "v1.34.9\n"};
    if (!path.starts_with("/v1.34.9/bin/linux/") && !path.starts_with("/v1.29.2/bin/linux/")) {
      return {.status = 404};
    }
    if (path.ends_with(".sha256")) {
      return {.body = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"};
    }
    return {.body = damaged && path.ends_with("/kubectl") ? "abd" : "abc"};
  }

  const TempDir home;
  std::atomic<int> requests = 0;
  std::atomic<bool> damaged = false;
  const http::Server mirror{[this](const auto& request) { return serve(request.path); }, {}};
};

TEST_F(SetupScript, DownloadsVerifiedBinariesOnce) {
  const auto result = setup({"cluster"});
  ASSERT_EQ(result.exit_code, 0) << result.err;
  EXPECT_THAT(result.err, HasSubstr("Will fetch Kubernetes 1.34 from http://127.0.0.1:"));
  EXPECT_THAT(cached(), UnorderedElementsAre("kube-apiserver", "kube-controller-manager",
                                             "kube-scheduler", "kubectl"));
  EXPECT_EQ(cached_server(), "abc");

  requests = 0;
  EXPECT_EQ(setup({"cluster"}).err, "");
  EXPECT_EQ(requests, 0);
}

TEST_F(SetupScript, KeepsNothingWhenAChecksumDiffers) {
  damaged = true;
  const auto result = setup({"cluster"});
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.err, HasSubstr("kubectl does not match its published checksum"));
  EXPECT_THAT(cached(), IsEmpty());
}

TEST_F(SetupScript, TheVersionCanBeChosen) {
  const auto with_version = [&](const char* version) {
    return setup({"cluster"}, {{"ROOTWARD_KUBERNETES_VERSION", version}});
  };
  EXPECT_EQ(with_version("v1.29.2").exit_code, 0);
  EXPECT_EQ(cached("1.29.2").size(), 4U);
  EXPECT_THAT(with_version("1.20").err, HasSubstr("cannot download"));
  EXPECT_EQ(with_version("latest").exit_code, 2);
}

TEST_F(SetupScript, ANamedFolderOrPathComesFirst) {
  fake("micromamba", kWorkingConda);
  fake_kubernetes("mine");
  EXPECT_EQ(setup({"cluster"}, {{"ROOTWARD_TOOLS_DIR", home.path("mine")}}).err, "");
  fake_kubernetes("bin");
  EXPECT_EQ(setup({"cluster"}).err, "");
  EXPECT_FALSE(fs::exists(home.path("calls")));
  EXPECT_EQ(requests, 0);
  EXPECT_EQ(setup({"cluster"}, {{"ROOTWARD_TOOLS_DIR", home.path("typo")}}).exit_code, 2);
}

TEST_F(SetupScript, CondaComesBeforeTheDownloadAndLeavesNoKubelet) {
  for (const std::string name : {"conda", "mamba", "micromamba"}) {
    fs::remove_all(home.path(".cache"));
    fake(name, kWorkingConda);
    ASSERT_EQ(setup({"cluster"}).exit_code, 0);
    EXPECT_EQ(cached_server(), "from " + name + "\n");
  }
  EXPECT_THAT(home.read("calls"),
              HasSubstr("--override-channels --channel conda-forge kubernetes-server=1.34"));
  EXPECT_EQ(run({"find", home.path(".cache"), "-name", "kubelet"}).out, "");
  EXPECT_EQ(requests, 0);
}

TEST_F(SetupScript, TheDownloadFollowsAFailedConda) {
  fake("conda", "exit 1");
  EXPECT_THAT(setup({"cluster"}).err, HasSubstr("conda failed"));
  EXPECT_EQ(cached_server(), "abc");
}

TEST_F(SetupScript, HelmAndKustomizeComeFromCondaOnlyWhenAskedFor) {
  fake("micromamba", kWorkingConda);
  ASSERT_EQ(setup({"cluster"}).exit_code, 0);
  EXPECT_THAT(home.read("calls"), Not(HasSubstr("helm")));
  ASSERT_EQ(setup({"deploy"}).exit_code, 0);
  EXPECT_THAT(home.read("calls"), HasSubstr("--channel conda-forge kubernetes-helm kustomize\n"));
  EXPECT_THAT(cached(), ::testing::IsSupersetOf({"helm", "kustomize"}));
  EXPECT_EQ(setup({"deploy"}).err, "");
  EXPECT_EQ(requests, 0);
}

TEST_F(SetupScript, HelmAndKustomizeAreVerifiedWithoutConda) {
  constexpr const char* kPublish = R"(set -e
mkdir -p linux-amd64 archives/kustomize/v5.8.1
echo helm >linux-amd64/helm
echo kustomize >kustomize
cd archives
archive=helm-v3.19.0-linux-amd64.tar.gz
tar czf $archive -C .. linux-amd64
sha256sum $archive >$archive.sha256sum
cd kustomize/v5.8.1
echo other >kustomize_v5.8.1_darwin_amd64.tar.gz
tar czf kustomize_v5.8.1_linux_amd64.tar.gz -C ../../.. kustomize
sha256sum *.gz >checksums.txt)";
  ASSERT_EQ(run({"sh", "-c", kPublish},
                {.env = {{"PATH", home.path("bin") + ":/usr/bin:/bin"}}, .directory = home.path()})
                .exit_code,
            0);
  fake("uname", "echo x86_64");
  const auto result = setup({"deploy"});
  ASSERT_EQ(result.exit_code, 0) << result.err;
  EXPECT_EQ(home.read(".cache/rootward/tools-1.34/helm"), "helm\n");
  EXPECT_EQ(home.read(".cache/rootward/tools-1.34/kustomize"), "kustomize\n");

  fs::remove_all(home.path(".cache"));
  home.write("archives/kustomize/v5.8.1/kustomize_v5.8.1_linux_amd64.tar.gz", "damaged");
  EXPECT_THAT(setup({"deploy"}).err, HasSubstr("does not match its published checksum"));
  EXPECT_THAT(cached(), IsEmpty());
}

TEST_F(SetupScript, WithoutAptItListsThePackages) {
  fake("cmake");
  fs::remove(home.path("bin/etcd"));
  const auto result = setup({});
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.err, AllOf(HasSubstr("no apt"), HasSubstr("  g++\n"), HasSubstr("  etcd\n"),
                                HasSubstr("  libssl-dev\n"), Not(HasSubstr("cmake"))));
  EXPECT_EQ(requests, 0);
}

TEST_F(SetupScript, SaysWhatItWillInstallAndUsesSudoOnlyIfNotRoot) {
  fake("apt-get");
  fake("apt-cache");  // offers nothing, so Boost goes by its general name
  fake("sudo", R"(exec "$@")");
  fake("cmake");
  EXPECT_THAT(setup({"--dry-run", "build"}).err,
              AllOf(HasSubstr("Will install with apt"), HasSubstr("g++ ninja-build")));
  EXPECT_FALSE(fs::exists(home.path("calls")));

  ASSERT_EQ(setup({"build"}).exit_code, 0);
  const auto calls = home.read("calls");
  EXPECT_THAT(calls, HasSubstr("300 install --no-install-recommends g++ ninja-build libboost-dev"));
  EXPECT_EQ(calls.find("sudo ") != std::string::npos, geteuid() != 0);
}

TEST_F(SetupScript, ServersAreUnpackedNotInstalled) {
  fake_kubernetes("bin");
  fs::remove(home.path("bin/etcd"));
  fake("sudo");
  fake("apt-get");
  fake("dpkg-deb", R"(mkdir -p "$3/usr/bin"; echo server >"$3/usr/bin/etcd")");
  ASSERT_EQ(setup({"cluster"}).exit_code, 0);
  EXPECT_THAT(cached(), ElementsAre("etcd"));
  EXPECT_THAT(home.read("calls"), AllOf(HasSubstr("download etcd-server"),
                                        Not(HasSubstr(" install")), Not(HasSubstr("sudo"))));
}

TEST(Scripts, RefuseBadArguments) {
  const TempDir home;
  const Environment env{{"HOME", home.path()}, {"PATH", "/usr/bin:/bin"}};
  for (const Arguments& command :
       {Arguments{"setup", "--wrong"}, {"lint", "wrong"}, {"test", "--preset", "wrong"}}) {
    auto argv = command;
    argv[0] = source_path("scripts/" + argv[0]);
    const auto result = run(argv, {.env = env});
    EXPECT_EQ(result.exit_code, 2) << argv[0];
    EXPECT_THAT(result.err, HasSubstr("wrong'"));
    EXPECT_THAT(run({argv[0], "--help"}, {.env = env}).out, HasSubstr("Usage:"));
  }
}

}  // namespace
}  // namespace rootward::testing
