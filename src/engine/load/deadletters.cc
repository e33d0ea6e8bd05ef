#include "engine/load/deadletters.h"

#include <array>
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
#include "wal/deadletter_table.h"

namespace skippr {
namespace {

using Json = nlohmann::json;
using CsvLayoutPtr = std::shared_ptr<const CsvLayout>;

std::string replay_context(const SourceFile& file, const Chunk& chunk, bool unwrapped) {
  Json context{{"stream", file.stream}, {"unwrapped", unwrapped}};
  if (const auto* csv = std::get_if<CsvLayoutPtr>(&chunk.content); csv != nullptr && !unwrapped) {
    context["delimiter"] = std::string(1, (*csv)->delimiter);
    context["header"] = Json::array();
    for (const auto& column : (*csv)->columns)
      context["header"].push_back({column.key, column.named});
  }
  return context.dump();
}

/// The same for the same record of the same file, in any run.
std::string stable_id(const Deadletter& deadletter, const SourceFile& file) {
  const std::string place =
      fmt::format("{}\n{}\n{}", file.key, deadletter.position, deadletter.element.value_or(-1));
  return fmt::format("{:016x}{:016x}", Checksum::of(place), Checksum::of(deadletter.record));
}

/// `contexts` is empty, or has those of a whole record and of an element.
Rows rows_of(std::span<const Deadletter> deadletters, const SourceFile& file,
             std::span<const std::string> contexts) {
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
    text("id", tape.keep(stable_id(deadletter, file)));
    text("namespace", deadletter.table);
    text("record", is_text ? deadletter.record : tape.keep(escape_invalid_utf8(deadletter.record)));
    text("error", tape.keep(escape_invalid_utf8(deadletter.failure.reason)));
    text("failure_code", deadletter.failure.code);
    text("source_uri", uri);
    text("offset_key", key);
    number("offset_pos", deadletter.line);
    number("event_time", now);
    number("processed_time", now);
    if (is_text && deadletter.can_replay && !contexts.empty()) {
      text("replay_context", contexts[deadletter.element ? 1 : 0]);
    }
    tape.close(row);
    writer.write(tape.root());
  }
  return writer.finish();
}

}  // namespace

Rows deadletter_rows(std::span<const Deadletter> deadletters, const SourceFile& file,
                     const Chunk& chunk) {
  const std::array contexts = {replay_context(file, chunk, chunk.unwrapped),
                               replay_context(file, chunk, true)};
  return rows_of(deadletters, file, contexts);
}

Rows deadletter_rows(std::span<const Deadletter> deadletters, const SourceFile& file) {
  return rows_of(deadletters, file, {});
}

std::optional<Resubmission> resubmit(const arrow::RecordBatch& deadletters, std::int64_t row) {
  const auto text = [&](const std::string& name) {
    return static_cast<const arrow::StringArray&>(*deadletters.GetColumnByName(name))
        .GetString(row);
  };
  if (deadletters.GetColumnByName("replay_context")->IsNull(row)) return std::nullopt;
  const Json context = Json::parse(text("replay_context"));

  Resubmission again;
  again.file = {
      .key = text("offset_key"), .uri = text("source_uri"), .stream = context.at("stream")};
  again.chunk.set_text(text("record"));
  again.chunk.unwrapped = context.at("unwrapped");
  again.chunk.first_line =
      static_cast<const arrow::Int64Array&>(*deadletters.GetColumnByName("offset_pos")).Value(row);
  if (context.contains("header")) {
    auto layout = std::make_shared<CsvLayout>();
    layout->delimiter = context.at("delimiter").get<std::string>().at(0);
    for (const Json& column : context.at("header"))
      layout->columns.push_back({column.at(0), column.at(1)});
    again.chunk.content = std::move(layout);
  }
  return again;
}

}  // namespace skippr
