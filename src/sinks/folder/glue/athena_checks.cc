#include "sinks/folder/glue/athena_checks.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "net/aws/json_client.h"
#include "store/open_store.h"

namespace skippr {
namespace {

constexpr const char* kWorkgroup = "athena_workgroup_name";
constexpr const char* kResults = "athena_results_s3_bucket";

std::string check_workgroup(const Options& options, const std::string& region,
                            const std::stop_token& stop) {
  aws::JsonClient athena(aws::kAthena, region, stop);
  auto reply = athena.try_call("GetWorkGroup", {{"WorkGroup", options.text(kWorkgroup)}});
  if (!reply && reply.error().type != "InvalidRequestException") throw Error(reply.error().error);
  if (!reply || !(*reply)["WorkGroup"].is_object()) {
    options.reject(kWorkgroup, fmt::format("Athena has no workgroup {}", options.text(kWorkgroup)),
                   "Create it, or check its name and the region.");
  }
  if ((*reply)["WorkGroup"]["State"] == "DISABLED") {
    options.reject(kWorkgroup, "the workgroup is disabled", "Enable it, or name another.");
  }
  return fmt::format("the Athena workgroup {} is enabled", options.as_written(kWorkgroup));
}

/// People write it as a bucket, or as the URI that Athena's console shows.
std::string check_results(const Options& options, const std::string& region,
                          const std::stop_token& stop) try {
  const std::string& given = options.text(kResults);
  const std::string uri = given.starts_with("s3://") ? given : "s3://" + given;
  open_store(uri, {.region = region, .stop = stop})->probe(uri);
  return fmt::format("the results bucket {} can be listed", options.as_written(kResults));
} catch (const Error& error) {
  if (error.kind() == ErrorKind::kInterrupted) throw;
  options.reject(kResults, error.message(), error.hint());
}

}  // namespace

std::vector<Sink::Check> athena_checks(const Options& options, const std::string& region,
                                       const std::stop_token& stop) {
  std::vector<Sink::Check> checks;
  if (!options.optional_text(kWorkgroup).value_or("").empty()) {
    checks.emplace_back([=] { return check_workgroup(options, region, stop); });
  }
  if (!options.optional_text(kResults).value_or("").empty()) {
    checks.emplace_back([=] { return check_results(options, region, stop); });
  }
  return checks;
}

}  // namespace skippr
