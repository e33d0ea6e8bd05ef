#include "engine/ingest/deadletters.h"

#include <map>
#include <utility>

#include <arrow/array/array_binary.h>
#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/checksum.h"
#include "base/text.h"
#include "base/time.h"
#include "decode/columns/row_writer.h"
#include "decode/input/encoding.h"
#include "parquet/reader.h"
#include "wal/deadletter_table.h"
#include "wal/wal.h"

namespace skippr {
namespace {

using Json = nlohmann::json;
using CsvShapePtr = std::shared_ptr<const CsvShape>;

/// The `replay_context` of each deadletter of a chunk, most of which share one.
class Contexts {
 public:
  Contexts(const SourceFile& file, const Chunk& chunk) : file_(file), chunk_(chunk) {}

  const std::string& of(const Deadletter& deadletter) {
    const Kind kind{deadletter.can_replay && is_utf8(deadletter.record),
                    chunk_.unwrapped || deadletter.element, deadletter.rows_before.has_value()};
    std::string& text = texts_[kind];
    if (text.empty()) text = spell(kind);
    return text;
  }

 private:
  struct Kind {
    bool can_replay = false;
    bool unwrapped = false;
    bool keyed = false;

    auto operator<=>(const Kind&) const = default;
  };

  std::string spell(Kind kind) const {
    Json context{{"file", file_.id}, {"keyed", kind.keyed}};
    if (!kind.can_replay) return context.dump();
    context.update({{"stream", file_.stream}, {"unwrapped", kind.unwrapped}});
    if (const auto* csv = std::get_if<CsvShapePtr>(&chunk_.content);
        csv != nullptr && !kind.unwrapped) {
      context["delimiter"] = std::string(1, (*csv)->delimiter);
      context["header"] = Json::array();
      for (const auto& column : (*csv)->columns)
        context["header"].push_back({column.key, column.named});
    }
    return context.dump();
  }

  const SourceFile& file_;
  const Chunk& chunk_;
  std::map<Kind, std::string> texts_;
};

std::string fingerprint(std::string_view id, std::string_view context) {
  return fmt::format("{}{:016x}", id, Checksum::of(context));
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
    if (contexts != nullptr) text("replay_context", contexts->of(deadletter));
    tape.close(row);
    writer.write(tape.root());
  }
  return writer.finish();
}

Chunk chunk_of(std::string record, std::int64_t line, const Json& context) {
  Chunk chunk{.first_line = line, .unwrapped = context.at("unwrapped")};
  chunk.set_text(std::move(record));
  if (context.contains("header")) {
    auto layout = std::make_shared<CsvShape>();
    layout->delimiter = context.at("delimiter").get<std::string>().at(0);
    for (const Json& column : context.at("header"))
      layout->columns.push_back({column.at(0), column.at(1)});
    chunk.content = std::move(layout);
  }
  return chunk;
}

OpenDeadletter read_deadletter(const arrow::RecordBatch& rows, std::int64_t row) {
  const auto text = [&](const std::string& name) {
    const auto& column = static_cast<const arrow::StringArray&>(*rows.GetColumnByName(name));
    return column.IsNull(row) ? std::string() : column.GetString(row);
  };
  const std::string spelt = text("replay_context");
  const Json context = spelt.empty() ? Json::object() : Json::parse(spelt);
  OpenDeadletter open{.table = text("namespace"),
                      .fingerprint = fingerprint(text("id"), spelt),
                      .file = SourceFile{.key = text("offset_key"),
                                         .uri = text("source_uri"),
                                         .stream = context.value("stream", ""),
                                         .id = context.value("file", kUnknownFile)},
                      .is_keyed = context.value("keyed", false)};
  if (context.contains("stream")) {
    const auto& lines = static_cast<const arrow::Int64Array&>(*rows.GetColumnByName("offset_pos"));
    open.chunk = chunk_of(text("record"), lines.Value(row), context);
  }
  return open;
}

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
      return fingerprint(stable_id(deadletter, key), contexts.of(deadletter));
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
  for (std::int64_t first = 0; const Rows rows = reader.next(); first += rows->num_rows()) {
    for (std::int64_t row = 0; row < rows->num_rows(); ++row) {
      if (marks[first + row] != '0') continue;
      OpenDeadletter open = read_deadletter(*rows, row);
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
