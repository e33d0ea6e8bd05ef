#include "sources/http_client/hints.h"

#include <algorithm>
#include <charconv>
#include <set>
#include <string_view>

#include <fmt/format.h>

#include "base/text.h"
#include "decode/values/render.h"
#include "sources/http_client/url.h"

namespace skippr::http_client {
namespace {

/// In lower case, with a space between them.
using Words = std::string_view;

constexpr Words kNouns = "s of data result item record hit entry entries element row doc object";
constexpr Words kLinkWords = "page url uri link href records results";
constexpr std::size_t kLongestName = 48;

/// A key or a short text, read as a run of words whatever its casing and punctuation.
class Name {
 public:
  explicit Name(std::string_view text) : letters_(ascii_lower(text)) {
    std::erase_if(letters_, [](char c) { return c > 0 && c < 0x7f && (c < 'a' || c > 'z'); });
  }

  /// Without a namespace, as in "hydra:next" and "@odata.count".
  static Name of_key(std::string_view key) { return Name(key.substr(key.find_last_of(":.") + 1)); }

  /// Whether it has one or more of `needed`, and nothing else but `allowed`, in any order.
  bool says(Words needed, Words allowed = "") const {
    if (letters_.size() > kLongestName) return false;
    // Bit n is set if the first n letters are such words: without a needed one, and with one.
    std::uint64_t without = 1;
    std::uint64_t with = 0;
    for (std::size_t at = 0; at < letters_.size(); ++at) {
      const std::uint64_t here = std::uint64_t{1} << at;
      if (((without | with) & here) == 0) continue;
      const std::uint64_t allowed_ends = ends_of(allowed, at);
      if ((without & here) != 0) without |= allowed_ends;
      if ((with & here) != 0) with |= allowed_ends;
      with |= ends_of(needed, at);
    }
    return (with >> letters_.size() & 1) != 0;
  }

  bool contains(std::string_view word) const { return letters_.contains(word); }
  const std::string& letters() const { return letters_; }

 private:
  /// A bit for the end of each of `words` that starts `at` this letter.
  std::uint64_t ends_of(Words words, std::size_t at) const {
    std::uint64_t ends = 0;
    while (!words.empty()) {
      const std::string_view word = words.substr(0, words.find(' '));
      if (std::string_view(letters_).substr(at).starts_with(word)) {
        ends |= std::uint64_t{1} << (at + word.size());
      }
      words.remove_prefix(std::min(words.size(), word.size() + 1));
    }
    return ends;
  }

  std::string letters_;
};

/// Keeps `hint` if it is the first with a whole number for its text.
void note_count(std::optional<Hint>& count, Hint hint) {
  const char* end = hint.text.data() + hint.text.size();
  const auto [stop, error] = std::from_chars(hint.text.data(), end, hint.number);
  if (!count && error == std::errc() && stop == end) count = std::move(hint);
}

bool is_false(const Node& value) { return value.kind() == Kind::kBoolean && value.integer == 0; }

bool is_numeral(char c) { return c >= '0' && c <= '9'; }

bool looks_like_link(std::string_view text) {
  return text.starts_with('/') || text.contains("://") || text.contains('?');
}

bool says_success(std::string_view text) {
  return text == "200" || text == "204" ||
         Name(text).says("ok success succeeded none noerror", "s ful fully request operation");
}

/// As in "ZERO_RESULTS" and "No more data."
bool says_empty(std::string_view text) {
  return Name(text).says("no zero empty end",
                         fmt::format("{} more new found matching content page list", kNouns));
}

bool names_error(const Name& name) {
  return name.says("error err", "s code no num id msg message text str description detail reason");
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

/// Whether an object of this name speaks of the page. Any other holds data, or the records.
bool names_paging_block(const Name& name) {
  return name.says("meta paging pagination pager page pages links info view cursor",
                   "data response result search");
}

std::string_view text_under(const Node& object, Words keys) {
  for (const Node& member : Children(object)) {
    if (Name(member.key).says(keys)) return member.text;
  }
  return {};
}

std::string_view relation_of(const Node& link) { return text_under(link, "rel relation"); }
std::string_view target_of(const Node& link) { return text_under(link, "href url uri"); }

/// Reads the members of a page that is one object.
class HintReader {
 public:
  HintReader(Hints& hints, std::span<const Member> members, std::span<const Member> lists,
             const Settings& settings, bool is_envelope)
      : hints_(hints), lists_(lists), settings_(settings), is_envelope_(is_envelope) {
    for (const Member& list : lists) {
      const Name name = Name::of_key(list.value->key);
      has_plain_list_ |= name.says(kNouns) || name.says("value", "s");
      if (lists.size() == 1) nouns_ += ' ' + name.letters();
    }
    for (const Member& member : members) {
      const Node& value = *member.value;
      const Name name = Name::of_key(value.key);
      if (name.says("id")) identified_.insert(parent_of(member));
      has_clear_code_ |= parent_of(member).empty() && names_error(name) &&
                         (name.contains("code") || name.contains("no")) && value.text == "0";
    }
  }

  void read(const Member& member) {
    if (!settings_.follows(member.path)) return;
    const Node& value = *member.value;
    const Name name = Name::of_key(value.key);
    const Name parent = Name::of_key(parent_key(member));
    const bool is_top = parent_of(member).empty();
    if (is_top && tells_of_error(name, value)) hints_.error = hint_of(member);
    if (is_top || parent.says("meta status response resp header head error", "s data base info")) {
      note_status(name, member);
    }
    const bool is_in_block = names_paging_block(parent);
    const bool is_in_next = parent.says("next", kLinkWords);
    const auto is_beside = [&](const Member& list) {
      return list.path.starts_with(parent_of(member));
    };
    if (!is_top && !is_in_block && !is_in_next && std::ranges::none_of(lists_, is_beside)) return;

    note_flag(name, member);
    if (!lists_.empty() || !settings_.may_be_absent.empty()) note_relations(member);
    // An object with no list is a record, whose `total` or `next` is data.
    if (lists_.empty()) return;
    note_next(name, member, is_in_next);
    note_total(name, member);
    // A record with a list in it may well have `pages`, `done` or an `offset`.
    const bool may_be_record =
        identified_.contains(parent_of(member)) || (!is_envelope_ && !has_plain_list_);
    if (is_in_block || (is_envelope_ && is_top) || !may_be_record) note_plain_words(name, member);
  }

  void finish() {
    if (hints_.total_records || !count_) return;
    hints_.total_records = std::move(count_);
    hints_.total_records->may_be_of_page = true;
  }

 private:
  Hint hint_of(const Member& member) {
    return {member.path, std::string(to_text(*member.value, scratch_))};
  }

  bool tells_of_error(const Name& name, const Node& value) const {
    if (name.says("ok success", "is")) return is_false(value);
    if (name.says("status stat")) return Name(value.text).says("error fail", "ed ure");
    if (name.says("incomplete timedout", "results")) return !is_nothing(value);
    if (!names_error(name) || is_nothing(value) || says_success(value.text)) return false;
    return !has_clear_code_ || !(name.contains("msg") || name.letters().ends_with("message"));
  }

  void note_status(const Name& name, const Member& member) {
    const Node& value = *member.value;
    constexpr Words kOwners =
        "s http api response resp res return ret result biz sub status error err";
    const bool is_code = name.says("code status stat state ret rc errno success ok", kOwners);
    const bool is_message =
        names_error(name) || name.says(
                                 "message msg reason detail description info information "
                                 "note notice warning result",
                                 kOwners);
    if (is_nested(value.kind())) {
      if (!name.says("message warning error", "s") || is_nothing(value)) return;
    } else if (is_code ? value.text.empty() : !is_message || is_nothing(value)) {
      return;
    }
    Status status{.hint = hint_of(member)};
    for (const std::string& word : split(status.hint.text, ' ')) {
      // The numbers in a message are counts, times and ids.
      if (is_code || std::ranges::none_of(word, is_numeral)) status.gist += word;
    }
    if (status.gist.empty()) return;
    const std::string& text = status.hint.text;
    status.is_harmless = says_success(text) || says_empty(text);
    status.is_http_failure = is_code && text.size() == 3 && std::ranges::all_of(text, is_numeral) &&
                             (text[0] == '4' || text[0] == '5');
    hints_.statuses.push_back(std::move(status));
  }

  void note_flag(const Name& name, const Member& member) {
    const Node& value = *member.value;
    const bool means_more =
        name.says("more hasnext truncated", fmt::format("{} has is page available exist", kNouns));
    const bool is_flag = value.text == "true" || value.text == "false" ||
                         value.kind() == Kind::kBoolean || (means_more && value.text == "1");
    if (!is_flag) return;
    if (!means_more &&
        !name.says("last endof finalpage", fmt::format("{} is page batch stream list", kNouns))) {
      return;
    }
    if (means_more == is_nothing(value)) {
      hints_.is_last = true;
    } else {
      hints_.more = hint_of(member);
    }
  }

  void note_relations(const Member& member) {
    if (!is_list_of_links(*member.value) || member.path == settings_.records_path) return;
    for (const Node& link : Children(*member.value)) {
      if (!hints_.next_link && Name(relation_of(link)).says("next", "page") &&
          !target_of(link).empty()) {
        hints_.next_link = {member.path, std::string(target_of(link))};
      }
    }
  }

  void note_next(const Name& name, const Member& member, bool is_in_next) {
    const Node& value = *member.value;
    if (is_nested(value.kind())) return;
    const bool may_be_link = is_in_next || name.says("next", kLinkWords);
    if (!may_be_link && !name.says("next continuation", "page cursor token offset marker")) return;
    if (is_nothing(value)) {
      hints_.has_empty_next = true;
    } else if (!may_be_link || !looks_like_link(value.text)) {
      hints_.next_token = hint_of(member);
    } else if (!hints_.next_link) {
      hints_.next_link = hint_of(member);
    }
  }

  void note_total(const Name& name, const Member& member) {
    const Node& value = *member.value;
    if (name.contains("page")) {
      if (name.says("total count last", "page s number") ||
          name.says("numpages nbpages ofpages", "total num number")) {
        note_count(hints_.total_pages, hint_of(member));
      }
    } else if (name.says("total found matched", nouns_ + " count size num nb number")) {
      const bool is_wrapped = value.kind() == Kind::kStruct;
      note_count(hints_.total_records,
                 is_wrapped ? Hint{member.path, std::string(text_under(value, "value"))}
                            : hint_of(member));
    } else if (name.says("filtered", nouns_ + " total count")) {
      // Any other total is from before the request's filter.
      std::optional<Hint> filtered;
      note_count(filtered, hint_of(member));
      if (filtered && filtered->number > 0) hints_.total_records = std::move(filtered);
    } else if (name.says("count")) {
      note_count(count_, hint_of(member));
    }
  }

  /// Words that speak of paging only where they are known not to be a record's own.
  void note_plain_words(const Name& name, const Member& member) {
    const Node& value = *member.value;
    if (is_false(value) && name.says("done complete finished", "is d")) {
      hints_.more = hint_of(member);
    }
    if (is_nothing(value)) return;
    if (name.says("pages")) note_count(hints_.total_pages, hint_of(member));
    if (name.says("count num nb numberof", nouns_) && !name.says("num")) {
      std::optional<Hint> count;
      note_count(count, hint_of(member));
      if (count && (!count_ || count->number > count_->number)) count_ = std::move(count);
    }
    if (name.says("afterurl afterlink") && looks_like_link(value.text)) {
      if (!hints_.next_link) hints_.next_link = hint_of(member);
    } else if (is_position(name, value)) {
      hints_.positions.push_back(hint_of(member));
    }
  }

  bool is_position(const Name& name, const Node& value) const {
    if (value.kind() == Kind::kStruct &&
        (names_paging_block(name) || name.says("next", kLinkWords))) {
      return false;
    }
    if (name.says("offset")) {
      // A number is mostly the request's own, and one with a sign is a time zone.
      const auto ends_there = [&](const Member& list) {
        std::size_t length = 0;
        for ([[maybe_unused]] const Node& record : Children(*list.value)) ++length;
        return value.text == fmt::to_string(length);
      };
      return value.text.find_first_not_of("0123456789+-:.") != std::string_view::npos ||
             std::ranges::any_of(lists_, ends_there);
    }
    return name.says(
        "next after cursor continue continuation marker bookmark scroll resume lastevaluated "
        "lastkey pagetoken pagingtoken paginationtoken pagingstate pagestate",
        "page paging pagination token key id last end search starting offset index position batch "
        "number record");
  }

  Hints& hints_;
  std::span<const Member> lists_;
  const Settings& settings_;
  bool is_envelope_;
  /// A list has a name such as `data` or `results`.
  bool has_plain_list_ = false;
  /// An error code is zero, so the message beside it tells of no error.
  bool has_clear_code_ = false;
  /// What the records may be called, their list's name included.
  std::string nouns_{kNouns};
  /// The objects that have an `id`, as parent_of() spells them.
  std::set<std::string_view> identified_;
  /// It is often the size of the page, so any other total outranks it.
  std::optional<Hint> count_;
  std::string scratch_;
};

}  // namespace

bool is_nothing(const Node& value) {
  if (is_nested(value.kind())) return value.size == 1;
  if (value.kind() == Kind::kBoolean) return value.integer == 0;
  return value.is_null() || value.text.find_first_not_of('0') == std::string_view::npos ||
         value.text == "false";
}

Hints read_hints(const http::Headers& headers, const Settings& settings) {
  Hints hints;
  if (const auto link = next_link(headers); link && settings.follows("Link")) {
    hints.next_link = {"Link", *link};
  }
  for (const auto& [name, value] : headers) {
    if (!settings.follows(name)) continue;
    const Name words(name);
    if (words.says("totalpages pagecount", "x wp pagination")) {
      note_count(hints.total_pages, {name, value});
    } else if (words.says("total", "x wp pagination count records results items")) {
      note_count(hints.total_records, {name, value});
    } else if (words.says("contentrange") && !value.starts_with("bytes")) {
      note_count(hints.total_records, {name, value.substr(value.find('/') + 1)});
    } else if (words.says("next continuation", "x ms page cursor token") && !value.empty()) {
      hints.next_token = {.name = name, .text = value, .is_header = true};
    }
  }
  return hints;
}

bool is_list_of_links(const Node& value) {
  if (value.kind() != Kind::kList || value.size == 1 ||
      !Name::of_key(value.key).says("link", "s")) {
    return false;
  }
  for (const Node& link : Children(value)) {
    if (relation_of(link).empty()) return false;
  }
  return true;
}

void add_hints(Hints& hints, std::span<const Member> members, std::span<const Member> lists,
               const Settings& settings, bool is_envelope) {
  HintReader reader(hints, members, lists, settings, is_envelope);
  for (const Member& member : members) reader.read(member);
  reader.finish();
}

std::string how_to_ignore(const Hint& hint) {
  return fmt::format("If {} means something else, list it under the source's `ignored_hints`.",
                     printable(hint.name));
}

}  // namespace skippr::http_client
