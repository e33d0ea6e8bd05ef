#include "decode/values/render.h"

#include <arrow/util/base64.h>
#include <fmt/format.h>

#include "base/text.h"
#include "base/time.h"

namespace skippr {
namespace {

void append_container(std::string& out, const Node& node) {
  const bool is_list = node.kind() == Kind::kList;
  out += is_list ? '[' : '{';
  const std::size_t start = out.size();
  std::string scratch;
  const Children children(node);
  for (auto child = children.begin(); child != children.end(); ++child) {
    if (out.size() != start) out += ',';
    if (node.kind() == Kind::kStruct) append_json_string(out, (*child).key);
    if (node.kind() == Kind::kMap) {
      append_json_string(out, to_text(*child, scratch));
      ++child;
    }
    if (!is_list) out += ':';
    append_json(out, *child);
  }
  out += is_list ? ']' : '}';
}

/// A typed time that was cut to microseconds has its next three digits as its text.
std::string with_nanoseconds(std::string time, const Node& node) {
  constexpr std::size_t kMicroDigits = 6;
  if (!node.lossy) return time;
  if (!time.contains('.')) time += '.';
  time.resize(time.find('.') + 1 + kMicroDigits, '0');
  return time.append(node.text.substr(0, node.text.find_last_not_of('0') + 1));
}

}  // namespace

void append_json(std::string& out, const Node& node) {
  if (is_nested(node.kind())) {
    append_container(out, node);
    return;
  }
  std::string scratch;
  const std::string_view text = to_text(node, scratch);
  const bool bare =
      node.form == Form::kLiteral || node.kind() <= Kind::kDecimal || node.kind() == Kind::kJson;
  if (bare) {
    out += text;
  } else {
    append_json_string(out, text);
  }
}

std::string to_json(const Node& node) {
  std::string json;
  append_json(json, node);
  return json;
}

std::string_view to_text(const Node& node, std::string& scratch) {
  if (node.form != Form::kDeclared) return node.text;
  switch (node.kind()) {
    case Kind::kUntyped: return "null";
    case Kind::kBoolean: return node.integer != 0 ? "true" : "false";
    case Kind::kDecimal:
    case Kind::kString:
    case Kind::kJson: return node.text;
    case Kind::kInt:
    case Kind::kLong: scratch = fmt::to_string(node.integer); break;
    case Kind::kFloat: scratch = format_real(static_cast<float>(node.real)); break;
    case Kind::kDouble: scratch = format_real(node.real); break;
    case Kind::kDate: scratch = format_date(node.integer); break;
    case Kind::kTime: scratch = with_nanoseconds(format_time(node.integer), node); break;
    case Kind::kTimestamp: scratch = with_nanoseconds(format_timestamp(node.integer), node); break;
    case Kind::kTimestampTz:
      scratch = with_nanoseconds(format_timestamp(node.integer), node) + 'Z';
      break;
    case Kind::kBinary: scratch = arrow::util::base64_encode(node.text); break;
    case Kind::kStruct:
    case Kind::kList:
    case Kind::kMap: scratch = to_json(node); break;
  }
  return scratch;
}

}  // namespace skippr
