#include "sources/kafka/change_table.h"

#include <utility>

#include <fmt/format.h>

#include "decode/values/render.h"

namespace skippr::kafka {
namespace {

using Refusal = ChangeTable::Refusal;

/// A value that was too large to be logged is never empty, unlike those that Debezium makes up.
bool may_be_large(const Node* value) {
  return value != nullptr && (value->size > 1 || !value->text.empty());
}

}  // namespace

ChangeTable::ChangeTable(const Settings& settings, Intake& intake, Origin origin,
                         const TableKey& table_key)
    : intake_(intake),
      origin_(std::move(origin)),
      table_key_(table_key),
      leaving_key_(intake, "leaving", origin_.stream),
      columns_(settings.includes_metadata) {}

Refusal ChangeTable::write(const Message& message, const Node* key, const ChangeEvent& event) {
  row_.open();
  for (const Node& field : Children(*event.after)) {
    const Node* old = is_unavailable(field) ? find_member(event.before, field.key) : nullptr;
    row_.add(may_be_large(old) ? *old : field);
  }
  row_.add_missing(key, [](std::string_view /*field*/) { return true; });
  if (auto refusal = close(row_, message)) return refusal;

  const bool has_gaps = !row_.unchanged().empty();
  if (has_gaps && event.operation == Operation::kInsert) {
    if (const Node* old_key = take_old_key(message)) return write_move(message, old_key, key);
  }
  if (auto refusal = finish_leaving(message)) return refusal;
  if (leaves_its_key(event)) return write_move(message, event.before, key);

  if (auto refusal = close(row_, message)) return refusal;
  make_room();
  row_.add_to(rows_, message.offset, columns_);
  if (has_gaps || event.operation == Operation::kUpdate) {
    writer().update(order_of(message), row_.unchanged());
  } else if (event.operation == Operation::kInsert) {
    writer().insert(order_of(message));
  } else {
    writer().snapshot(order_of(message));
  }
  return std::nullopt;
}

Refusal ChangeTable::remove(const Message& message, const Node* key, const Node* before) {
  if (auto refusal = finish_leaving(message)) return refusal;
  deleted_key_ = key != nullptr ? *message.key : "";
  const bool merges_by_key = key != nullptr && table_key_.merges() && !table_key_.needs_more();
  if (!merges_by_key || !find_header(message, kNewKeyHeader)) {
    return write_delete(message, key, before);
  }
  leaving_key_.set(deleted_key_);
  intake_.skip(1);
  return std::nullopt;
}

void ChangeTable::truncate(const Message& message) {
  leaving_key_.set("");
  writer().truncate(order_of(message));
}

void ChangeTable::flush() {
  if (writer_) writer_->flush();
}

ChangeWriter& ChangeTable::writer() {
  if (writer_) return *writer_;
  return writer_.emplace(intake_, origin_, !table_key_.merges(), [this] { return rows_.take(); });
}

/// Sorts the changes of each partition in a log.
std::string ChangeTable::order_of(const Message& message) const {
  return table_key_.merges() ? "" : fmt::format("{:019}-{}", message.offset, message.partition);
}

const Node* ChangeTable::parse_old_key(std::string_view text) {
  return old_key_.parse(text) ? nullptr : if_object(old_key_.payload());
}

/// The key that an insert's row had before. Null if nothing says.
const Node* ChangeTable::take_old_key(const Message& message) {
  const std::string_view leaving = leaving_key_.get();
  const Node* key = parse_old_key(
      leaving.empty() ? find_header(message, kOldKeyHeader).value_or(deleted_key_) : leaving);
  leaving_key_.set("");
  return key;
}

/// Whether an update changes a column that the table merges by, and that Debezium's key lacks.
bool ChangeTable::leaves_its_key(const ChangeEvent& event) const {
  if (event.before == nullptr || !table_key_.needs_more()) return false;
  for (const Node& old : Children(*event.before)) {
    if (!table_key_.is_merged_by(old.key) || old.is_null()) continue;
    const Node* now = find_member(event.after, old.key);
    if (now == nullptr || (!is_unavailable(*now) && to_json(*now) != to_json(old))) return true;
  }
  return false;
}

Refusal ChangeTable::finish_leaving(const Message& message) {
  if (leaving_key_.get().empty()) return std::nullopt;
  return write_delete(message, take_old_key(message), nullptr);
}

/// The values in `first` outrank those in `second`. Either may be null.
Refusal ChangeTable::write_delete(const Message& message, const Node* first, const Node* second) {
  // A merge needs only the key, and no other value may get the delete turned away.
  const auto is_wanted = [&](std::string_view field) {
    return !table_key_.merges() || table_key_.is_merged_by(field);
  };
  deleted_row_.open();
  for (const Node* values : {first, second}) deleted_row_.add_missing(values, is_wanted);
  if (auto refusal = close(deleted_row_, message)) return refusal;
  make_room();
  deleted_row_.add_to(rows_, message.offset, columns_);
  writer().remove(order_of(message));
  return std::nullopt;
}

/// Writes the open row in place of the one whose key `old_values` and `key` make.
Refusal ChangeTable::write_move(const Message& message, const Node* old_values, const Node* key) {
  if (auto refusal = write_delete(message, old_values, key)) return refusal;
  if (auto refusal = close(row_, message)) return refusal;  // The delete may have added a column.
  row_.add_to(rows_, message.offset, columns_);
  writer().insert(order_of(message), row_.unchanged());
  return std::nullopt;
}

Refusal ChangeTable::close(ChangeRow& row, const Message& message) {
  std::optional<Failure> failure = row.close(message, columns_);
  for (const auto& [field, text] : row.misfits()) {
    // As null, one such value is still told from all others, unless the whole key is then null.
    const bool may_be_null = text == "infinity" && table_key_.merge_columns() > 1;
    if (failure || may_be_null || !table_key_.is_merged_by(field)) continue;
    failure = {failure::kTypeMismatch,
               fmt::format("{} is part of the key, and cannot hold {}", field, text)};
  }
  if (!failure) return std::nullopt;
  return Obstacle{*std::move(failure),
                  "Mend the row in the source, so that a later change has it."};
}

void ChangeTable::make_room() {
  if (!rows_.has_room_for(columns_.type())) flush();
}

}  // namespace skippr::kafka
