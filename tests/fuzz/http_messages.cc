// The input is a Link header on a line, then a body, which is read both as a request to the
// HttpServer source and as a reply to the HttpClient source. Nothing is sent anywhere.

#include <algorithm>

#include "sources/http_client/page.h"
#include "sources/http_client/url.h"
#include "sources/http_server/body.h"
#include "support/fuzz.h"

namespace skippr::fuzz {
namespace {

void check_link(const std::string& header) {
  const std::string base = "http://127.0.0.1/a?b=c";
  const auto target = http_client::next_link({{"Link", header}});
  const auto url = target ? http_client::resolve(base, *target) : std::nullopt;
  if (!url) return;
  require(http_client::is_same_origin(http_client::with_parameter(*url, "page", header), *url),
          "a parameter leads to no other server");
  require(!http_client::without_secrets(*url).contains('?'), "no query is shown");
}

void check_request(const std::string& body) {
  const auto records = unless_refused([&] { return http_server::read_records(body); });
  if (!records || records->count == 0) return;
  require(std::ranges::count(records->lines, '\n') == records->count, "each record has a line");
  require_same(http_server::read_records(records->lines).lines, records->lines,
               "the lines hold the same records");
}

void check_reply(const std::string& body) {
  http_client::Settings settings;
  settings.pagination = {
      .style = http_client::Style::kPage, .next_path = "meta.next", .has_more_path = "more"};
  settings.incremental = {.cursor_field = "at"};
  for (const char* path : {"", "data"}) {
    settings.records_path = path;
    // The second reading finds records that the first has loaded.
    http_client::Bookmark bookmark;
    for (int reading = 0; reading < 2; ++reading) {
      http_client::Cursor cursor(bookmark, /*remembers=*/true);
      unless_refused([&] {
        return http_client::read_page({.status = 200, .body = body}, settings, cursor, {});
      });
      bookmark = cursor.finish();
    }
  }
}

}  // namespace

void check_input(std::string_view input) {
  check_link(take_line(input));
  const std::string body(input);
  check_request(body);
  check_reply(body);
}

}  // namespace skippr::fuzz
