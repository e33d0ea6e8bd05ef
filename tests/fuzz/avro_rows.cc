// The input is an Avro file, or else a schema on one line and then values of it with no container.

#include <arrow/record_batch.h>

#include "avro/container.h"
#include "decode/formats/avro/batch_builder.h"
#include "support/fuzz.h"
#include "support/transcript.h"

namespace skippr::fuzz {
namespace {

Rows decode_values(std::string_view input) {
  const avro::Schema schema(take_line(input));
  AvroBatchBuilder builder(schema.root(), {});
  avro::Reader reader(input);
  while (!reader.at_end() && !builder.is_full()) builder.append(reader);
  return builder.finish();
}

}  // namespace

void check_input(std::string_view input) {
  if (input.starts_with(avro::kMagic)) {
    const ReadOptions options{.format = "avro"};
    unless_refused([&] { return transcribe(*open_bytes(input, options), kWhole); });
  } else if (const auto rows = unless_refused([&] { return decode_values(input); })) {
    require((*rows)->Validate().ok(), "the columns have a sound layout");
  }
}

}  // namespace skippr::fuzz
