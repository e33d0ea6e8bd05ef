#include "config/yaml/rewrite.h"

#include <gtest/gtest.h>

#include "config/yaml/document.h"

namespace skippr::yaml {
namespace {

std::string rewritten(const std::string& text, const std::string& wanted) {
  return rewrite(text, Document(wanted, {}).value(), {});
}

TEST(Rewrite, ChangesOnlyTheValue) {
  EXPECT_EQ(rewritten("b:   'x'   # one\na: 'y'", "{a: y, b: z}"), "b:   z   # one\na: 'y'");
  EXPECT_EQ(rewritten("a: # one\nb: 1\n", "{a: 2, b: 1}"), "a: 2  # one\nb: 1\n");
  EXPECT_EQ(rewritten("a:\n- x\n", "a: [y1, z]"), "a:\n  - y1\n  - z\n");
}

TEST(Rewrite, AddsKeysLastInTheFilesOwnIndentation) {
  EXPECT_EQ(rewritten("a:\n    b:\n        c: 1\n        # d: 2\n\n# next\nz: 1\n",
                      "{a: {b: {c: 1}, e: {f: 3}}, z: 1}"),
            "a:\n    b:\n        c: 1\n        # d: 2\n    e:\n        f: 3\n\n# next\nz: 1\n");
}

TEST(Rewrite, KeepsTheCommentsOfWhatItRemoves) {
  EXPECT_EQ(rewritten("a:\n  b: '# text' # one\n  c: 1 # two\n", "a: {c: 1}"),
            "a:\n  # one\n  c: 1 # two\n");
  EXPECT_EQ(rewritten("a: # one\n  b: 1 # two\n", "a: {c: 1}"), "a:  # one\n  # two\n  c: 1\n");
}

TEST(Rewrite, LeavesAnAnchorsOtherUsersAsTheyWere) {
  const std::string text = "a: &a\n  x: 1\nb: *a\nc:\n  <<: *a\n";
  EXPECT_EQ(rewritten(text, "{a: {x: 2}, b: {x: 1}, c: {x: 1}}"),
            "a: &a\n  x: 2\nb:\n  x: 1\nc:\n  <<:\n    x: 1\n");
  EXPECT_EQ(rewritten(text, "{a: {x: 1}, b: {x: 2}, c: {x: 3}}"),
            "a: &a\n  x: 1\nb:\n  x: 2\nc:\n  <<: *a\n  x: 3\n");
}

TEST(Rewrite, JsonStaysJson) {
  EXPECT_EQ(
      rewritten("{\n \"a\": {},\n \"b\": {\"c\": 1}\n}", "{a: {x: z}, b: {c: 1, d: [true]}, e: f}"),
      "{\n \"a\": {\"x\": \"z\"},\n \"b\": {\"c\": 1, \"d\": [true]},\n \"e\": \"f\"\n}");
}

TEST(Rewrite, QuotesTextThatAnotherReaderWouldRetype) {
  EXPECT_EQ(rewritten("", "a: ['no', '007', '0x1f', '2024-01-01', '1', 1, 512MB]"),
            "a: [\"no\", \"007\", \"0x1f\", \"2024-01-01\", \"1\", 1, 512MB]\n");
}

}  // namespace
}  // namespace skippr::yaml
