#include "sources/http_client/hints.h"

#include <algorithm>
#include <charconv>
#include <initializer_list>
#include <string_view>

#include <fmt/format.h>

#include "base/text.h"
#include "decode/values/render.h"
#include "sources/http_client/url.h"

namespace skippr::http_client {
namespace {

/// Names are in lower case, with nothing but their letters.
using Names = std::initializer_list<std::string_view>;

constexpr Names kErrors = {"error", "errors", "errorcode", "errormessage", "errormessages"};
constexpr Names kFailureFlags = {"incompleteresults", "timedout"};
constexpr Names kSuccessFlags = {"ok", "success"};
constexpr Names kFailedStatuses = {"error", "fail", "failed", "failure"};
constexpr Names kMoreFlags = {"hasmore",     "hasmoreitems", "hasmorepages",  "hasmoreresults",
                              "hasnext",     "hasnextpage",  "more",          "moreresults",
                              "morerecords", "istruncated",  "moreavailable", "truncated"};
constexpr Names kLastFlags = {"last", "islast", "lastpage", "islastpage"};
constexpr Names kNextLinks = {"next",         "nexturl",       "nexturi",       "nextlink",
                              "nexthref",     "nextpage",      "nextpageurl",   "nextpageuri",
                              "nextpagelink", "odatanextlink", "nextrecordsurl"};
constexpr Names kNextTokens = {"nextcursor", "nexttoken",  "nextpagetoken",    "nextpagecursor",
                               "nextoffset", "nextmarker", "continuationtoken"};
constexpr Names kTotals = {"total",        "totalcount",    "totalresults",
                           "totalitems",   "totalsize",     "totalrecords",
                           "totalentries", "totalelements", "odatacount"};
constexpr Names kPageTotals = {"totalpages", "pagecount"};
/// The objects that speak of the page. Any other holds data, or the records.
constexpr Names kPagingBlocks = {"meta",  "metadata", "paging", "pagination", "page",
                                 "pages", "pageinfo", "links",  "info",       "responsemetadata"};

bool is_among(std::string_view key, Names names) {
  std::string letters = ascii_lower(key);
  std::erase_if(letters, [](char c) { return c < 'a' || c > 'z'; });
  return std::ranges::contains(names, letters);
}

/// Keeps `hint` if it is the first with a whole number for its text.
void note_count(std::optional<Hint>& count, Hint hint) {
  const char* end = hint.text.data() + hint.text.size();
  const auto [stop, error] = std::from_chars(hint.text.data(), end, hint.number);
  if (!count && error == std::errc() && stop == end) count = std::move(hint);
}

bool is_false(const Node& value) { return value.kind() == Kind::kBoolean && value.integer == 0; }

bool tells_of_error(const Node& value) {
  if (is_among(value.key, kErrors) || is_among(value.key, kFailureFlags)) return !is_nothing(value);
  if (is_among(value.key, kSuccessFlags)) return is_false(value);
  return false;
}

/// The path of the object that has `member`, with its final dot.
std::string_view parent_of(const Member& member) {
  return std::string_view(member.path).substr(0, member.path.size() - member.value->key.size());
}

/// The key of that object.
std::string_view parent_key(const Member& member) {
  std::string_view parent = parent_of(member);
  if (!parent.empty()) parent.remove_suffix(1);
  return parent.substr(parent.rfind('.') + 1);
}

bool speaks_of_page(const Member& member, std::span<const Member> lists) {
  const std::string_view parent = parent_of(member);
  return parent.empty() || is_among(parent_key(member), kPagingBlocks) ||
         is_among(parent_key(member), kNextLinks) ||
         std::ranges::any_of(lists,
                             [&](const Member& list) { return list.path.starts_with(parent); });
}

void note_flag(Hints& hints, const Node& value, const Hint& hint) {
  const bool means_more = is_among(value.key, kMoreFlags);
  if (!means_more && !is_among(value.key, kLastFlags)) return;
  const bool is_flag = value.kind() == Kind::kBoolean || value.text == "true" ||
                       value.text == "false" || (means_more && value.text == "1");
  if (!is_flag) return;
  if (means_more == is_nothing(value)) {
    hints.is_last = true;
  } else {
    hints.more = hint;
  }
}

void note_next(Hints& hints, const Member& member, const Hint& hint) {
  if (is_nothing(*member.value)) return;
  const bool may_be_link =
      is_among(member.value->key, kNextLinks) || is_among(parent_key(member), kNextLinks);
  const bool is_link =
      hint.text.starts_with('/') || hint.text.contains("://") || hint.text.contains('?');
  if (may_be_link && is_link) {
    if (!hints.next_link) hints.next_link = hint;
  } else if (may_be_link || is_among(member.value->key, kNextTokens)) {
    hints.next_token = hint;
  }
}

}  // namespace

bool is_nothing(const Node& value) {
  if (is_nested(value.kind())) return value.size == 1;
  if (value.kind() == Kind::kBoolean) return value.integer == 0;
  return value.is_null() || value.text.empty() || value.text == "0" || value.text == "false";
}

Hints read_hints(const http::Headers& headers, const Settings& settings) {
  Hints hints;
  if (const auto link = next_link(headers); link && settings.heeds("Link")) {
    hints.next_link = {"Link", *link};
  }
  for (const auto& [name, value] : headers) {
    if (!settings.heeds(name)) continue;
    if (is_among(name, {"xtotal", "xtotalcount", "xwptotal"})) {
      note_count(hints.total_records, {name, value});
    } else if (is_among(name, {"xtotalpages", "xwptotalpages"})) {
      note_count(hints.total_pages, {name, value});
    } else if (is_among(name, {"contentrange"}) && !value.starts_with("bytes")) {
      note_count(hints.total_records, {name, value.substr(value.find('/') + 1)});
    } else if (is_among(name, {"xnextpage", "xnextcursor", "xmscontinuation"}) && !value.empty()) {
      hints.next_token = {name, value};
    }
  }
  return hints;
}

void add_hints(Hints& hints, std::span<const Member> members, std::span<const Member> lists,
               const Settings& settings) {
  // It is often the size of the page, so any other total outranks it.
  std::optional<Hint> count;
  std::string scratch;
  for (const Member& member : members) {
    const Node& value = *member.value;
    if (!settings.heeds(member.path) || !speaks_of_page(member, lists)) continue;
    const auto hint = [&] { return Hint{member.path, std::string(to_text(value, scratch))}; };
    const bool has_failed = value.key == "status" && is_among(value.text, kFailedStatuses);
    if (parent_of(member).empty() && (has_failed || tells_of_error(value))) hints.error = hint();
    if (is_nested(value.kind())) continue;
    note_flag(hints, value, hint());
    // An object with no list is a record, whose `total` or `next` is data.
    if (lists.empty()) continue;
    note_next(hints, member, hint());
    if (is_among(value.key, kTotals)) note_count(hints.total_records, hint());
    if (is_among(value.key, kPageTotals)) note_count(hints.total_pages, hint());
    if (value.key == "count") note_count(count, hint());
  }
  if (!hints.total_records) hints.total_records = std::move(count);
}

std::string how_to_ignore(const Hint& hint) {
  return fmt::format("If {} means something else, list it under the source's `ignored_hints`.",
                     printable(hint.name));
}

}  // namespace skippr::http_client
