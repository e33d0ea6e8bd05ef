#include "avro/container.h"

#include <limits>
#include <random>

#include <gtest/gtest.h>

#include "avro/binary.h"
#include "avro/value.h"
#include "testing/errors.h"

namespace skippr::avro {
namespace {

using ::testing::ElementsAre;
using testing::fails_with;
using namespace std::string_literals;

std::string record_of(std::string_view type) {
  return fmt::format(
      R"({{"type":"record","name":"r","fields":[{{"name":"f","field-id":1,"type":{}}}]}})", type);
}

/// A file with one block, whose bytes are given as they are stored.
std::string file_of(std::string_view schema, std::string_view block,
                    std::string_view codec = "null", std::int64_t count = 1) {
  const std::string marker(16, '#');
  std::string file = "Obj\x01\x04";
  for (const std::string_view text :
       {std::string_view("avro.schema"), schema, std::string_view("avro.codec"), codec}) {
    write_bytes(file, text);
  }
  file += '\0' + marker;
  write_long(file, count);
  write_bytes(file, block);
  return file + marker;
}

std::vector<Value> read_all(std::string_view file) {
  std::vector<Value> values;
  read_container(file, [&](const Record& record) { values.push_back(record[1]); });
  return values;
}

TEST(Avro, EncodesLongsAsZigzag) {
  std::string bytes;
  for (const int value : {0, -1, 1, -64, 64}) write_long(bytes, value);
  EXPECT_EQ(bytes, "\x00\x01\x02\x7f\x80\x01"s);

  using Limits = std::numeric_limits<std::int64_t>;
  for (const std::int64_t value : {Limits::min(), Limits::max()}) {
    bytes.clear();
    write_long(bytes, value);
    EXPECT_EQ(Reader(bytes).read_long(), value);
  }
}

TEST(Avro, RoundTripsManyBlocks) {
  ContainerWriter writer(record_of(R"(["null", "string"])"), {});
  for (const char letter : {'a', 'b', 'c'}) {
    append_record(writer, Record().set(1, std::string(700'000, letter)));
  }
  append_record(writer, Record());
  const std::vector<Value> values = read_all(std::move(writer).finish());
  ASSERT_EQ(values.size(), 4);
  EXPECT_EQ(values[2].as<std::string>(), std::string(700'000, 'c'));
  EXPECT_TRUE(values[3].is_null());
}

TEST(Avro, ReadsEveryCodec) {
  const std::map<std::string, std::string> blocks = {
      {"null", "\x0a\x68\x65\x6c\x6c\x6f"s},
      {"deflate", "\xe3\xca\x48\xcd\xc9\xc9\x07\x00"s},
      {"snappy", "\x06\x14\x0a\x68\x65\x6c\x6c\x6f\xe0\x6b\xd3\x5e"s},
      {"zstandard", "\x28\xb5\x2f\xfd\x20\x06\x31\x00\x00\x0a\x68\x65\x6c\x6c\x6f"s}};
  for (const auto& [codec, block] : blocks) {
    const std::string schema = record_of(R"("string")");
    EXPECT_EQ(read_all(file_of(schema, block, codec)).at(0).as<std::string>(), "hello") << codec;
    EXPECT_THAT([&] { read_all(file_of(schema, block.substr(0, block.size() - 2), codec)); },
                fails_with(ErrorKind::kSource, ""))
        << codec;
  }
  EXPECT_THAT([] { read_all(file_of(record_of(R"("int")"), "x", "lzo")); },
              fails_with(ErrorKind::kSource, "'lzo' is not supported"));
}

TEST(Avro, SkipsUnknownFieldsOfEveryType) {
  const std::string file = file_of(R"({"type": "record", "name": "r", "fields": [
      {"name": "a", "type": {"type": "fixed", "name": "two", "namespace": "n", "size": 2}},
      {"name": "b", "type": ["n.two", "null"]},
      {"name": "c", "type": {"type": "enum", "name": "e", "symbols": ["X"]}},
      {"name": "d", "type": {"type": "map", "values": "float"}},
      {"name": "e", "type": "double"},
      {"name": "f", "type": {"type": "int", "logicalType": "date"}, "field-id": 1}]})",
                                   "aa\0bb\0\x02\x02kVVVV\0WWWWWWWW\x54"s);
  EXPECT_EQ(read_all(file).at(0).as_int32(), 42);
}

TEST(Avro, ReadsArrayBlocksThatGiveTheirSize) {
  const std::vector<Value> values = read_all(
      file_of(record_of(R"({"type": "array", "items": "int"})"), "\x03\x04\x02\x04\x02\x06\0"s));
  std::vector<int> items;
  for (const Value& item : values.at(0).as<Array>()) items.push_back(item.as_int32());
  EXPECT_THAT(items, ElementsAre(1, 2, 3));
}

TEST(Avro, BoundsWhatAShortFileCanAskFor) {
  const auto expect_damaged = [](const std::string& file, const std::string& text) {
    EXPECT_THAT([&] { read_all(file); }, fails_with(ErrorKind::kSource, text));
  };
  std::string huge;
  write_long(huge, std::int64_t{1} << 60);
  expect_damaged(file_of(record_of(R"({"type": "array", "items": "null"})"), huge), "too many");
  expect_damaged(file_of(record_of(R"("string")"), huge), "larger than");
  expect_damaged(file_of(record_of(R"("string")"), "\x7e"), "cut short");
  expect_damaged(file_of(record_of(R"("null")"), "", "null", std::int64_t{1} << 60), "claims");
  expect_damaged(file_of(record_of(R"("r")"), "x"), "too deeply");
  expect_damaged(file_of(record_of(R"(["null"])"), "\x02"), "no branch 1");

  std::string doubling = R"({"type": "record", "name": "t0", "fields": []})";
  for (int i = 1; i < 60; ++i) {
    doubling = fmt::format(R"({{"type": "record", "name": "t{}", "fields": [
        {{"name": "a", "type": {}}}, {{"name": "b", "type": "t{}"}}]}})",
                           i, doubling, i - 1);
  }
  expect_damaged(file_of(doubling, "x"), "too many");
}

TEST(Avro, FindsNamesInTheNearestNamespace) {
  const Schema schema(R"({"type": "record", "name": "a.top", "fields": [
      {"name": "one", "type": {"type": "fixed", "name": "id", "size": 1, "aliases": ["old"]}},
      {"name": "two", "type": {"type": "fixed", "name": "id", "namespace": "b", "size": 2}},
      {"name": "near", "type": "id", "default": NaN},
      {"name": "far", "type": "b.id"},
      {"name": "alias", "type": "old"}]})");
  std::vector<int> sizes;
  for (const Member& field : schema.root().members) sizes.push_back(field.type->size);
  EXPECT_THAT(sizes, ElementsAre(1, 2, 1, 2, 1));
  EXPECT_FALSE(schema.root().is_recursive);
}

TEST(Avro, DamageAnywhereIsAnErrorOrHarmless) {
  ContainerWriter writer(record_of(R"({"type": "array", "items": ["null", "string"]})"), {});
  append_record(writer, Record().set(1, Array{Value("some text"s), Value()}));
  const std::string file = std::move(writer).finish();

  std::mt19937 random(file.size());
  int refused = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string damaged = file;
    damaged[random() % file.size()] = static_cast<char>(random());
    if (round % 4 == 0) damaged.resize(random() % file.size());
    try {
      EXPECT_LE(read_all(damaged).size(), 1);
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 1000);
}

}  // namespace
}  // namespace skippr::avro
