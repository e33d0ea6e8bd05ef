#include "sources/http_client/settings.h"

#include <algorithm>
#include <array>
#include <utility>

#include <arrow/util/base64.h>
#include <fmt/format.h>

#include "base/checksum.h"
#include "base/text.h"
#include "connector/stream_source.h"
#include "sources/http_client/url.h"

namespace skippr::http_client {
namespace {

using enum OptionType;

/// In the order of Style, after kAutomatic.
const std::vector<std::string> kStyleNames = {"link_header", "next_url", "cursor",
                                              "page",        "offset",   "none"};

Option auth_option() {
  std::vector<Option> members = {
      {.name = "strategy",
       .help = "By default, `bearer` if there is a `token` and `basic` if there is a `user`.",
       .choices = {"basic", "bearer"}},
      {.name = "user", .help = "The user for `basic`."},
      {.name = "password", .help = "The password for `basic`.", .secret = true},
      {.name = "token", .help = "The token for `bearer`.", .secret = true},
  };
  return {.name = "auth",
          .type = kObject,
          .help = "The credentials, which go only to the origin of `url`.",
          .members = std::move(members)};
}

Option pagination_option() {
  std::vector<Option> members = {
      {.name = "style",
       .help = "How one page leads to the next. By default, by any next link that it has.",
       .choices = kStyleNames},
      {.name = "next_path",
       .help = "For `next_url` and `cursor`: the dotted path of that value in a page."},
      {.name = "param",
       .help = "For `cursor`, `page` and `offset`: the query parameter. By default, that word."},
      {.name = "start",
       .type = kInteger,
       .help = "The first `page` (by default 1) or `offset` (by default 0).",
       .min = 0,
       .max = 1'000'000'000'000},
      {.name = "has_more_path",
       .help = "The dotted path of a value that is false or null on the last page."},
  };
  return {.name = "pagination",
          .type = kObject,
          .help = "How to get the pages after the first.",
          .members = std::move(members)};
}

Option incremental_option() {
  std::vector<Option> members = {
      {.name = "cursor_field", .help = "The dotted path of a value that grows, in each record."},
      {.name = "param", .help = "The query parameter that takes the greatest value loaded."},
      {.name = "start", .help = "What it takes until there is one. By default, it is left out."},
  };
  return {.name = "incremental",
          .type = kObject,
          .help = "How to ask only for what is new.",
          .members = std::move(members)};
}

void reject_unless(bool is_used, const Options& block, std::string_view key,
                   std::string_view choice) {
  if (is_used || !block.has(key)) return;
  block.reject(key, fmt::format("`{}` has no use for this", choice), "Remove it.");
}

std::optional<std::string> authorization(const Options& auth) {
  if (!auth.has("strategy") && !auth.has("token") && !auth.has("user") && !auth.has("password")) {
    return std::nullopt;
  }
  const std::string strategy =
      auth.optional_text("strategy").value_or(auth.has("token") ? "bearer" : "basic");
  const bool is_basic = strategy == "basic";
  reject_unless(is_basic, auth, "user", strategy);
  reject_unless(is_basic, auth, "password", strategy);
  reject_unless(!is_basic, auth, "token", strategy);
  if (!is_basic) return "Bearer " + auth.secret("token").reveal();
  if (auth.text("user").contains(':')) {
    auth.reject("user", "basic authentication allows no colon in a user's name");
  }
  const std::string password = auth.has("password") ? auth.secret("password").reveal() : "";
  return "Basic " + arrow::util::base64_encode(auth.text("user") + ':' + password);
}

http::Request read_request(const Options& options) {
  if (!http::origin(options.text("url"))) {
    options.reject("url", "this is not an http or https URL",
                   "Write it as in https://host/path, with spaces escaped.");
  }
  http::Request request;
  request.url = options.text("url");
  request.body = options.optional_text("body").value_or("");
  request.method = options.optional_text("method").value_or(options.has("body") ? "POST" : "GET");
  request.headers = options.text_map("headers");
  request.max_response_bytes = options.bytes("max_body_bytes");
  const auto add_unless_given = [&](const char* name, std::string value) {
    const bool is_given = std::ranges::any_of(request.headers, [&](const auto& header) {
      return equals_ignoring_case(header.first, name);
    });
    if (!is_given) request.headers.emplace_back(name, std::move(value));
    return !is_given;
  };
  add_unless_given("Accept", "application/json, */*;q=0.5");
  if (!request.body.empty()) add_unless_given("Content-Type", "application/json");
  const auto credentials = authorization(options.object("auth"));
  if (credentials && !add_unless_given("Authorization", *credentials)) {
    options.reject("auth", "`headers` has an Authorization too", "Keep one of the two.");
  }
  return request;
}

Pagination read_pagination(const Options& block) {
  constexpr std::array kKeys = {"style", "next_path", "param", "start", "has_more_path"};
  Pagination pagination;
  if (std::ranges::none_of(kKeys, [&](const char* key) { return block.has(key); })) {
    return pagination;
  }
  const std::string& name = block.text("style");
  const auto style =
      static_cast<Style>(std::ranges::find(kStyleNames, name) - kStyleNames.begin() + 1);
  pagination.style = style;
  const bool reads_next = style == Style::kNextUrl || style == Style::kCursor;
  reject_unless(reads_next, block, "next_path", name);
  reject_unless(pagination.counts(), block, "start", name);
  reject_unless(pagination.counts() || style == Style::kCursor, block, "param", name);
  if (reads_next) pagination.next_path = block.text("next_path");
  pagination.param = block.optional_text("param").value_or(name);
  pagination.start = block.has("start") ? block.integer("start") : (style == Style::kPage ? 1 : 0);
  reject_unless(style != Style::kNone, block, "has_more_path", name);
  pagination.has_more_path = block.optional_text("has_more_path").value_or("");
  return pagination;
}

std::optional<Incremental> read_incremental(const Options& block) {
  if (!block.has("cursor_field") && !block.has("param") && !block.has("start")) return std::nullopt;
  return Incremental{block.text("cursor_field"), block.text("param"), block.optional_text("start")};
}

SecretMask read_secrets(const Options& options, const http::Request& request) {
  SecretMask secrets;
  for (const auto& [name, value] : request.headers) {
    const std::string key = ascii_lower(name);
    if (key == "accept" || key == "content-type" || key == "user-agent") continue;
    secrets.add(key == "authorization" ? value.substr(value.find(' ') + 1) : value);
  }
  const Options auth = options.object("auth");
  if (auth.has("password")) secrets.add(auth.secret("password").reveal());
  // Some APIs take their key as the user.
  if (auth.has("user")) secrets.add(auth.text("user"));
  for (const std::string& credential : credentials_in(request.url)) secrets.add(credential);
  secrets.add(request.url, options.as_written("url"));
  if (options.has("body")) secrets.add(request.body, options.as_written("body"));
  return secrets;
}

}  // namespace

bool Settings::follows(std::string_view hint) const {
  return std::ranges::none_of(
      ignored_hints, [&](const std::string& name) { return equals_ignoring_case(name, hint); });
}

bool Settings::may_lack(std::string_view path) const {
  return std::ranges::contains(may_be_absent, path);
}

std::vector<Option> declared_options() {
  return with_source_options({
      {.name = "url", .help = "The first page's http or https URL.", .required = true},
      {.name = "method",
       .help = "By default, `POST` if there is a `body` and else `GET`.",
       .choices = {"GET", "POST", "PUT"}},
      {.name = "headers",
       .type = kTextMap,
       .help = "Request headers, which go only to the origin of `url`."},
      {.name = "body", .help = "The body of each request. JSON, unless `headers` say otherwise."},
      auth_option(),
      pagination_option(),
      incremental_option(),
      {.name = "records_path",
       .help = "The same as `transform.record_field_path`. `page`, `offset` and `incremental` "
               "need it here too if a page has several lists."},
      {.name = "may_be_absent",
       .type = kList,
       .help = "What the API leaves out when it has nothing to put there: the path of the records, "
               "`next_path`, or `body`."},
      {.name = "ignored_hints",
       .type = kList,
       .help = "The headers and members of a reply that only seem to tell of an error or of more "
               "records."},
      {.name = "scrape_interval_seconds",
       .type = kInteger,
       .help = "The pause between scrapes, unless the pipeline sets `sync_frequency_seconds`.",
       .min = 0,
       .max = 31'536'000},
      {.name = "max_attempts",
       .type = kInteger,
       .help = "How often a page is asked for while it fails in a way that may pass.",
       .default_value = "6",
       .min = 1,
       .max = 1000},
      {.name = "max_body_bytes",
       .type = kByteSize,
       .help = "The largest page, once inflated.",
       .default_value = "64MiB",
       .min = 1,
       .max = 1 << 30},
  });
}

Settings read_settings(const Options& options) {
  Settings settings;
  settings.request = read_request(options);
  settings.origin = {single_stream(options), without_secrets(options.as_written("url"))};
  if (settings.origin.stream.empty()) settings.origin.stream = "http";
  const auto digest =
      static_cast<std::uint16_t>(Checksum::of(settings.request.url + settings.request.body));
  settings.request_digest = fmt::format("{:04x}", digest);
  settings.secrets = read_secrets(options, settings.request);
  settings.ignored_hints = options.list("ignored_hints");
  settings.may_be_absent = options.list("may_be_absent");
  settings.records_path = options.optional_text("records_path").value_or("");
  settings.pagination = read_pagination(options.object("pagination"));
  settings.incremental = read_incremental(options.object("incremental"));
  settings.max_attempts = options.integer("max_attempts");
  if (options.has("scrape_interval_seconds")) {
    settings.scrape_interval = std::chrono::seconds(options.integer("scrape_interval_seconds"));
  }
  return settings;
}

}  // namespace skippr::http_client
