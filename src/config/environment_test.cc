#include "config/environment.h"

#include "config/test_support.h"

namespace skippr::testing {
namespace {

using EnvFiles = ConfigFolder;

TEST_F(EnvFiles, ComeAfterTheEnvironmentLocalFirst) {
  write(".env", "A=env\nB=env\nC=env\n");
  write(".env.local", "A=local\nB=local\n");
  const Environment environment = with_env_files(environment_of({{"A", "process"}}), path(""));
  EXPECT_EQ(environment("A"), "process");
  EXPECT_EQ(environment("B"), "local");
  EXPECT_EQ(environment("C"), "env");
  EXPECT_EQ(environment("D"), std::nullopt);
}

TEST_F(EnvFiles, AreReadAsPeopleWriteThem) {
  write(".env",
        "\xef\xbb\xbf"
        "export A = a=b#c # note\r\n# B=no\r\nset -a\r\nC='x \\n $y' # note\r\n"
        "D=\"one\r\nE=two\\n\\\"\"\r\nF=\r\n");
  const Environment environment = with_env_files(environment_of(), path(""));
  EXPECT_EQ(environment("A"), "a=b#c");
  EXPECT_EQ(environment("B"), std::nullopt);
  EXPECT_EQ(environment("C"), "x \\n $y");
  EXPECT_EQ(environment("D"), "one\nE=two\n\"");
  EXPECT_EQ(environment("F"), "");
}

TEST_F(EnvFiles, AnOpenQuoteIsAnErrorThatShowsNoValue) {
  for (const char* text : {"\nA='hunter2\n", "\nA='hunter2\nB='b'\n"}) {
    write(".env", text);
    EXPECT_THAT([&] { with_env_files(environment_of(), path("")); },
                refuses_without(".env:2: the quotes", "hunter2"));
  }
}

TEST_F(EnvFiles, AVirtualenvOfThatNameIsPassedOver) {
  write(".env/pyvenv.cfg", "A=1");
  EXPECT_EQ(with_env_files(environment_of(), path(""))("A"), std::nullopt);
}

}  // namespace
}  // namespace skippr::testing
