#include "schema/kept_alterations.h"

#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include "schema/column_edit.h"
#include "schema/evolution.h"
#include "schema/names.h"

namespace skippr {
namespace {

using enum Kind;
using enum ColumnEdit::Action;

Field keyed_column(const std::string& key, Kind kind, std::vector<Field> members = {}) {
  Field field{.name = column_name(key), .type = {kind}, .keys = {key}};
  for (Field& member : members) add_member(field, std::move(member));
  return field;
}

Field list(const std::string& key, Kind kind, std::vector<Field> members = {}) {
  return keyed_column(key, kList,
                      {{.name = "element", .type = {kind}, .children = std::move(members)}});
}

Schema table(std::vector<Field> columns) {
  Schema schema;
  for (Field& field : columns) add_member(schema.root, std::move(field));
  return schema;
}

Schema altered(const Schema& inferred, const std::vector<ColumnEdit>& edits) {
  Schema schema = next_version({}, inferred);
  for (const ColumnEdit& edit : edits) schema = plan_alteration("t", schema, edit).after;
  return schema;
}

Schema refreshed(const Schema& stored, Schema fresh) {
  keep_alterations(stored, fresh);
  return fresh;
}

/// "name=key+key:type", with "!" after a chosen type and the parts of a nested one in brackets.
std::string describe(const Field& parent) {
  std::vector<std::string> parts;
  for (const Field& field : parent.children) {
    const std::string type = is_nested(field.type.kind) ? "(" + describe(field) + ")"
                             : field.is_stored()        ? to_string(field.type)
                                                        : "?";
    parts.push_back(fmt::format("{}={}:{}{}", field.name, fmt::join(field.keys, "+"), type,
                                field.fixed ? "!" : ""));
  }
  return fmt::to_string(fmt::join(parts, " "));
}

std::string after_refresh(const Schema& stored, std::vector<Field> sampled) {
  return describe(refreshed(stored, table(std::move(sampled))).root);
}

TEST(KeptAlterations, LeaveAloneATableThatHadNone) {
  const Schema stored = altered(table({keyed_column("a", kLong), keyed_column("gone", kDate)}), {});
  const Schema fresh = table({keyed_column("new", kDouble), keyed_column("a", kString)});
  EXPECT_EQ(refreshed(stored, fresh), fresh);
}

TEST(KeptAlterations, ARenamedColumnKeepsItsNameButNotItsTypeOrItsId) {
  Schema stored = altered(table({keyed_column("Kg", kLong), keyed_column("n", kLong)}),
                          {{kRename, {"kg"}, {"weight"}}});
  stored.root.children[0].merge_part = MergePart::kKey;
  const Schema fresh =
      refreshed(stored, table({keyed_column("KG", kDouble), keyed_column("n", kString)}));
  EXPECT_EQ(describe(fresh.root), "weight=Kg:double n=n:string");
  const Field& weight = fresh.root.children[0];
  EXPECT_EQ(weight.aliases, stored.root.children[0].aliases);
  EXPECT_EQ(weight.id, 0);
  EXPECT_EQ(weight.merge_part, MergePart::kNone);
}

TEST(KeptAlterations, SwappedNamesStaySwapped) {
  const Schema stored =
      altered(table({keyed_column("a", kLong), keyed_column("b", kDate)}),
              {{kRename, {"a"}, {"x"}}, {kRename, {"b"}, {"a"}}, {kRename, {"x"}, {"b"}}});
  EXPECT_EQ(after_refresh(stored, {keyed_column("a", kLong), keyed_column("b", kDate)}),
            "b=a:long a=b:date");
}

TEST(KeptAlterations, AnInferredColumnGivesUpAChosenName) {
  const Schema stored = altered(table({keyed_column("x", kLong)}), {{kRename, {"x"}, {"a_2"}}});
  EXPECT_EQ(after_refresh(stored, {keyed_column("a", kDate), keyed_column("A", kString),
                                   keyed_column("x", kLong)}),
            "a=a:date a_2=x:long a_2_2=A:string");
}

TEST(KeptAlterations, MergedColumnsGetATypeThatHoldsBoth) {
  const Schema stored = altered(table({keyed_column("a", kLong), keyed_column("b", kLong)}),
                                {{kMerge, {"a"}, {"b"}}});
  EXPECT_EQ(after_refresh(stored, {keyed_column("a", kLong), keyed_column("b", kDouble)}),
            "b=b+a:double");
  EXPECT_EQ(after_refresh(stored, {keyed_column("a", kDate), keyed_column("b", kString)}),
            "b=b+a:string");
  EXPECT_EQ(after_refresh(stored, {keyed_column("a", kString), keyed_column("b", kLong)}),
            "b=b+a:string");
}

TEST(KeptAlterations, MergedStructsHaveTheMembersOfBoth) {
  const std::vector<Field> columns = {
      keyed_column("s", kStruct, {keyed_column("d", kDate), keyed_column("k", kLong)}),
      keyed_column("home", kStruct, {keyed_column("k", kLong), keyed_column("extra", kBoolean)})};
  const Schema stored =
      altered(table(columns), {{kMerge, {"home"}, {"s"}}, {kRetype, {"s", "k"}, {}, {kString}}});
  EXPECT_EQ(after_refresh(stored, columns), "s=s+home:(d=d:date k=k:string! extra=extra:boolean)");
}

TEST(KeptAlterations, ADropTakesEverySpellingButTheOneThatHasItsOwnColumn) {
  const Schema stored =
      altered(table({keyed_column("userId", kLong), keyed_column("user_id", kString)}),
              {{kDrop, {"user_id"}}});
  EXPECT_EQ(after_refresh(stored, {keyed_column("USER ID", kLong), keyed_column("user_id", kDate)}),
            "user_id_2=user_id:date");
  EXPECT_EQ(after_refresh(stored, {}), "user_id_2=user_id:?");
  EXPECT_EQ(refreshed(stored, {}).root.dropped, stored.root.dropped);
}

TEST(KeptAlterations, AChosenTypeKeepsItsSpelling) {
  const Schema stored = altered(table({keyed_column("t", kLong)}),
                                {{kRetype, {"t"}, {}, {kTimestampTz}, {.epoch_exponent = 3}}});
  const Schema fresh =
      refreshed(stored, table({keyed_column("t", kStruct, {keyed_column("x", kLong)})}));
  EXPECT_EQ(describe(fresh.root), "t=t:timestamptz!");
  EXPECT_EQ(fresh.root.children[0].spelling.epoch_exponent, 3);
}

TEST(KeptAlterations, ARenamedSiblingStillServesItsOrigin) {
  Schema inferred = table({keyed_column("v", kLong)});
  add_sibling(inferred.root, inferred.root.children[0], {kString});
  add_sibling(inferred.root, inferred.root.children[0], {kDate});
  const Schema fresh = refreshed(altered(inferred, {{kRename, {"v_string"}, {"note"}}}), {});
  EXPECT_EQ(describe(fresh.root), "v=v:? note=:string");
  EXPECT_EQ(fresh.root.children[1].role, Role::kSibling);
  EXPECT_EQ(fresh.root.children[1].origin, "v");
}

TEST(KeptAlterations, ReachIntoStructsAndListsWhetherOrNotTheSampleHasThem) {
  const std::vector<Field> members = {keyed_column("x", kLong), keyed_column("y", kLong),
                                      keyed_column("w", kLong)};
  const std::vector<Field> columns = {keyed_column("n", kLong), keyed_column("s", kStruct, members),
                                      list("l", kStruct, members), list("tags", kLong)};
  const Schema stored = altered(
      table(columns),
      {{kRename, {"s", "x"}, {"z"}}, {kDrop, {"l", "y"}}, {kRetype, {"tags", ""}, {}, {kString}}});
  EXPECT_EQ(after_refresh(stored, columns),
            "n=n:long s=s:(z=x:long y=y:long w=w:long) l=l:(element=:(x=x:long w=w:long)) "
            "tags=tags:(element=:string!)");

  const Schema unsampled = refreshed(stored, {});
  EXPECT_EQ(describe(unsampled.root), "s=s:(z=x:?) l=l:(element=:()) tags=tags:(element=:string!)");
  EXPECT_EQ(unsampled.root.child("l")->children[0].dropped, std::vector<std::string>{"y"});

  EXPECT_EQ(after_refresh(stored, {keyed_column("s", kDate), keyed_column("l", kLong),
                                   keyed_column("tags", kJson)}),
            "s=s:date l=l:long tags=tags:(element=:string!)");
}

}  // namespace
}  // namespace skippr
