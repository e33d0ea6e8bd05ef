#include "sources/http_client/page.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/checksum.h"
#include "base/error.h"
#include "base/text.h"
#include "decode/formats/json_framer.h"
#include "decode/formats/json_parser.h"
#include "decode/values/render.h"

namespace skippr::http_client {
namespace {

/// The pipeline's own limits come later.
constexpr Limits kLoosestLimits{.max_record_bytes = SIZE_MAX, .max_nesting = 1000};
constexpr int kNoContent = 204;

/// A key may have dots of its own, as "@odata.nextLink" does. Null if `path` is empty.
const Node* find(const Node& object, std::string_view path) {
  if (object.kind() != Kind::kStruct || path.empty()) return nullptr;
  for (const Node& member : Children(object)) {
    if (!path.starts_with(member.key)) continue;
    const std::string_view rest = path.substr(member.key.size());
    if (rest.empty()) return &member;
    if (const Node* below = rest[0] == '.' ? find(member, rest.substr(1)) : nullptr) return below;
  }
  return nullptr;
}

void collect_members(const Node& object, const std::string& prefix, std::vector<Member>& members) {
  for (const Node& member : Children(object)) {
    const std::string path = prefix + std::string(member.key);
    members.push_back({path, &member});
    if (member.kind() == Kind::kStruct) collect_members(member, path + '.', members);
  }
}

bool could_hold_records(const Member& member) {
  const Node& list = *member.value;
  return list.kind() == Kind::kList && !is_list_of_links(list) &&
         (list.size == 1 || (*Children(list).begin()).kind() == Kind::kStruct);
}

std::int64_t count_children(const Node& parent) {
  std::int64_t count = 0;
  for ([[maybe_unused]] const Node& child : Children(parent)) ++count;
  return count;
}

void copy_without(const Node& node, const std::set<const Node*>& left_out, Tape& tape) {
  if (left_out.contains(&node)) return;
  if (!is_nested(node.kind())) {
    tape.copy(node, node.key);
    return;
  }
  const std::size_t container = tape.open(node.key, node.kind());
  for (const Node& child : Children(node)) copy_without(child, left_out, tape);
  tape.close(container);
}

PageForm form_of(std::string_view text, bool expects_lines) {
  if (text.empty()) return PageForm::kEmpty;
  if (text.starts_with('[')) return PageForm::kArray;
  if (expects_lines) return PageForm::kLines;
  JsonFramer framer(text, {}, kLoosestLimits.max_nesting, /*complete=*/true);
  return framer.seek() && framer.take() && !framer.seek() ? PageForm::kObject : PageForm::kLines;
}

class Inspector final : public RecordSink {
 public:
  Inspector(const Settings& settings, Cursor& cursor, Page& page, bool has_record_path)
      : settings_(settings), cursor_(cursor), page_(page), has_record_path_(has_record_path) {}

  void accept(const Node& document, std::string_view raw) override {
    read_paging(document);
    if (!std::exchange(has_parsed_, true) && page_.form == PageForm::kLines)
      read_first_line(document);
    ends_badly_ = false;
    if (page_.form == PageForm::kObject) {
      read_object(document);
    } else if (settings_.records_path.empty()) {
      note(document);
    } else if (const Node* records = find(document, settings_.records_path)) {
      note_all(*records);
    }
    keep(document, raw);
  }

  void reject(Failure failure, std::string_view raw) override {
    if (!failure_) failure_ = std::move(failure);
    ends_badly_ = true;
    ++page_.records;
    checksum_.update(raw);
    kept_.emplace_back(raw);
  }

  void declare(const Node& /*specimen*/) override {}

  void finish() {
    const std::string_view text = page_.chunk->text;
    if (failure_ && !has_parsed_) {
      throw Error(ErrorKind::kRetryable, "the reply has no JSON objects: " + failure_->reason,
                  "Check that `url` names the API and not a web page.");
    }
    if (ends_badly_ && page_.form == PageForm::kLines && !text.ends_with('\n') &&
        !text.ends_with('}')) {
      throw Error(ErrorKind::kRetryable, "the reply breaks off inside a record");
    }
    // What surrounds the records may change each time, with a clock or the number asked for.
    page_.fingerprint = settings_.pagination.counts() ? checksum_.digest() : Checksum::of(text);
    if (repeats_ == 0) return;
    if (repeats_ == page_.records) {
      page_.chunk.reset();
    } else if (page_.form == PageForm::kArray) {
      page_.chunk->set_text(fmt::format("[{}]", fmt::join(kept_, ",\n")));
    } else {
      page_.chunk->set_text(fmt::format("{}\n", fmt::join(kept_, "\n")));
    }
  }

 private:
  void read_paging(const Node& document) {
    if (const Node* more = find(document, settings_.pagination.has_more_path)) {
      page_.has_more = !is_nothing(*more);
    }
    if (const Node* next = find(document, settings_.pagination.next_path)) {
      const bool is_no = next->is_null() || (next->kind() == Kind::kBoolean && next->integer == 0);
      page_.next = std::string(is_no ? std::string_view() : to_text(*next, scratch_));
    }
  }

  void read_first_line(const Node& document) {
    for (const Node& member : Children(document)) page_.record_keys.emplace(member.key);
  }

  void read_object(const Node& object) {
    std::vector<Member> members;
    collect_members(object, "", members);
    const std::string& named = settings_.records_path;
    std::vector<Member> lists;
    for (const Member& member : members) {
      const Node& value = *member.value;
      page_.has_inner_objects |= value.kind() == Kind::kStruct;
      if (named.empty() ? could_hold_records(member)
                        : member.path == named && is_nested(value.kind())) {
        lists.push_back(member);
        page_.lists[member.path] = count_children(value);
      } else if (value.is_null()) {
        page_.nulls.insert(member.path);
      } else if (value.kind() != Kind::kBoolean && !value.text.empty()) {
        page_.values[member.path] = value.text;
      }
    }
    page_.is_envelope = has_record_path_ || !named.empty() || settings_.pagination.counts();
    add_hints(page_.hints, members, lists, settings_, page_.is_envelope);
    if (is_incremental_record(object)) {
      page_.lists.clear();
      note(object);
    } else if (lists.size() > 1) {
      page_.is_ambiguous = true;
      page_.records = std::ranges::max(page_.lists | std::views::values);
    } else if (lists.size() == 1) {
      note_all(*lists.front().value);
    } else if (named.empty() && !page_.values.empty()) {
      note(object);
    }
  }

  /// Whether the object is one row with a cursor of its own, so that its lists are only data.
  bool is_incremental_record(const Node& object) const {
    return settings_.incremental && !has_record_path_ && settings_.records_path.empty() &&
           !settings_.pagination.counts() &&
           find(object, settings_.incremental->cursor_field) != nullptr;
  }

  void note_all(const Node& records) {
    if (records.kind() == Kind::kList) {
      for (const Node& record : Children(records)) note(record);
    } else if (!records.is_null()) {
      note(records);
    }
  }

  void note(const Node& record) {
    ++page_.records;
    if (settings_.pagination.counts()) checksum_.update(to_json(record));
    if (const Node* id = find(record, "id"); id != nullptr && !id->text.empty()) {
      page_.ids.push_back(Checksum::of(id->text));
    }
    if (!settings_.incremental) return;
    const Node* field = find(record, settings_.incremental->cursor_field);
    const std::string_view value = field != nullptr ? field->text : std::string_view();
    page_.has_cursor_field |= !value.empty();
    if (!cursor_.admit(record, value)) repeated_.insert(&record);
  }

  /// Keeps what the document has besides repeated records.
  void keep(const Node& document, std::string_view raw) {
    if (!settings_.incremental) return;
    if (repeated_.empty()) {
      kept_.emplace_back(raw);
    } else if (!repeated_.contains(&document)) {
      Tape rest;
      copy_without(document, repeated_, rest);
      kept_.push_back(to_json(rest.root()));
    }
    repeats_ += std::ssize(std::exchange(repeated_, {}));
  }

  const Settings& settings_;
  Cursor& cursor_;
  Page& page_;
  bool has_record_path_;
  Checksum checksum_;
  std::string scratch_;
  bool has_parsed_ = false;
  bool ends_badly_ = false;
  std::optional<Failure> failure_;
  /// The records of the present document that have been loaded before.
  std::set<const Node*> repeated_;
  std::int64_t repeats_ = 0;
  std::vector<std::string> kept_;
};

}  // namespace

Page read_page(http::Response response, const Settings& settings, Cursor& cursor,
               Expectation expected) {
  const std::string type = ascii_lower(response.header("Content-Type").value_or(""));
  const bool says_lines = type.contains("ndjson") || type.contains("jsonl");
  Page page{.may_be_empty = says_lines || response.status == kNoContent,
            .hints = read_hints(response.headers, settings)};
  if (response.body.starts_with("\xef\xbb\xbf")) response.body.erase(0, 3);
  Chunk& chunk = page.chunk.emplace();
  chunk.set_text(std::move(response.body));
  const std::string_view text = trim(chunk.text);
  page.form = form_of(text, says_lines || expected.has_lines);
  const JsonShape layout{.arrays = page.form == PageForm::kArray};
  if (layout.arrays && !text.ends_with(']')) {
    throw Error(ErrorKind::kRetryable, "the reply breaks off inside its array");
  }
  chunk.content = layout;
  Inspector inspector(settings, cursor, page, expected.has_record_path);
  parse_json(chunk.text, layout, kLoosestLimits, inspector);
  inspector.finish();
  return page;
}

}  // namespace skippr::http_client
