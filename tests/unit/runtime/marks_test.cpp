// The profiler's trace, the marks in it, and the dump's switches.
#include <iterator>

#include "acl/acl_dump.h"
#include "acl/acl_prof.h"
#include "mstx/ms_tools_ext.h"
#include "runtime/fixture.h"

namespace opapi::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using Marks = RuntimeTest;

std::string text_of(const std::filesystem::path& path) {
  std::ifstream file(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

TEST_F(Marks, TheProfilerWritesWhatHappensBetweenStartAndStop) {
  const std::string results = folder / "made" / "here";
  uint32_t device = 0;
  const aclprofConfig* config = aclprofCreateConfig(&device, 1, ACL_AICORE_NONE, nullptr, ACL_PROF_MSPROFTX);
  EXPECT_TRUE(refused(aclprofStart(config), 100043, "aclprofInit"));
  ASSERT_EQ(aclprofInit(results.c_str(), results.size()), 0);
  EXPECT_TRUE(refused(aclprofStop(config), 100043, "being profiled"));
  mstxMarkA("too early", nullptr);
  ASSERT_EQ(aclprofStart(config), 0);
  EXPECT_TRUE(refused(aclprofStart(config), 100042, "already"));

  mstxDomainHandle_t domain = mstxDomainCreateA("mine");
  EXPECT_EQ(mstxDomainCreateA("mine"), domain);
  const mstxRangeId range = mstxDomainRangeStartA(domain, "a \"range\"\n\xFF", stream);
  ASSERT_EQ(aclrtMemsetAsync(allocate(8), 8, 0, 8, stream), 0);
  on_another_thread([&] { mstxDomainRangeEnd(domain, range); });
  void* stamp = aclprofCreateStamp();
  ASSERT_EQ(aclprofSetStampTraceMessage(stamp, "pushed and cut", 6), 0);
  EXPECT_EQ(aclprofPush(stamp), 0);
  EXPECT_EQ(aclprofPop(), 0);
  EXPECT_TRUE(refused(aclprofPop(), 100000, "aclprofPush"));
  aclprofDestroyStamp(stamp);
  EXPECT_TRUE(refused(aclprofMark(stamp), 100000, "live stamp"));
  ASSERT_EQ(aclprofStop(config), 0);
  mstxMarkA("too late", nullptr);
  ASSERT_EQ(aclprofFinalize() + aclprofDestroyConfig(config), 0);

  const std::string trace = text_of(std::filesystem::directory_iterator(results)->path());
  EXPECT_THAT(trace,
              ContainsRegex(
                  R"("cat":"mine"[^}]*"name":"a \\"range\\"\\n[^}]*"ph":"b".*aclrtMemset.*"cat":"mine"[^}]*"ph":"e")"));
  EXPECT_THAT(trace, ContainsRegex(R"("name":"pushed","ph":"b".*"name":"pushed","ph":"e")"));
  EXPECT_THAT(trace, Not(HasSubstr("too ")));
  EXPECT_TRUE(trace.ends_with("]}\n"));
}

TEST_F(Marks, TheyReachTheTraceOfTheWholeRunAndFollowAGraph) {
  set("OPAPI_TRACE", folder / "trace.json");
  ASSERT_EQ(restart(), 0);
  aclmdlRI graph = nullptr;
  ASSERT_EQ(aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL), 0);
  ASSERT_EQ(aclprofMarkEx("replayed", 8, stream), 0);
  ASSERT_EQ(aclmdlRICaptureEnd(stream, &graph), 0);
  mstxMarkA("launching", nullptr);
  for (int turn = 0; turn < 2; ++turn) ASSERT_EQ(aclmdlRIExecuteAsync(graph, stream), 0);
  ASSERT_EQ(aclrtSynchronizeStream(stream), 0);
  EXPECT_EQ(aclmdlRIDestroy(graph), 0);
  EXPECT_THAT(text_of(folder / "trace.json"), ContainsRegex("launching.*replayed.*replayed"));
}

TEST_F(Marks, TheDumpIsOnFromItsSettingToItsEnd) {
  const std::string dumps = folder / "dumps";
  const std::string path = write_file("dump.json", R"({"dump": {"dump_path": ")" + dumps + R"("}})");
  EXPECT_TRUE(refused(aclmdlSetDump(path.c_str()), 100045, "aclmdlInitDump"));
  ASSERT_EQ(aclmdlInitDump(), 0);
  EXPECT_EQ(aclmdlInitDump(), 100002);
  EXPECT_EQ(aclmdlSetDump(write_file("bad.json", R"({"dump": 1})").c_str()), 100009);
  ASSERT_EQ(aclmdlSetDump(path.c_str()), 0);
  EXPECT_STREQ(acldumpGetPath(DATA_DUMP), dumps.c_str());
  EXPECT_TRUE(std::filesystem::is_directory(dumps));
  ASSERT_EQ(aclmdlFinalizeDump(), 0);
  EXPECT_EQ(acldumpGetPath(DATA_DUMP), nullptr);
}

}  // namespace
}  // namespace opapi::test
