#include "sources/http_client/url.h"

#include <gtest/gtest.h>

namespace skippr::http_client {
namespace {

TEST(Url, ResolvesReferences) {
  const std::string base = "https://me:pw@a.test/v1/items?key=k";
  EXPECT_EQ(resolve(base, "?page=2"), "https://me:pw@a.test/v1/items?page=2");
  EXPECT_EQ(resolve(base, "../more"), "https://me:pw@a.test/more");
  EXPECT_EQ(resolve(base, "//b.test/x"), "https://b.test/x");
  EXPECT_EQ(resolve(base, "http://b.test/x?t=1 2"), "http://b.test/x?t=1%202");
  EXPECT_EQ(resolve(base, "ftp://b.test/x"), std::nullopt);
}

TEST(Url, AnOriginIsSchemeHostAndPort) {
  EXPECT_TRUE(is_same_origin("https://a.test/x", "HTTPS://A.test:443/y?z"));
  for (const char* other : {"http://a.test/", "http://a.test:443/", "https://a.test:8443/",
                            "https://b.a.test/", "https://a.test@b.test/"}) {
    EXPECT_FALSE(is_same_origin("https://a.test/", other)) << other;
  }
}

TEST(Url, AParameterIsEscapedAndTakesThePlaceOfItsNamesakes) {
  EXPECT_EQ(with_parameter("http://a.test/x", "t", "1+1&b"), "http://a.test/x?t=1%2B1%26b");
  EXPECT_EQ(with_parameter("http://a.test/?p[n]=1&pp=2&p%5Bn%5D=3#top", "p[n]", "4"),
            "http://a.test/?pp=2&p%5Bn%5D=4");
}

TEST(Url, DropsThePartsThatHoldSecrets) {
  EXPECT_EQ(without_secrets("https://me:p@ss@a.test/@x?key=k#f"), "https://a.test/@x");
  EXPECT_EQ(without_secrets("${API}/items?key=k"), "${API}/items");
}

TEST(Url, HttpsNeverLeadsToClearText) {
  const std::string from = "https://a.test/x";
  EXPECT_EQ(keep_encrypted(from, "https://b.test/y"), "https://b.test/y");
  EXPECT_EQ(keep_encrypted(from, "http://a.test/y?key=k"), "https://a.test/y?key=k");
  EXPECT_EQ(keep_encrypted(from, "http://b.test/y"), std::nullopt);
  EXPECT_EQ(keep_encrypted(from, "http://a.test:8080/y"), std::nullopt);
  EXPECT_EQ(keep_encrypted("http://a.test/x", "http://b.test/y"), "http://b.test/y");
}

TEST(Url, FindsTheNextLink) {
  EXPECT_EQ(
      next_link({{"link", R"(</1>; title="a, <b>; rel=next", </2?a=1,2;3>; REL="last next")"}}),
      "/2?a=1,2;3");
  EXPECT_EQ(next_link({{"Link", "</1>; rel=prev"}, {"Link", "</3>;rel = next"}}), "/3");
  EXPECT_EQ(next_link({{"Link", R"(</1>; rel="next-archive", <, ;")"}}), std::nullopt);
}

}  // namespace
}  // namespace skippr::http_client
