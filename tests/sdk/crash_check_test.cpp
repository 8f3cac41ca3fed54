#include "rootward/testing/crash_check.hpp"
#include "tests/sdk/context_fixture.hpp"

namespace rootward::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

class CrashCheck : public OperatorTest {
 protected:
  static inline const Kind kSecret{"v1", "Secret"};

  static Json login(const std::string& password) {
    return named(kSecret, "login").set("data", secret_data({{"password", "pw-" + password}}));
  }
  CrashReport check(const std::function<void(const Object&, Context&)>& act,
                    const CrashCheckOptions& check_options = {},
                    const Finalizer& finalizer = {}) const {
    const auto reconcile = [&](const Object& object, Context& context) {
      act(object, context);
      return Next::on_change();
    };
    const auto registration = [&](Operator& app) {
      app.track_rollouts();
      app.reconcile(kWidget, reconcile,
                    {.owns = {kSecret, kConfigMap, kinds::kDeployment}, .finalizer = finalizer});
    };
    return check_crash_safety(cluster, registration, {named(kWidget, "w")}, check_options);
  }
};

TEST_F(CrashCheck, PassesAnOperatorThatReadsItsGeneratedPasswordBack) {
  const CrashReport report = check(
      [](const Object& object, Context& context) {
        context.create_owned(login(random_password()));
        const Object stored = context.client().get(kSecret, {object.ns(), "login"}).value();
        context.apply_owned(config("url", "db://" + secret_value(stored, "password").value()));
        context.apply_owned(
            deployment("web", {.pod_annotations = {{"digest", config_digest({stored})}}}));
        context.set_condition(context.rollouts().condition("Ready", object));
      },
      {.runs_at_once = 4});
  EXPECT_EQ(report.text(), "");
  EXPECT_GE(report.cuts, 8);
}

TEST_F(CrashCheck, CatchesANewPasswordOnEachTry) {
  const CrashReport report = check([](const Object& object, Context& context) {
    if (object["status"]["ready"] == true) return;
    context.apply_owned(login(random_password()));
    context.apply_status({{"ready", true}});
  });
  EXPECT_THAT(
      report.problems,
      ::testing::ElementsAre(
          "Killed after write 1 (apply Secret login) was stored, and before its answer: "
          "Secret/login data.password is generated, and was replaced after it had been stored",
          HasSubstr("Killed before write 2 (apply status of Widget w): Secret/login")));
}

TEST_F(CrashCheck, CatchesAReconcilerThatNeverSettlesAndShowsNoPassword) {
  const CrashReport report =
      check([](const Object&, Context& context) { context.apply_owned(login(random_password())); });
  EXPECT_EQ(report.text(),
            "With no crash at all, it never stops writing. The last write is apply Secret login, "
            "which changes data.password: (hidden) -> (hidden)");
}

TEST_F(CrashCheck, CatchesACopyOfAPasswordThatWasNeverStored) {
  const CrashReport report = check([](const Object&, Context& context) {
    const std::string password = random_password();
    context.create_owned(login(password));
    context.create_owned(config("url", "db://pw-" + password));
  });
  EXPECT_THAT(report.text(), HasSubstr("Killed before write 2 (apply ConfigMap url): ConfigMap/url "
                                       "data.text no longer matches Secret/login data.password"));
  EXPECT_THAT(report.text(), Not(HasSubstr("pw-")));
}

TEST_F(CrashCheck, ShowsNoPasswordThatWasOnlyDrawnOrThatASecretDidNotTake) {
  const std::string hidden = R"x(data.text: "db://(hidden)" -> "db://(hidden)")x";
  const auto draws = [](const Object&, Context& context) {
    context.apply_owned(config("url", "db://" + random_password()));
  };
  EXPECT_THAT(check(draws).text(), HasSubstr(hidden));

  int turn = 0;
  const auto makes_its_own = [&](const Object&, Context& context) {
    const std::string password = std::to_string(++turn);
    context.apply_owned(config("url", "db://pw-" + password));
    context.create_owned(login(password));
  };
  EXPECT_THAT(check(makes_its_own).text(), HasSubstr(hidden));
}

TEST_F(CrashCheck, ShowsNoValueThatACutOffWriteTriedToStore) {
  const CrashReport report = check([](const Object& object, Context& context) {
    if (object["status"].contains("error")) return;
    try {
      context.client().apply(login("lost").set({"metadata", "namespace"}, object.ns()));
    } catch (const Error&) {
      const Json status = {{"status", {{"error", "cannot store pw-lost"}}}};
      shared_cluster().client().patch(kWidget, object.key(), status, {.subresource = "status"});
    }
  });
  EXPECT_THAT(report.text(), HasSubstr("Killed before write 1"));
  EXPECT_THAT(report.text(), HasSubstr("cannot store (hidden)"));
  EXPECT_THAT(report.text(), Not(HasSubstr("pw-")));
}

TEST_F(CrashCheck, ShowsNoValueOfASecretThatWasOnlyRead) {
  apply(login("theirs"));
  const CrashReport report = check([&](const Object&, Context& context) {
    const Object theirs = context.client().get(kSecret, key("login")).value();
    throw std::runtime_error("cannot log in with " + secret_value(theirs, "password").value());
  });
  EXPECT_THAT(report.text(), HasSubstr("it keeps failing: cannot log in with (hidden)"));
}

TEST_F(CrashCheck, CatchesAStepThatIsRecordedBeforeItIsDone) {
  const CrashReport report = check([](const Object& object, Context& context) {
    if (object["status"]["seeded"] == true) return;
    context.apply_status({{"seeded", true}});
    context.apply_owned(config("seed"));
  });
  EXPECT_THAT(report.text(), HasSubstr("Killed after write 1 (apply status of Widget w) was "
                                       "stored, and before its answer: ConfigMap/seed is missing"));
}

TEST_F(CrashCheck, CatchesATimestampThatEachReconcileRenews) {
  const CrashReport report = check([](const Object&, Context& context) {
    context.apply_status({{"checked", format_time(context.now())}});
  });
  EXPECT_THAT(report.text(), HasSubstr("writes again after a restart: apply status of Widget w, "
                                       "which changes status.checked"));
}

TEST_F(CrashCheck, PassesChildrenElsewhereAndTheirDeletion) {
  const std::string far = cluster.create_namespace();
  const auto reconcile = [&](const Object& object, Context& context) {
    EXPECT_EQ(context.triggers(), std::vector{Trigger{TriggerType::Start}});
    context.apply_owned(config(object.ns()).set({"metadata", "namespace"}, far));
    return Next::on_change();
  };
  const auto registration = [&](Operator& app) {
    app.reconcile(kWidget, reconcile,
                  {.finalizer = {kFinalizer},
                   .children = {{.kind = kConfigMap, .anywhere = true, .namespaces = {far}}},
                   .timeout = std::chrono::minutes(1)});
  };
  const auto remove = [&](const Client& admin, const std::string& in) {
    EXPECT_TRUE(admin.get(kConfigMap, {far, in}));
    admin.remove(kWidget, {in, "w"});
  };
  const auto is_gone = [&](const std::string& in) {
    EXPECT_FALSE(client.get(kConfigMap, {far, in}));
    return Json();
  };
  const CrashReport report =
      check_crash_safety(cluster, registration, {named(kWidget, "w")},
                         {.then = {remove}, .outside = is_gone, .runs_at_once = 4});
  EXPECT_EQ(report.text(), "");
  EXPECT_EQ(report.cuts, 8);  // the finalizer and the child, each added and removed
}

TEST_F(CrashCheck, IgnoresAPathButNotALongerNameThatStartsLikeIt) {
  const auto stamp = [](const Object&, Context& context) {
    const std::string now = format_time(context.now());
    context.apply_status({{"check", {{"at", now}}}, {"checked", now}});
  };
  EXPECT_THAT(check(stamp, {.ignore = {"status.check"}}).text(),
              HasSubstr("which changes status.checked"));
}

TEST_F(CrashCheck, FollowsADeletionAndComparesTheStateOutside) {
  std::map<std::string, int> buckets;
  const auto leaky = [&](const Object& object, Context& context) {
    if (object["status"].contains("bucket")) return;
    ++buckets[object.ns()];
    context.apply_status({{"bucket", "made"}});
  };
  const auto clean_up = [&](const Object& object, Context&) {
    buckets[object.ns()] = std::max(buckets[object.ns()] - 1, 0);
    return CleanUp::done();
  };
  const CrashReport report = check(leaky,
                                   {.then = {[](const Client& admin, const std::string& in) {
                                      admin.remove(kWidget, {in, "w"});
                                    }},
                                    .outside = [&](const std::string& in) { return buckets[in]; }},
                                   {kFinalizer, clean_up});
  EXPECT_EQ(report.cuts, 6);
  EXPECT_EQ(report.text(),
            "Killed before write 2 (apply status of Widget w): the state outside "
            "differs in outside: 0 -> 1");
}

}  // namespace
}  // namespace rootward::testing
