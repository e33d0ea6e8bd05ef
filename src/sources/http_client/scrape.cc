#include "sources/http_client/scrape.h"

#include <functional>
#include <utility>

#include <fmt/format.h>

#include "base/checksum.h"
#include "base/text.h"
#include "sources/http_client/url.h"

namespace skippr::http_client {
namespace {

constexpr std::int64_t kMostEmptyPages = 10;

[[noreturn]] void throw_repeat(std::string_view how) {
  throw Error(ErrorKind::kSource, fmt::format("{}, so the pages might never end", how),
              "Nothing of this scrape was loaded. Check `pagination` against the API's manual; if "
              "the last page says that it is the last, set has_more_path.");
}

std::optional<std::string> follow(const std::string& url, const std::string& link) {
  if (link.empty()) return std::nullopt;
  if (auto target = resolve(url, link)) return target;
  throw Error(ErrorKind::kSource, "its link to the next page is not an http or https URL",
              "If that value is a token, use the `cursor` style.");
}

/// Whether the request itself had `value`, in its query or its body.
bool is_echo(const std::string& value, const std::string& url, const std::string& body) {
  const std::string sample = with_parameter("http://host/", "name", value);
  const std::string query = url + '&';
  return query.contains(sample.substr(sample.find('=')) + '&') ||
         query.contains('=' + value + '&') || body.contains('"' + value + '"');
}

bool keeps_rows(WritePolicy policy) {
  return policy == WritePolicy::kAppend || policy == WritePolicy::kMergeByKey;
}

std::string with_bookmark(const Settings& settings, const Bookmark& bookmark) {
  const std::string& url = settings.request.url;
  const auto& incremental = settings.incremental;
  if (!incremental) return url;
  const auto& from = bookmark.value ? bookmark.value : incremental->start;
  return from ? with_parameter(url, incremental->param, *from) : url;
}

}  // namespace

Scrape::Scrape(const Settings& settings, Fetcher& fetcher, Memory memory,
               const StreamTreatment& treatment)
    : settings_(settings),
      fetcher_(fetcher),
      cursor_(keeps_rows(treatment.policy) ? std::move(memory.bookmark) : Bookmark(),
              /*remembers=*/treatment.policy == WritePolicy::kAppend),
      base_url_(with_bookmark(settings, cursor_.since())),
      guard_(settings, std::move(memory.habit), /*replaces=*/!keeps_rows(treatment.policy),
             treatment.has_record_path),
      coverage_(
          settings, memory.knows_next_path,
          /*is_unique=*/!settings.incremental && treatment.policy != WritePolicy::kMergeByKey),
      count_(settings.pagination.start) {
  url_ = settings.pagination.counts() ? url_with(fmt::to_string(count_)) : base_url_;
}

std::optional<Chunk> Scrape::next(std::chrono::milliseconds poll_timeout) {
  try {
    std::optional<Fetched> fetched = fetcher_.fetch(*url_, poll_timeout);
    if (!fetched) return std::nullopt;
    const std::optional<std::string> link = next_link(fetched->response.headers);
    cursor_.begin_page(fetched->asked_at);
    Page page = read_page(std::move(fetched->response), settings_, cursor_, guard_.expectation());
    std::erase_if(page.hints.positions, [&](const Hint& position) {
      return is_echo(position.text, *url_, settings_.request.body);
    });
    guard_.check(page);
    check(page);
    coverage_.add(page);

    seen_urls_.insert(Checksum::of(*url_));
    url_ = page.has_more == false ? std::nullopt : url_after(page, fetched->url, link);
    if (url_ && seen_urls_.contains(Checksum::of(*url_))) {
      if (!page.hints.is_last || page.records > 0) {
        throw_repeat("it leads back to a page that was read already");
      }
      url_.reset();
    }
    if (!url_) coverage_.check(page);
    ++pages_;
    if (page.chunk) {
      page.chunk->offset = bytes_;
      bytes_ += std::ssize(page.chunk->text);
    }
    return std::move(page.chunk);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInterrupted) throw;
    throw error.at(fmt::format("page {} of {}", pages_ + 1, settings_.origin.uri));
  }
}

void Scrape::check(const Page& page) {
  if (page.is_ambiguous && (settings_.pagination.counts() || settings_.incremental)) {
    throw Error(ErrorKind::kConfig, "it has several lists that could be the records",
                "Set the source's records_path to the same as transform.record_field_path.");
  }
  if (page.records == 0) return;
  if (!seen_pages_.insert(page.fingerprint).second) throw_repeat("it repeats an earlier page");
  if (settings_.incremental && !page.has_cursor_field) {
    throw Error(ErrorKind::kConfig,
                fmt::format("no record has a value for {}", settings_.incremental->cursor_field),
                "Set incremental.cursor_field to a key of the records, as the API spells it.");
  }
}

std::optional<std::string> Scrape::url_after(const Page& page, const std::string& url,
                                             const std::optional<std::string>& link) {
  const Pagination& pagination = settings_.pagination;
  const std::string onward = page.next.value_or("");
  switch (pagination.style) {
    case Style::kNone: break;
    case Style::kAutomatic: return follow_hint(page, url);
    case Style::kLinkHeader: return follow(url, link.value_or(""));
    case Style::kNextUrl: return follow(url, onward);
    case Style::kCursor: return onward.empty() ? std::nullopt : std::optional(url_with(onward));
    case Style::kPage:
    case Style::kOffset:
      // A short page is no sign of the end: servers cap the size that they are asked for.
      if (page.records == 0) break;
      count_ += pagination.style == Style::kPage ? 1 : page.records;
      return url_with(fmt::to_string(count_));
  }
  return std::nullopt;
}

/// Nobody has said that this link leads to more of the same, so it must stay with the same server.
std::optional<std::string> Scrape::follow_hint(const Page& page, const std::string& url) {
  const auto& link = page.hints.next_link;
  if (!link || (page.records == 0 && page.hints.is_last)) return std::nullopt;
  empty_pages_in_a_row_ = page.records == 0 ? empty_pages_in_a_row_ + 1 : 0;
  if (empty_pages_in_a_row_ == kMostEmptyPages) {
    throw_repeat(fmt::format("{} pages in a row had a next link but no records", kMostEmptyPages));
  }
  const auto target = resolve(url, link->text).and_then(std::bind_front(keep_encrypted, url));
  if (target && is_same_origin(*target, url)) return target;
  throw Error(
      ErrorKind::kConfig,
      fmt::format("its {} leads to a next page that is not on this server", printable(link->name)),
      "To follow it, set `pagination` to the `link_header` or `next_url` style. " +
          how_to_ignore(*link));
}

std::string Scrape::url_with(std::string_view value) const {
  return with_parameter(base_url_, settings_.pagination.param, value);
}

}  // namespace skippr::http_client
