#include "rootward/testing/prometheus.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "rootward/base/strings.hpp"
#include "rootward/http/server.hpp"
#include "rootward/testing/host.hpp"
#include "system.hpp"

namespace rootward::testing {
namespace {

// One target for each endpoint of a Service, at its Pod's loopback address. Debian builds
// Prometheus without Kubernetes discovery, so it asks us instead; it never learns a Pod's IP.
Json discover(const Cluster& cluster, const PrometheusOptions& options) {
  auto groups = Json::array();
  const auto visit = [&](const Object& slice) {
    const auto service = slice.label("kubernetes.io/service-name").value_or("");
    for (const auto& port : slice["ports"].items()) {
      if (port["name"] != options.port_name) continue;
      for (const auto& endpoint : slice["endpoints"].items()) {
        const auto pod = endpoint["targetRef"]["name"].string_or("");
        const auto address = cluster.pod_address({slice.ns(), pod});
        if (address.empty() || endpoint["conditions"]["terminating"].bool_or(false)) continue;
        const Labels labels{{"namespace", slice.ns()},
                            {"service", service},
                            {"job", service},
                            {"pod", pod},
                            {"endpoint", options.port_name}};
        groups.push_back(
            {{"targets", Json::array({fmt::format("{}:{}", address, port["port"].int_or(0))})},
             {"labels", labels}});
      }
    }
  };
  cluster.client()
      .with_timeout(std::chrono::seconds(5))
      .list({"discovery.k8s.io/v1", "EndpointSlice"}, visit, {.ns = options.ns});
  return groups;
}

Json configuration(const PrometheusOptions& options, std::uint16_t discovery_port) {
  const auto interval = fmt::format("{}ms", options.interval.count());
  auto rule_files = Json::array();
  for (const auto& path : options.rule_files) {
    // Prometheus takes each as a pattern, and says nothing when it matches no file.
    if (!std::filesystem::is_regular_file(path)) {
      throw Error(ErrorCode::BadInput, "there is no rule file " + detail::in_quotes(path));
    }
    rule_files.push_back(std::filesystem::absolute(path).string());
  }
  const Json discovery{{"url", fmt::format("http://127.0.0.1:{}/", discovery_port)},
                       {"refresh_interval", "1s"}};
  const Json only_loopback{{"action", "keep"},
                           {"source_labels", Json::array({"__address__"})},
                           {"regex", R"(127(\.\d+){3}:\d+)"}};
  Json job{{"job_name", "endpoints"},
           {"honor_labels", options.honor_labels},
           {"follow_redirects", false},
           {"http_sd_configs", Json::array({discovery})},
           {"relabel_configs", Json::array({only_loopback})}};
  for (const auto& [key, value] : options.job.members()) job.set(key, value);
  return {{"global", {{"scrape_interval", interval}, {"evaluation_interval", interval}}},
          {"rule_files", rule_files},
          {"scrape_configs", Json::array({job})}};
}

double to_number(std::string_view text) {
  return std::strtod(std::string(text).c_str(), nullptr);
}

std::optional<double> only_value(const std::vector<Sample>& samples) {
  return samples.size() == 1 ? std::optional(samples.front().value) : std::nullopt;
}

// Reads what follows a sample's name: `{a="1",b="2"} 3`, or ` 3`.
Sample parse_sample(std::string_view rest) {
  Sample sample;
  while (rest.starts_with('{') || rest.starts_with(',')) {
    const auto equals = rest.find("=\"");
    if (equals == std::string_view::npos) break;
    auto& value = sample.labels[std::string(detail::trimmed(rest.substr(1, equals - 1)))];
    auto index = equals + 2;
    for (; index < rest.size() && rest[index] != '"'; ++index) {
      const bool escaped = rest[index] == '\\' && index + 1 < rest.size();
      if (escaped) ++index;
      value += escaped && rest[index] == 'n' ? '\n' : rest[index];
    }
    rest.remove_prefix(std::min(index + 1, rest.size()));
  }
  sample.value = to_number(rest.substr(std::min(rest.find(' '), rest.size())));
  return sample;
}

}  // namespace

class Prometheus::Impl {
 public:
  Impl(const Cluster& cluster, const PrometheusOptions& options)
      : discovery_(
            [&cluster, options](const http::ServerRequest&) {
              try {
                return http::ServerResponse{.content_type = "application/json",
                                            .body = discover(cluster, options).dump()};
              } catch (const Error& error) {
                // Prometheus then keeps the targets that it has.
                return http::ServerResponse{.status = 503, .body = error.what()};
              }
            },
            {.handler_threads = 1}) {
    const auto file =
        folder_.write("prometheus.yml", configuration(options, discovery_.port()).dump(2));
    retry_taken_ports([&] {
      const auto address = fmt::format("127.0.0.1:{}", free_port());
      url = "http://" + address;
      server_.emplace(Arguments{find_tool("prometheus"), "--config.file=" + file,
                                "--storage.tsdb.path=" + folder_.path("data"),
                                "--web.listen-address=" + address, "--web.external-url=" + url},
                      ProcessOptions{.directory = folder_.path(), .merge_output = true});
      await_server("prometheus", *server_,
                   [this] { return http_get(url + "/-/ready").status == 200; });
    });
  }

  std::string url;

 private:
  TempDir folder_;
  http::Server discovery_;
  std::optional<Process> server_;
};

Prometheus::Prometheus(const Cluster& cluster, const PrometheusOptions& options)
    : impl_(std::make_unique<Impl>(cluster, options)) {}
Prometheus::~Prometheus() = default;

const std::string& Prometheus::url() const {
  return impl_->url;
}

std::vector<Sample> Prometheus::query(std::string_view promql) const {
  const auto response = http_get(url() + "/api/v1/query?query=" + http::percent_encode(promql));
  if (response.status != 200) {
    throw Error(response.status == 0 ? ErrorCode::Unreachable : ErrorCode::Invalid,
                fmt::format("cannot query Prometheus for {}: {}", promql, response.body));
  }
  const auto data = Json::parse(response.body)["data"];
  const auto& result = data["result"];
  if (data["resultType"] == "scalar") return {Sample{.value = to_number(result[1].as_string())}};
  if (data["resultType"] != "vector") {
    throw Error(ErrorCode::Invalid, fmt::format("{} is not an instant vector or a scalar", promql));
  }
  std::vector<Sample> samples;
  for (const auto& series : result.items()) {
    auto& sample = samples.emplace_back();
    sample.value = to_number(series["value"][1].as_string());
    for (const auto& [name, text] : series["metric"].members()) {
      sample.labels[name] = text.as_string();
    }
  }
  return samples;
}

std::optional<double> Prometheus::value(std::string_view promql) const {
  return only_value(query(promql));
}

RunResult promtool(const Arguments& arguments, std::string_view input) {
  auto argv = arguments;
  argv.insert(argv.begin(), find_tool("promtool"));
  return run(argv, {.input = std::string(input)});
}

std::vector<Sample> find_samples(std::string_view text, std::string_view name,
                                 const Labels& labels) {
  std::vector<Sample> found;
  for (const auto line : detail::split(text, '\n')) {
    if (line.substr(0, line.find_first_of("{ ")) != name) continue;
    auto sample = parse_sample(line.substr(name.size()));
    // As in PromQL, an empty value matches an absent label.
    const bool matches = std::all_of(labels.begin(), labels.end(), [&](const auto& wanted) {
      const auto has = sample.labels.find(wanted.first);
      return has == sample.labels.end() ? wanted.second.empty() : has->second == wanted.second;
    });
    if (matches) found.push_back(std::move(sample));
  }
  return found;
}

std::optional<double> sample_value(std::string_view text, std::string_view name,
                                   const Labels& labels) {
  return only_value(find_samples(text, name, labels));
}

}  // namespace rootward::testing
