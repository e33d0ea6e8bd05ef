#include "decode/router.h"

#include <algorithm>
#include <memory>
#include <set>
#include <span>
#include <utility>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "decode/direct/direct_sink.h"
#include "decode/formats/json_types.h"
#include "decode/path_fields.h"
#include "decode/redactor.h"
#include "decode/transformer.h"
#include "decode/values/render.h"
#include "schema/names.h"

namespace skippr {
namespace {

class Router final : public DirectSink {
 public:
  Router(const Chunk& chunk, std::string_view stream, const DecodeRules& rules, TableSink& sink)
      : chunk_(chunk),
        stream_(stream),
        all_rules_(rules),
        rules_(rules.transform),
        max_record_bytes_(rules.limits.max_record_bytes),
        sink_(sink),
        transformer_(rules.transform),
        record_path_(rules.for_table(stream).record_path),
        unwraps_(!record_path_.empty() && !chunk.unwrapped),
        line_(chunk.first_line) {
    if (const auto* json = std::get_if<JsonShape>(&chunk.content)) json_types_ = json->types;
    if (chunk.path_fields && !chunk.path_fields->empty()) {
      path_fields_.emplace(*chunk.path_fields, rules, stream);
    }
    if (!rules_.dropped.empty()) redactor_.emplace(rules_);
    for (const InjectedField& field : rules_.injected) {
      injected_.emplace_back(Path{column_name(field.key)}, field.value);
    }
    passes_unchanged_ = !unwraps_ && !has_checks_ && !rules_.flatten && !path_fields_ &&
                        rules_.namespace_fields.empty() && json_types_ == JsonTypes::kPlain &&
                        chunk.text.size() <= max_record_bytes_;
  }

  void accept(const Node& record, std::string_view raw) override {
    if (raw.size() > max_record_bytes_) [[unlikely]] {
      ++routing_.read;
      set_aside_whole(record, raw,
                      {failure::kLimitExceeded,
                       fmt::format("the record is larger than the limit max_record_bytes ({})",
                                   counted(max_record_bytes_, "byte"))});
      ++rows_seen_;
      return;
    }
    routing_.any_parsed = true;
    if (unwraps_) {
      unwrap(record, raw);
    } else {
      deliver(record, raw, std::nullopt);
    }
    ++rows_seen_;
  }

  RowWriter* direct_writer() override {
    return passes_unchanged_ ? sink_.direct_writer(stream_) : nullptr;
  }

  void accept_direct(std::int64_t records, std::string_view raw) override {
    routing_.any_parsed = true;
    routing_.read += records;
    rows_seen_ += records;
    sink_.accept_direct(records, raw);
  }

  void reject(Failure failure, std::string_view raw) override {
    ++routing_.read;
    Deadletter deadletter{std::string(stream_), std::string(raw), std::move(failure)};
    if (redactor_ && is_typed()) {
      redactor_->write_text(deadletter, raw, unwraps_);
    } else if (redactor_) {
      Redactor::withhold(deadletter);
    }
    set_aside(std::move(deadletter), raw);
    ++rows_seen_;
  }

  void leave_out(std::string_view what, std::string_view raw) override {
    ++routing_.read;
    ++routing_.filtered;
    routing_.left_out.add(what, redactor_ ? std::string_view() : raw);
  }

  void declare(const Node& specimen) override {
    const Node* record = unwraps_ ? transformer_.find(specimen, record_path_) : &specimen;
    if (record != nullptr && record->kind() == Kind::kList) ++record;
    if (record == nullptr || record->kind() != Kind::kStruct) return;
    specimen_.copy(path_fields_ ? path_fields_->add_to(*record, /*is_specimen=*/true) : *record,
                   {});
    has_specimen_ = true;
    if (rules_.namespace_fields.empty()) declare_to(stream_);
  }

  Routing finish() { return std::move(routing_); }

 private:
  void unwrap(const Node& envelope, std::string_view raw) {
    const Node* inner = transformer_.find(envelope, record_path_);
    routing_.lacks_records |= inner == nullptr || !(inner->is_null() || is_nested(inner->kind()));
    if (inner == nullptr) {
      ++routing_.read;
      set_aside_whole(
          envelope, raw,
          {failure::kMissingPath, fmt::format("the record has no {}, which record_field_path names",
                                              dotted(record_path_))});
    } else if (inner->is_null() || (inner->kind() == Kind::kList && inner->size == 1)) {
      ++routing_.read;
      ++routing_.filtered;
      if (inner->is_null()) ++routing_.null_envelopes;
    } else if (inner->kind() != Kind::kList) {
      deliver(*inner, raw, 0);
    } else {
      std::int64_t element = 0;
      for (const Node& record : Children(*inner)) deliver(record, raw, element++);
    }
  }

  void deliver(const Node& record, std::string_view raw, std::optional<std::int64_t> element) {
    ++routing_.read;
    std::string_view table = stream_;
    std::optional<Failure> failure;
    try {
      failure = add(record, raw, table);
    } catch (const Error& error) {
      // One stranger's record may wait, but must not end the service for all others.
      const bool may_pass =
          all_rules_.deadletters_past_limits && error.kind() == ErrorKind::kSource;
      throw Error(may_pass ? ErrorKind::kRetryable : error.kind(), error.message(), error.hint())
          .at(fmt::format("{} {}", is_typed() ? "row" : "line", line_of(raw)));
    }
    if (failure) set_aside_record(record, raw, element, table, std::move(*failure));
  }

  [[gnu::noinline]] void set_aside_record(const Node& record, std::string_view raw,
                                          std::optional<std::int64_t> element,
                                          std::string_view table, Failure failure) {
    Deadletter deadletter{
        .table = std::string(table), .failure = std::move(failure), .element = element};
    if (redactor_) {
      redactor_->write_record(deadletter, to_redact(record, deadletter),
                              element ? nullptr : csv_layout());
    } else {
      deadletter.record = element || raw.empty() ? to_json(record) : std::string(raw);
    }
    set_aside(std::move(deadletter), raw);
  }

  const Node& with_types(const Node&&) = delete;
  const Node& with_types(const Node& parsed) {
    return json_types_ == JsonTypes::kPlain ? parsed
                                            : apply_json_types(parsed, json_types_, typed_);
  }

  const Node& to_redact(const Node&&, Deadletter&) = delete;
  /// The paths to drop do not go through wrappers. Without those, bytes cannot be told from text.
  const Node& to_redact(const Node& parsed, Deadletter& deadletter) {
    if (json_types_ == JsonTypes::kPlain || json_types_ == JsonTypes::kCells) return parsed;
    const Node& typed = with_types(parsed);
    deadletter.can_replay =
        !std::ranges::contains(std::span(&typed, typed.size), Kind::kBinary, &Node::kind);
    return typed;
  }

  std::optional<Failure> add(const Node& parsed, std::string_view raw, std::string_view& table) {
    if (parsed.kind() != Kind::kStruct) {
      return Failure{failure::kNotAnObject, "a value under record_field_path is not an object"};
    }
    const Node& own = with_types(parsed);
    const Node& record = path_fields_ ? path_fields_->add_to(own) : own;
    const Node* reshaped = &transformer_.reshape(record);
    if (!rules_.namespace_fields.empty()) {
      const std::string& named = transformer_.table_of(record, *reshaped);
      if (named.size() > kMaxTableNameBytes) {
        return Failure{failure::kLimitExceeded,
                       fmt::format("namespace_fields give a table name longer than {} bytes",
                                   kMaxTableNameBytes)};
      }
      if (!named.empty()) table = named;
      if (has_specimen_ && declare_to(table)) reshaped = &transformer_.reshape(record);
    }
    if (has_checks_) [[unlikely]] {
      if (auto failure = check_transform(record, table)) return failure;
    }
    return sink_.add(table, *reshaped, raw);
  }

  [[gnu::noinline]] std::optional<Failure> check_transform(const Node& record,
                                                           std::string_view table) {
    if (!injected_.empty()) check_injected_key(record, table);
    if (transformer_.unreadable().empty()) return std::nullopt;
    return Failure{failure::kInvalidJson,
                   fmt::format("{} is not valid JSON, so drop_fields cannot be applied in it",
                               transformer_.unreadable())};
  }

  /// A constant may complete a key, but must not take the place of a record's own part of one.
  void check_injected_key(const Node& record, std::string_view table) {
    const std::vector<Path>& key = all_rules_.for_table(table).primary_key;
    for (const auto& [path, constant] : injected_) {
      const Node* own =
          std::ranges::contains(key, path) ? transformer_.find(record, path) : nullptr;
      std::string scratch;
      if (own == nullptr || own->is_null() || to_text(*own, scratch) == constant) continue;
      throw Error(ErrorKind::kConfig,
                  fmt::format("inject_fields would overwrite {}, which is part of the primary_key "
                              "of {}, so rows that differ there would merge",
                              path.front(), table),
                  "Inject the constant under another name.");
    }
  }

  /// False if the table has had the specimen already.
  bool declare_to(std::string_view table) {
    if (!declared_.emplace(table).second) return false;
    sink_.declare(table, transformer_.reshape(specimen_.root()));
    return true;
  }

  bool is_typed() const { return std::holds_alternative<Rows>(chunk_.content); }

  const CsvShape* csv_layout() const {
    const auto* layout = std::get_if<std::shared_ptr<const CsvShape>>(&chunk_.content);
    return layout != nullptr ? layout->get() : nullptr;
  }

  /// Counts on from the last call, so a chunk's lines are counted once at most.
  std::int64_t line_of(std::string_view raw) {
    if (!chunk_.row_numbers.empty()) return chunk_.row_numbers.at(rows_seen_);
    if (is_typed()) return chunk_.first_line + rows_seen_;
    const std::size_t start = raw.data() - chunk_.text.data();
    line_ += count_lines(chunk_.text.substr(counted_, start - counted_), chunk_.line_end);
    counted_ = start;
    return line_;
  }

  /// For all that the parser gave, which is an envelope under record_field_path.
  void set_aside_whole(const Node& value, std::string_view raw, Failure failure) {
    Deadletter deadletter{.table = std::string(stream_), .failure = std::move(failure)};
    if (!redactor_) {
      deadletter.record = raw.empty() ? to_json(value) : std::string(raw);
    } else if (unwraps_) {
      redactor_->write_envelope(deadletter, to_redact(value, deadletter), csv_layout());
    } else {
      redactor_->write_record(deadletter, to_redact(value, deadletter), csv_layout());
    }
    set_aside(std::move(deadletter), raw);
  }

  void set_aside(Deadletter deadletter, std::string_view raw) {
    deadletter.line = line_of(raw);
    // Only JSON has several records on a line.
    const bool goes_by_bytes =
        std::holds_alternative<JsonShape>(chunk_.content) && chunk_.row_numbers.empty();
    deadletter.position =
        goes_by_bytes ? chunk_.offset + static_cast<std::int64_t>(counted_) : deadletter.line;
    sink_.annotate(deadletter);
    routing_.deadletters.push_back(std::move(deadletter));
  }

  const Chunk& chunk_;
  std::string_view stream_;
  const DecodeRules& all_rules_;
  const TransformRules& rules_;
  std::size_t max_record_bytes_;
  TableSink& sink_;
  Transformer transformer_;
  /// Set if there are fields to drop.
  std::optional<Redactor> redactor_;
  std::vector<std::pair<Path, std::string_view>> injected_;
  bool has_checks_ = !rules_.dropped.empty() || !rules_.injected.empty();
  const Path& record_path_;
  bool unwraps_;
  JsonTypes json_types_ = JsonTypes::kPlain;
  Tape typed_;
  std::optional<PathFieldAdder> path_fields_;
  /// Every record goes to the stream's table as it is.
  bool passes_unchanged_ = false;
  Routing routing_;

  Tape specimen_;
  bool has_specimen_ = false;
  std::set<std::string> declared_;

  std::int64_t rows_seen_ = 0;
  std::int64_t line_;
  std::size_t counted_ = 0;
};

}  // namespace

Routing route(const Chunk& chunk, std::string_view stream, const DecodeRules& rules,
              TableSink& sink) {
  Router router(chunk, stream, rules, sink);
  parse_chunk(chunk, rules.limits, router,
              rules.deadletters_past_limits ? Oversized::kPassOn : Oversized::kThrow);
  return router.finish();
}

}  // namespace skippr
