#include "sources/http_client/coverage.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"

namespace skippr::http_client {
namespace {

[[noreturn]] void refuse(const std::string& message, std::string_view cure,
                         ErrorKind kind = ErrorKind::kRetryable) {
  throw Error(kind, message + ", so records may be missing",
              fmt::format("Nothing of this scrape was loaded. {}", cure));
}

/// `token` is what seems to ask for the next page, if anything does.
std::string how_to_page(const Pagination& pagination, const std::optional<Hint>& token = {}) {
  if (pagination.style == Style::kPage && pagination.start == 1) {
    return "Check `pagination` against the API's manual. If its first page is 0, set "
           "`pagination.start: 0`.";
  }
  if (pagination.style != Style::kAutomatic) return "Check `pagination` against the API's manual.";
  return fmt::format(
      "Set `pagination` as the API's manual describes it, perhaps to {}. If the first page is all "
      "that you want, set `pagination: {{style: none}}`.",
      token && !token->is_header
          ? fmt::format("`{{style: cursor, next_path: {}, param: ...}}`", printable(token->name))
          : "`{style: page}` or `{style: offset}`");
}

bool has_repeats(std::vector<std::uint64_t>& ids) {
  std::ranges::sort(ids);
  return std::ranges::adjacent_find(ids) != ids.end();
}

}  // namespace

Coverage::Coverage(const Settings& settings, bool knows_next_path, bool is_unique)
    : settings_(settings),
      knows_next_path_(knows_next_path),
      checks_ids_((is_unique || settings.pagination.counts()) && settings.follows("id")) {}

void Coverage::add(const Page& page) {
  records_ += page.records;
  pages_ += page.records > 0 ? 1 : 0;
  knows_next_path_ |= page.next.has_value();
  // A record that is deleted meanwhile moves another onto a page that has been read, and lowers
  // the total to match. Only a cursor is safe from that.
  const auto note = [&](std::optional<Hint>& total, const std::optional<Hint>& stated) {
    const bool may_fall = settings_.pagination.style == Style::kCursor;
    if (stated && (!total || (may_fall && stated->number < total->number))) total = stated;
  };
  note(total_records_, page.hints.total_records);
  note(total_pages_, page.hints.total_pages);

  if (!checks_ids_) return;
  // If one page has an id twice, ids do not tell records apart.
  std::vector<std::uint64_t> ids = page.ids;
  checks_ids_ = !has_repeats(ids);
  ids_.append_range(ids);
}

void Coverage::check(const Page& last) {
  const Pagination& pagination = settings_.pagination;
  if (pagination.style == Style::kNone) return;
  check_next_path(last);
  check_for_more(last);
  if (pagination.style == Style::kOffset) {
    check_total(total_records_, records_ + pagination.start, "record");
  } else if (pagination.start <= 1) {
    check_total(total_records_, records_, "record");
    check_total(total_pages_, std::max<std::int64_t>(1, pages_), "page");
  }
  check_ids();
}

void Coverage::check_for_more(const Page& last) const {
  const Pagination& pagination = settings_.pagination;
  const auto says_more = [](const std::string& name) {
    return fmt::format("its {} says that there is more, but nothing leads to the next page",
                       printable(name));
  };
  if (last.has_more == true) refuse(says_more(pagination.has_more_path), how_to_page(pagination));
  if (last.has_more) return;
  const Hints& hints = last.hints;
  const std::optional<Hint> token = hints.next_token ? hints.next_token : unused_position(last);
  std::optional<Hint> more = hints.more;
  // Many an API has a token on every page, to ask for what may come later.
  if (!more && !hints.is_last && last.records > 0) {
    more = hints.next_link ? hints.next_link : token;
  }
  if (!more) return;
  refuse(says_more(more->name),
         fmt::format("{} {}", how_to_page(pagination, token), how_to_ignore(*more)));
}

/// Last pages have positions too, so one counts only if nothing else has been a way to page.
std::optional<Hint> Coverage::unused_position(const Page& last) const {
  const Pagination& pagination = settings_.pagination;
  const bool has_paged = pages_ > 1 || pagination.counts() || !pagination.next_path.empty();
  const bool is_only_page = total_pages_ && total_pages_->number == 1;
  if (last.hints.positions.empty() || last.hints.has_empty_next || has_paged || is_only_page ||
      has_stated_total()) {
    return std::nullopt;
  }
  return last.hints.positions.front();
}

bool Coverage::has_stated_total() const {
  return total_records_ && !total_records_->may_be_of_page && total_records_->number == records_;
}

/// A last page may well lack `next_path`. But until some page has had it, it may be misspelt.
void Coverage::check_next_path(const Page& last) const {
  const std::string& path = settings_.pagination.next_path;
  if (path.empty() || knows_next_path_ || settings_.may_lack(path)) return;
  const bool says_last = last.has_more ? !*last.has_more : last.hints.is_last;
  const bool has_no_token = last.form == PageForm::kObject && last.values.empty();
  if (says_last || has_stated_total() || has_no_token || last.records == 0) return;
  std::vector<std::string> paths(std::from_range, last.values | std::views::keys);
  paths.append_range(last.nulls);
  refuse(fmt::format("no page has had {}, which next_path names", path),
         fmt::format("{}If the name is right, and the API leaves it out of the last page, list it "
                     "under the source's `may_be_absent`.",
                     paths.empty() ? "" : printable(suggest(path, paths)) + ' '),
         ErrorKind::kConfig);
}

void Coverage::check_total(const std::optional<Hint>& total, std::int64_t count,
                           const char* noun) const {
  if (!total || total->number <= count) return;
  refuse(fmt::format("the API's {} tells of {}, but the scrape ends after {}",
                     printable(total->name), counted(total->number, noun), with_commas(count)),
         fmt::format("If records were deleted meanwhile, sync again. {} {}",
                     how_to_page(settings_.pagination), how_to_ignore(*total)));
}

void Coverage::check_ids() {
  if (!checks_ids_ || !has_repeats(ids_)) return;
  refuse(
      "two pages had a record with the same id: the records moved while they were read",
      fmt::format("Sync again. If that keeps happening, have the API sort by something that does "
                  "not change, or use the `cursor` style. {}",
                  how_to_ignore({"id"})));
}

}  // namespace skippr::http_client
