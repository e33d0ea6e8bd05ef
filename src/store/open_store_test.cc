#include "store/open_store.h"

#include <atomic>
#include <string>
#include <thread>
#include <vector>

#include <gmock/gmock.h>

#include "testing/errors.h"
#include "testing/temp_folder.h"

namespace skippr {
namespace {

using testing::fails_with;
using ::testing::UnorderedElementsAre;

class LocalStoreTest : public ::testing::Test {
 protected:
  std::vector<std::string> names(const std::string& prefix, ListDepth depth) const {
    std::vector<std::string> found;
    for (const StoredObject& object : store->list_prefix(root + prefix, depth)) {
      found.push_back(object.uri.substr(root.size()));
    }
    return found;
  }

  testing::TempFolder folder;
  std::string root = file_uri(folder.path()) + '/';
  std::unique_ptr<ObjectStore> store = open_store(root);
};

TEST_F(LocalStoreTest, APrefixNeedNotEndAtAFolder) {
  for (const char* name : {"rides.csv", "rides/a", "rides-old/b/c", "zones"}) {
    store->put(root + name, "x");
  }
  EXPECT_THAT(names("rides", ListDepth::kAll),
              UnorderedElementsAre("rides.csv", "rides/a", "rides-old/b/c"));
  EXPECT_THAT(names("rides", ListDepth::kThisFolder), UnorderedElementsAre("rides.csv"));
  EXPECT_THAT(names("rides/", ListDepth::kAll), UnorderedElementsAre("rides/a"));
  EXPECT_TRUE(store->list(root + "nothing").empty());
}

TEST_F(LocalStoreTest, ARangeIsReadExactlyOrNotAtAll) {
  store->put(root + "a", "0123456789");
  const StoredObject listed = store->list(root).at(0);
  EXPECT_EQ(store->read(listed, 7, 3), "789");
  store->put(root + "a", "01234567");
  EXPECT_THAT([&] { store->read(listed, 7, 3); }, fails_with(ErrorKind::kSource, "shortened"));
  EXPECT_EQ(store->find(root + "b"), nullptr);
}

TEST_F(LocalStoreTest, AConditionalPutNeedsTheCurrentVersion) {
  const std::string uri = root + "state/head";
  EXPECT_FALSE(store->put_if(uri, "0", "unknown"));
  const std::string first = store->put_if(uri, "1", "").value();
  EXPECT_FALSE(store->put_if(uri, "2", ""));
  EXPECT_EQ(store->get_versioned(uri, 16).value().version, first);
  EXPECT_TRUE(store->put_if(uri, "3", first));
  EXPECT_FALSE(store->put_if(uri, "4", first));
  EXPECT_EQ(store->get(uri), "3");
}

TEST_F(LocalStoreTest, OneOfSeveralRivalsWins) {
  std::atomic<int> winners = 0;
  std::vector<std::jthread> rivals;
  for (const char* name : {"a", "b", "c", "d"}) {
    rivals.emplace_back([&, name] { winners += store->put_if(root + "head", name, "") ? 1 : 0; });
  }
  rivals.clear();
  EXPECT_EQ(winners, 1);
}

TEST_F(LocalStoreTest, AnAdoptedFileIsLinked) {
  const auto file = folder.write("segment", "rows");
  store->adopt(file, root + "lake/data");
  EXPECT_EQ(std::filesystem::hard_link_count(file), 2U);
}

TEST(OpenStore, AServiceIsFoundByItsSchemeOrAlias) {
  ASSERT_NE(find_service("s3://bucket"), nullptr);
  EXPECT_EQ(find_service("s3a://bucket/key"), find_service("s3://bucket"));
  for (const char* uri : {"", "lake", "s3://", "s3:///key", "://bucket", "ftp://host/a"}) {
    EXPECT_EQ(find_service(uri), nullptr) << uri;
    EXPECT_THAT([&] { open_store(uri)->get(uri); },
                fails_with(ErrorKind::kConfig, "as in s3://bucket/folder"));
  }
}

TEST(OpenStore, TheSameBucketAtAnotherServerIsAnotherPlace) {
  const std::string here = qualified_uri("s3://b/raw/", {.endpoint = "http://127.0.0.1:1"});
  EXPECT_TRUE(
      qualified_uri("s3://b/raw/x/", {.endpoint = "http://127.0.0.1:1/"}).starts_with(here));
  EXPECT_FALSE(qualified_uri("s3://b/raw/", {.endpoint = "http://127.0.0.1:12"}).starts_with(here));
}

}  // namespace
}  // namespace skippr
