#include "decode/formats/orc/calendar.h"

#include <string>
#include <string_view>

#include "base/time.h"

namespace skippr {
namespace {

std::uint64_t take_varint(std::string_view& bytes) {
  std::uint64_t value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<std::uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    value |= static_cast<std::uint64_t>(byte & 0x7f) << shift;
    if (byte < 0x80) break;
  }
  return value;
}

struct ProtobufField {
  std::uint64_t number = 0;
  std::string_view bytes;
};

/// Empty if it is absent. ORC's tail has only varints and fields with a length.
ProtobufField find_protobuf_field(std::string_view message, std::uint64_t id) {
  constexpr std::uint64_t kHasLength = 2;
  while (!message.empty()) {
    const std::uint64_t tag = take_varint(message);
    ProtobufField field{take_varint(message)};
    if (tag % 8 == kHasLength) field.bytes = message.substr(0, field.number);
    if (tag / 8 == id) return field;
    message.remove_prefix(field.bytes.size());
  }
  return {};
}

}  // namespace

bool has_hybrid_calendar(const orc::Reader& reader) {
  // From orc_proto.proto, since the library does not show the footer's `calendar`.
  constexpr std::uint64_t kFooterField = 2;
  constexpr std::uint64_t kCalendarField = 11;
  constexpr std::uint64_t kUnstated = 0;
  constexpr std::uint64_t kJulianGregorian = 1;
  const std::string tail = reader.getSerializedFileTail();
  const std::string_view footer = find_protobuf_field(tail, kFooterField).bytes;
  const std::uint64_t calendar = find_protobuf_field(footer, kCalendarField).number;
  return calendar == kJulianGregorian ||
         (calendar == kUnstated && reader.getWriterId() == orc::ORC_JAVA_WRITER);
}

std::int64_t days_to_gregorian(std::int64_t hybrid_days) {
  constexpr std::int64_t kFirstGregorianDay = -141'427;
  constexpr std::int64_t kJulianMarchOfYear0 = -719'470;
  constexpr std::int64_t kDaysInFourYears = 1461;
  if (hybrid_days >= kFirstGregorianDay) return 0;
  // Years start in March here, so that a leap day is the last of one.
  const std::int64_t year =
      floor_divide((4 * (hybrid_days - kJulianMarchOfYear0)) + 3, kDaysInFourYears);
  return 2 - floor_divide(year, 100) + floor_divide(year, 400);
}

}  // namespace skippr
