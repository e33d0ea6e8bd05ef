#include "sinks/sql/snowflake/driver.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <utility>

#include <dlfcn.h>
#include <fmt/format.h>

#include "base/text.h"

namespace skippr::snowflake {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLibrary = "libadbc_driver_snowflake.so";
constexpr const char* kPathVariable = "SKIPPR_SNOWFLAKE_DRIVER";

/// pip puts the driver's package beside ours, and this library is in skippr/_engine. A bare name
/// is left to the loader.
fs::path find_library() {
  if (const char* path = std::getenv(kPathVariable); path != nullptr && *path != '\0') return path;
  Dl_info self{};
  if (::dladdr(reinterpret_cast<void*>(&find_library), &self) == 0) return kLibrary;
  const fs::path installed =
      fs::path(self.dli_fname).parent_path() / "../../adbc_driver_snowflake" / kLibrary;
  std::error_code absent;
  return fs::exists(installed, absent) ? installed : kLibrary;
}

/// The library is never unloaded, which one written in Go does not allow.
void* load_entry() {
  void* library = ::dlopen(find_library().c_str(), RTLD_NOW | RTLD_LOCAL);
  if (void* entry = library != nullptr ? ::dlsym(library, "AdbcDriverInit") : nullptr) return entry;
  throw Error(ErrorKind::kConfig, fmt::format("cannot load Snowflake's driver: {}", ::dlerror()),
              fmt::format("Run `pip install adbc-driver-snowflake`, or set {} to the path of {}.",
                          kPathVariable, kLibrary));
}

Error explain(std::string_view message, std::string_view sqlstate) {
  std::string text = fmt::format("Snowflake: {}", trim(message));
  std::ranges::replace(text, '\n', ' ');
  // The server's codes for a failed login are 3901xx.
  if (sqlstate == "08004" || message.contains("3901") || message.contains("private key")) {
    return {ErrorKind::kConfig, text,
            "Check `account`, `user`, `role`, and the password or the private key."};
  }
  if (sqlstate.starts_with("42") || sqlstate.starts_with("02") || sqlstate.starts_with("22")) {
    return {ErrorKind::kConfig, text,
            "Check that the warehouse, database and stage exist, that the role may use them, and "
            "any constraint on the table."};
  }
  return {ErrorKind::kRetryable, text, "Check `account` and the network, then run again."};
}

}  // namespace

adbc::Connection connect(adbc::DatabaseOptions login, std::stop_token stop) {
  login.emplace_back("adbc.snowflake.sql.client_option.disable_telemetry", "true");
  login.emplace_back("adbc.snowflake.sql.client_option.login_timeout", "30s");
  // It would log each failure to stderr as well as return it.
  login.emplace_back("adbc.snowflake.sql.client_option.tracing", "fatal");
  return {load_entry(), std::move(login), explain, std::move(stop)};
}

}  // namespace skippr::snowflake
