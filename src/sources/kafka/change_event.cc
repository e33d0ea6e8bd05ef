#include "sources/kafka/change_event.h"

#include <optional>

#include <fmt/format.h>

#include "sources/kafka/json_object.h"

namespace skippr::kafka {
namespace {

std::optional<Operation> read_operation(std::string_view op) {
  // In the order of Operation.
  constexpr std::string_view kLetters = "rcudtm";
  if (op.size() != 1 || !kLetters.contains(op)) return std::nullopt;
  return static_cast<Operation>(kLetters.find(op));
}

std::unexpected<Obstacle> other_format(std::string reason, std::string_view cure) {
  return std::unexpected(
      Obstacle{{failure::kMissingPath, std::move(reason)},
               fmt::format("{}To load such messages as they are, remove debezium_format.", cure)});
}

}  // namespace

std::string ChangeEvent::source_table() const {
  const Node* source = find_member(envelope, "source");
  return fmt::format("{}.{}.{}.{}", member_text(source, "name"), member_text(source, "db"),
                     member_text(source, "schema"), member_text(source, "table"));
}

bool ChangeEvent::may_be_postgres() const {
  const std::string_view connector = member_text(find_member(envelope, "source"), "connector");
  return connector.empty() || connector == "postgresql";
}

std::expected<ChangeEvent, Obstacle> read_change_event(const Node& envelope) {
  const auto operation = read_operation(member_text(&envelope, "op"));
  const Node* after = find_member(&envelope, "after");
  const bool has_document = after != nullptr && after->kind() == Kind::kString;
  if (operation &&
      (has_document || member_text(find_member(&envelope, "source"), "connector") == "mongodb")) {
    return other_format("the message is a change to a MongoDB document, which Skippr does not read",
                        "");
  }
  if (!operation || (*operation < Operation::kDelete && if_object(after) == nullptr)) {
    return other_format("the message is not in Debezium's envelope, with an `op` and a row",
                        "If Debezium flattens its events with ExtractNewRecordState, remove that "
                        "transform. ");
  }
  return ChangeEvent{*operation, &envelope, if_object(find_member(&envelope, "before")),
                     if_object(after)};
}

const Node* ChangeEvent::unchanged_value(std::string_view field) const {
  // A value that was too large to be logged is never empty, unlike those that Debezium makes up.
  const Node* old = find_member(before, field);
  const bool may_be_large = old != nullptr && (old->size > 1 || !old->text.empty());
  return may_be_large && !is_unavailable(*old) ? old : nullptr;
}

std::string source_of(const Message& message, const ChangeEvent& event) {
  return fmt::format("{} {}", message.topic, event.source_table());
}

SourcePosition position_of(const Message& message, const ChangeEvent& event) {
  return read_source_position(event.envelope, message.timestamp_ms.value_or(0));
}

std::optional<ChangeEvent> find_change(const Message& message, ConnectJson& value) {
  if (!message.value || value.parse(*message.value) || value.payload() == nullptr) {
    return std::nullopt;
  }
  const auto event = read_change_event(*value.payload());
  return event ? std::optional(*event) : std::nullopt;
}

const Node* if_object(const Node* node) {
  return node != nullptr && node->kind() == Kind::kStruct ? node : nullptr;
}

}  // namespace skippr::kafka
