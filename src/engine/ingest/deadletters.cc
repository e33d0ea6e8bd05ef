#include "engine/ingest/deadletters.h"

#include <map>
#include <utility>

#include <arrow/array/array_binary.h>
#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/checksum.h"
#include "base/error.h"
#include "base/text.h"
#include "base/time.h"
#include "decode/columns/row_writer.h"
#include "decode/input/encoding.h"
#include "engine/ingest/stored_shape.h"
#include "parquet/reader.h"
#include "wal/deadletter_table.h"
#include "wal/wal.h"

namespace skippr {
namespace {

using Json = nlohmann::json;

/// The one member of a context that stands for an earlier one: its checksum.
constexpr const char* kSameAs = "same_as";

/// A context's part in a fingerprint. `text` is what is stored of it.
std::uint64_t checksum_of_context(Json context, std::string_view text) {
  return context.erase(kNotationsMember) > 0 ? Checksum::of(context.dump()) : Checksum::of(text);
}

/// The `replay_context` of each deadletter of a chunk, most of which share one.
class Contexts {
 public:
  Contexts(const SourceFile& file, const Chunk& chunk) : file_(file), chunk_(chunk) {}

  std::uint64_t checksum_of(const Deadletter& deadletter) { return find(deadletter).checksum; }

  /// What to store with `deadletter`. A CSV header may be huge, so a context that has one is stored
  /// only once, and later rows refer to it. Rows that are made together stay in one segment.
  const std::string& take_text_of(const Deadletter& deadletter) {
    Context& context = find(deadletter);
    const bool is_first = !std::exchange(context.is_stored, true);
    return is_first || context.reference.empty() ? context.text : context.reference;
  }

 private:
  struct Kind {
    bool can_replay = false;
    bool unwrapped = false;
    bool keyed = false;

    auto operator<=>(const Kind&) const = default;
  };

  struct Context {
    std::string text;
    std::uint64_t checksum = 0;
    std::string reference;
    bool is_stored = false;
  };

  Context& find(const Deadletter& deadletter) {
    const Kind kind{deadletter.can_replay && is_utf8(deadletter.record),
                    chunk_.unwrapped || deadletter.element, deadletter.rows_before.has_value()};
    const auto [entry, is_new] = contexts_.try_emplace(kind);
    Context& context = entry->second;
    if (!is_new) return context;
    const Json json = describe(kind);
    context.text = json.dump();
    context.checksum = checksum_of_context(json, context.text);
    if (has_column_names(json))
      context.reference = Json{{kSameAs, Checksum::of(context.text)}}.dump();
    return context;
  }

  Json describe(Kind kind) const {
    Json context{{"file", file_.id}, {"keyed", kind.keyed}};
    if (!kind.can_replay) return context;
    context.update({{"stream", file_.stream}, {"unwrapped", kind.unwrapped}});
    store_shape(chunk_.content, kind.unwrapped, context);
    return context;
  }

  const SourceFile& file_;
  const Chunk& chunk_;
  std::map<Kind, Context> contexts_;
};

std::string fingerprint(std::string_view id, std::uint64_t context_checksum) {
  return fmt::format("{}{:016x}", id, context_checksum);
}

/// The same for the same record under the same key, in any run.
std::string stable_id(const Deadletter& deadletter, std::string_view file_key) {
  const std::string place =
      fmt::format("{}\n{}\n{}", file_key, deadletter.position, deadletter.element.value_or(-1));
  return fmt::format("{:016x}{:016x}", Checksum::of(place), Checksum::of(deadletter.record));
}

Rows rows_of(std::span<const Deadletter> deadletters, const SourceFile& file, Contexts* contexts) {
  Schema schema = deadletter_schema();
  for (Field& field : schema.root.children) field.keys = {field.name};
  RowWriter writer;
  writer.follow(schema.root, /*reindex=*/false);

  const std::string uri = escape_invalid_utf8(file.uri);
  const std::string key = escape_invalid_utf8(file.key);
  const std::int64_t now = now_millis();
  Tape tape;
  const auto text = [&](std::string_view name, std::string_view value) {
    tape.copy(Node{.text = value, .type = {Kind::kString}}, name);
  };
  const auto number = [&](std::string_view name, std::int64_t value) {
    tape.copy(Node{.integer = value, .type = {Kind::kLong}}, name);
  };
  for (const Deadletter& deadletter : deadletters) {
    const bool is_text = is_utf8(deadletter.record);
    tape.clear();
    const std::size_t row = tape.open({}, Kind::kStruct);
    text("id", tape.keep(stable_id(deadletter, file.key)));
    text("namespace", deadletter.table);
    text("record", is_text ? deadletter.record : tape.keep(escape_invalid_utf8(deadletter.record)));
    text("error", tape.keep(escape_invalid_utf8(deadletter.failure.reason)));
    text("failure_code", deadletter.failure.code);
    text("source_uri", uri);
    text("offset_key", key);
    number("offset_pos", deadletter.line);
    number("event_time", now);
    number("processed_time", now);
    if (contexts != nullptr) text("replay_context", contexts->take_text_of(deadletter));
    tape.close(row);
    writer.write(tape.root());
  }
  return writer.finish();
}

/// Reads the rows of one segment in order, since a row may refer to an earlier one's context.
class DeadletterReader {
 public:
  /// Call it for every row, open or not.
  void note_context(const arrow::RecordBatch& rows, std::int64_t row) {
    const std::string_view text = text_at(rows, "replay_context", row);
    if (context_ && text == text_) return;
    text_ = text;
    Json json = text.empty() ? Json::object() : Json::parse(text);
    if (json.contains(kSameAs)) {
      const auto found = with_headers_.find(json.at(kSameAs).get<std::uint64_t>());
      if (found == with_headers_.end()) {
        throw Error(ErrorKind::kCorruptState, "a deadletter's CSV header is missing from the WAL",
                    "Restore the pipeline's state folder from a backup.");
      }
      context_ = found->second;
      return;
    }
    const bool has_header = has_column_names(json);
    const std::uint64_t checksum = checksum_of_context(json, text);
    ChunkContent content = take_shape(json);
    context_ = std::make_shared<const Context>(std::move(json), checksum, std::move(content));
    if (has_header) with_headers_[Checksum::of(text)] = context_;
  }

  /// The row whose context was noted last.
  OpenDeadletter read(const arrow::RecordBatch& rows, std::int64_t row) const {
    const auto text = [&](const std::string& name) {
      return std::string(text_at(rows, name, row));
    };
    const Json& json = context_->json;
    OpenDeadletter open{.table = text("namespace"),
                        .fingerprint = fingerprint(text("id"), context_->checksum),
                        .file = SourceFile{.key = text("offset_key"),
                                           .uri = text("source_uri"),
                                           .stream = json.value("stream", ""),
                                           .id = json.value("file", kUnknownFile)},
                        .is_keyed = json.value("keyed", false)};
    if (!json.contains("stream")) return open;
    const auto& lines = static_cast<const arrow::Int64Array&>(*rows.GetColumnByName("offset_pos"));
    open.chunk = Chunk{.first_line = lines.Value(row), .unwrapped = json.at("unwrapped")};
    open.chunk->set_text(text("record"));
    open.chunk->content = context_->content;
    return open;
  }

 private:
  struct Context {
    Json json;
    std::uint64_t checksum = 0;
    ChunkContent content;
  };

  static std::string_view text_at(const arrow::RecordBatch& rows, const std::string& name,
                                  std::int64_t row) {
    const auto& column = static_cast<const arrow::StringArray&>(*rows.GetColumnByName(name));
    return column.IsNull(row) ? std::string_view() : column.GetView(row);
  }

  std::string text_;
  std::shared_ptr<const Context> context_;
  std::map<std::uint64_t, std::shared_ptr<const Context>> with_headers_;
};

}  // namespace

Rows deadletter_rows(std::span<const Deadletter> deadletters, const SourceFile& file,
                     const Chunk& chunk) {
  Contexts contexts(file, chunk);
  return rows_of(deadletters, file, &contexts);
}

Rows deadletter_rows(std::span<const Deadletter> deadletters, const SourceFile& file) {
  return rows_of(deadletters, file, nullptr);
}

void ExpectedDeadletters::add(const OpenDeadletter& open) {
  fingerprints.insert(open.fingerprint);
  if (open.file.id != kNoFile && open.file.id != kUnknownFile)
    file_keys[open.file.id].insert(open.file.key);
}

std::vector<std::string> fingerprints(std::span<const Deadletter> deadletters,
                                      const SourceFile& file, const Chunk& chunk,
                                      const ExpectedDeadletters& expected) {
  Contexts contexts(file, chunk);
  const auto former_keys = expected.file_keys.find(file.id);
  std::vector<std::string> all;
  for (const Deadletter& deadletter : deadletters) {
    const auto under = [&](std::string_view key) {
      return fingerprint(stable_id(deadletter, key), contexts.checksum_of(deadletter));
    };
    all.push_back(under(file.key));
    if (former_keys == expected.file_keys.end()) continue;
    for (const std::string& key : former_keys->second) {
      if (std::string former = under(key); expected.fingerprints.contains(former))
        all.back() = std::move(former);
    }
  }
  return all;
}

void for_each_open_deadletter(const Wal& wal, const Segment& segment,
                              const std::function<void(OpenDeadletter)>& visit) {
  const std::string marks = marks_of(segment);
  if (!marks.contains('0')) return;
  wal.folder().verify(segment);
  ParquetReader reader = wal.folder().read(segment);
  DeadletterReader deadletters;
  for (std::int64_t first = 0; const Rows rows = reader.next(); first += rows->num_rows()) {
    for (std::int64_t row = 0; row < rows->num_rows(); ++row) {
      deadletters.note_context(*rows, row);
      if (marks[first + row] != '0') continue;
      OpenDeadletter open = deadletters.read(*rows, row);
      open.row = first + row;
      visit(std::move(open));
    }
  }
}

void for_each_open_deadletter(
    const Wal& wal, const std::string& pipeline,
    const std::function<void(const Segment&, const OpenDeadletter&)>& visit) {
  const auto table = wal.state().tables.find(deadletter_table(pipeline));
  if (table == wal.state().tables.end()) return;
  for (const Segment& segment : table->second.segments) {
    for_each_open_deadletter(wal, segment,
                             [&](const OpenDeadletter& open) { visit(segment, open); });
  }
}

std::string marks_of(const Segment& segment) {
  return segment.replayed.empty() ? std::string(segment.rows, '0') : segment.replayed;
}

}  // namespace skippr
