#include "engine/ingest/stored_shape.h"

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

namespace skippr {

NLOHMANN_JSON_SERIALIZE_ENUM(JsonTypes, {{JsonTypes::kPlain, "plain"},
                                         {JsonTypes::kMongodb, "mongodb"},
                                         {JsonTypes::kDynamodb, "dynamodb"},
                                         {JsonTypes::kCells, "cells"}})

namespace {

std::string text_of_mark(char mark) { return mark == '\0' ? "" : std::string(1, mark); }

void store_csv_shape(const CsvShape& shape, nlohmann::json& context) {
  const CsvDialect& dialect = shape.dialect;
  context["delimiter"] = std::string(1, dialect.delimiter);
  if (dialect.quote != '"') context["quote"] = text_of_mark(dialect.quote);
  if (dialect.escape != '\0') context["escape"] = text_of_mark(dialect.escape);
  if (dialect.is_sheet) context["sheet"] = true;
  context["header"] = nlohmann::json::array();
  for (const auto& column : shape.columns) context["header"].push_back({column.key, column.named});
  if (!shape.notations.empty()) context[kNotationsMember] = notations_to_text(shape.notations);
}

std::shared_ptr<const CsvShape> read_csv_shape(const nlohmann::json& context) {
  auto shape = std::make_shared<CsvShape>();
  shape->dialect = {.delimiter = context.at("delimiter").get<std::string>().at(0),
                    .quote = context.value("quote", "\"")[0],
                    .escape = context.value("escape", "")[0],
                    .is_sheet = context.value("sheet", false)};
  for (const nlohmann::json& column : context.at("header")) {
    shape->columns.push_back({column.at(0), column.at(1)});
  }
  shape->notations = notations_from_text(context.value(kNotationsMember, ""));
  return shape;
}

}  // namespace

void store_shape(const ChunkContent& content, bool unwrapped, nlohmann::json& context) {
  if (const auto* json = std::get_if<JsonShape>(&content)) {
    if (json->types != JsonTypes::kPlain) context["types"] = json->types;
    if (json->header && !unwrapped) context["keys"] = *json->header;
  } else if (const auto* csv = std::get_if<std::shared_ptr<const CsvShape>>(&content)) {
    if (!unwrapped) store_csv_shape(**csv, context);
  }
}

ChunkContent take_shape(nlohmann::json& context) {
  if (context.contains("header")) {
    ChunkContent content = read_csv_shape(context);
    context.erase("header");
    return content;
  }
  JsonShape shape{.types = context.value("types", JsonTypes::kPlain)};
  if (context.contains("keys")) {
    using Keys = std::vector<std::string>;
    shape.header = std::make_shared<const Keys>(context.at("keys").get<Keys>());
    context.erase("keys");
  }
  return shape;
}

bool has_column_names(const nlohmann::json& context) {
  return context.contains("header") || context.contains("keys");
}

}  // namespace skippr
