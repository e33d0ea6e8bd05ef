#pragma once

#include <memory>

#include "decode/formats/xml/outline.h"

namespace skippr::xml {

/// The elements of the shape `records` as JSON objects, each on the line that it starts on in
/// `text`. `outline` is of that same text.
std::unique_ptr<ByteStream> render_records(std::unique_ptr<ByteStream> text,
                                           std::shared_ptr<const Outline> outline,
                                           const Shape* records, const Limits& limits);

}  // namespace skippr::xml
