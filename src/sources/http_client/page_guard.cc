#include "sources/http_client/page_guard.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/checksum.h"
#include "base/error.h"
#include "base/text.h"

namespace skippr::http_client {
namespace {

constexpr std::size_t kMostNames = 200;
/// Among Habit::statuses once there have been records, even with no status beside them.
constexpr const char* kHadRecords = "records";

std::string digest_of(std::string_view text) { return fmt::format("{:x}", Checksum::of(text)); }
std::string digest_of(const Status& status) {
  return digest_of(status.hint.name + '=' + status.gist);
}

void remember(std::set<std::string>& known, const std::ranges::range auto& names) {
  for (const std::string& name : names) {
    if (known.size() < kMostNames) known.insert(name);
  }
}

[[noreturn]] void refuse_page(const std::string& message, std::string_view cure) {
  throw Error(ErrorKind::kRetryable, message,
              fmt::format("Nothing of this scrape was loaded. {}", cure));
}

}  // namespace

PageGuard::PageGuard(const Settings& settings, Habit habit, bool replaces, bool has_record_path)
    : settings_(settings),
      habit_(std::move(habit)),
      replaces_(replaces),
      has_record_path_(has_record_path) {
  if (settings.pagination.style == Style::kNone) habit_ = Habit{.statuses = habit_.statuses};
}

void PageGuard::check(Page& page) {
  if (const auto& error = page.hints.error) {
    refuse_page(fmt::format("it has an error in place of records, or of some of them ({}: {})",
                            printable(error->name), settings_.secrets.quote(error->text)),
                how_to_ignore(*error));
  }
  switch (page.form) {
    case PageForm::kEmpty: check_empty(page); break;
    case PageForm::kLines: check_line(page); break;
    case PageForm::kObject: check_object(page); break;
    case PageForm::kArray: break;
  }
  check_statuses(page);
  learn_statuses(page);
  learn(page);
}

void PageGuard::check_empty(const Page& page) const {
  // JSON lines have no other way to say that nothing more has come.
  const bool may_be_lines =
      !habit_.has_arrays && habit_.lists.empty() && (!is_first_ || settings_.incremental);
  const bool would_empty_table = is_first_ && replaces_;
  if (settings_.may_lack("body") || ((page.may_be_empty || may_be_lines) && !would_empty_table))
    return;
  refuse_page(
      "it has no body, not even an empty list",
      "If that is how the API says that it has no records, set the source's `may_be_absent: "
      "[body]`.");
}

void PageGuard::check_line(const Page& page) const {
  const auto is_known = [&](const std::string& key) { return habit_.line_keys.contains(key); };
  if (page.records != 1 || !expects_lines() || std::ranges::any_of(page.record_keys, is_known)) {
    return;
  }
  refuse_page(
      fmt::format("it is one object that is unlike the records before it ({})",
                  settings_.secrets.quote(fmt::to_string(fmt::join(page.record_keys, ", ")))),
      "Fetch the page yourself to see whether it is an error. If it is none, set `pagination: "
      "{style: none}` to take any reply as it is.");
}

void PageGuard::check_object(Page& page) const {
  if (habit_.has_arrays && settings_.records_path.empty()) {
    refuse_page(
        "it is one object, where arrays of records came before",
        "If that is no error, set `pagination: {style: none}` to take any reply as it is. If "
        "the API has changed for good, use RESET PIPELINE.");
  }
  const std::set<std::string> paths =
      settings_.records_path.empty() ? habit_.lists : std::set{settings_.records_path};
  const auto is_there = [&](const std::string& path) {
    return page.lists.contains(path) || has_null_list(page, path);
  };
  if (paths.empty()) return;
  if (!std::ranges::any_of(paths, is_there) && !is_familiar_row(page)) check_absence(page, paths);
  if (page.lists.empty()) page.records = 0;
}

/// The page has none of the lists at `paths`.
void PageGuard::check_absence(Page& page, const std::set<std::string>& paths) const {
  std::set<std::string> needed = paths;
  std::erase_if(needed, [&](const std::string& path) { return settings_.may_lack(path); });
  const std::string lack =
      fmt::format("it has no records under {}, not even an empty list",
                  printable(fmt::to_string(fmt::join(needed.empty() ? paths : needed, " or "))));
  const bool may_have_other_path = has_record_path_ && settings_.records_path.empty();
  constexpr std::string_view kNamePath =
      "Set the source's records_path to the same as transform.record_field_path.";
  if (!needed.empty()) {
    refuse_page(
        lack,
        fmt::format(
            "Fetch the page yourself to see whether it is an error. If the API "
            "leaves out an empty list, put its path under the source's "
            "`may_be_absent`.{}",
            may_have_other_path ? fmt::format(" Are the records elsewhere? {}", kNamePath) : ""));
  }
  if (!has_record_path_ || !page.lists.empty()) return;
  if (may_have_other_path && page.has_inner_objects) {
    refuse_page(lack + ", but has an object that could be a record", kNamePath);
  }
  page.chunk.reset();
}

/// No list of codes holds for every API, so they are compared with those that came with records.
void PageGuard::check_statuses(const Page& page) const {
  const bool is_paged = !is_first_ || page.next.has_value();
  if (!page.is_envelope && !is_paged) return;
  const auto has_records = [&](const std::string& path) {
    return page.lists.contains(path) && page.lists.at(path) > 0;
  };
  const bool is_empty = page.records == 0 ||
                        (!habit_.lists.empty() && std::ranges::none_of(habit_.lists, has_records));
  const bool can_compare = habit_.statuses.contains(kHadRecords);
  for (const Status& status : page.hints.statuses) {
    const Hint& hint = status.hint;
    if (status.is_harmless || habit_.statuses.contains(digest_of(status))) continue;
    // Zero mostly means success, but means failure where records have come with a one.
    if (hint.text == "0" && !habit_.statuses.contains(digest_of(hint.name))) continue;
    if (status.is_http_failure ? is_empty || can_compare : is_empty && can_compare) {
      refuse_page(
          fmt::format("it may be an error: {}its {} ({}) is not what pages with records have had",
                      is_empty ? "it has no records, and " : "", printable(hint.name),
                      settings_.secrets.quote(hint.text)),
          "If it is one, sync again later. " + how_to_ignore(hint));
    }
  }
}

void PageGuard::learn_statuses(const Page& page) {
  if (std::ranges::none_of(page.lists, [](const auto& list) { return list.second > 0; })) return;
  if (!std::exchange(has_met_records_, true)) habit_.statuses = {kHadRecords};
  for (const Status& status : page.hints.statuses) {
    remember(habit_.statuses, std::array{digest_of(status.hint.name), digest_of(status)});
  }
}

/// Whether the reply is one row, like those before it but for a list, which is only data then. An
/// error in its place would lack most of their values.
bool PageGuard::is_familiar_row(const Page& page) const {
  const bool is_paged = !is_first_ || settings_.pagination.style != Style::kAutomatic;
  if (has_record_path_ || !settings_.records_path.empty() || is_paged) return false;
  const auto is_there = [&](const std::string& path) { return page.values.contains(path); };
  return 2 * std::ranges::count_if(habit_.row_values, is_there) > std::ssize(habit_.row_values);
}

/// Null is how many an API says that there are no more. Beside something new, it may be an error.
bool PageGuard::has_null_list(const Page& page, const std::string& path) const {
  const auto is_known = [&](const std::string& other) { return value_paths_.contains(other); };
  return page.nulls.contains(path) &&
         (is_first_ ? !replaces_ : std::ranges::all_of(page.values | std::views::keys, is_known));
}

void PageGuard::learn(const Page& page) {
  is_first_ = false;
  value_paths_.insert_range(page.values | std::views::keys);
  remember(habit_.line_keys, page.record_keys);
  if (!has_record_path_ && !page.lists.empty())
    remember(habit_.row_values, page.values | std::views::keys);
  if (page.records == 0) return;
  habit_.has_arrays = page.form == PageForm::kArray;
  habit_.lists.clear();
  for (const auto& [path, length] : page.lists) {
    if (length > 0) habit_.lists.insert(path);
  }
}

}  // namespace skippr::http_client
