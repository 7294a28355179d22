// Opens reports in headless Chromium, uses them with mouse events, and reads back what they show.
#include "tests/support/support.h"

namespace hcclsim {
namespace {

using test::FileText;
using test::Hcclsim;
using test::Outcome;
using test::TempFile;
using testing::AllOf;
using testing::HasSubstr;

constexpr std::string_view kHelpers = R"(
const said = [];
const say = (...values) => said.push(values.join(' '));
const labels = () => Object.values(Chart.instances).map(chart => chart.data.datasets.map(set => set.label)).join(';');
function mouse(type, canvas, x, y, more = {}) {
  const box = canvas.getBoundingClientRect();
  canvas.dispatchEvent(new WheelEvent(type, {clientX: box.left + x, clientY: box.top + y, cancelable: true, ...more}));
  return tip.textContent;
}
function pixels(canvas, red, green, blue) {
  const all = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data;
  return all.filter((value, at) => at % 4 === 0 && value === red && all[at + 1] === green && all[at + 2] === blue).length;
}
function pointAt(row, [start, end]) {
  return [Timeline.LABELS + ((start + end) / 2 - timeline.from) * timeline.scale, Timeline.AXIS + (row + 0.5) * Timeline.ROW];
})";

// Writes the report of a command, and gives what `script` says inside it.
std::string Browse(const std::string& command, std::string_view script, int status = 0) {
  const std::string path = TempFile("report.html", "");
  const Outcome outcome = Hcclsim(command + " --report " + path);
  EXPECT_EQ(outcome.status, status) << outcome.err;
  const std::string probed = TempFile(
      "probed.html",
      fmt::format(
          "{}<script>{}\ntry {{ {} }} catch (error) {{ say(error); "
          "}}\ndocument.documentElement.replaceChildren('SAID ' + said.join('|'));</script>",
          FileText(path), kHelpers, script));
  const Outcome browser = test::Shell(fmt::format(
      "HOME={0}.home chromium --headless --no-sandbox --disable-gpu "
      "--disable-background-networking --disable-component-update --no-first-run --no-proxy-server "
      "--host-resolver-rules='MAP * ~NOTFOUND' --window-size=1400,1000 --dump-dom file://{0}",
      probed));
  const size_t start = browser.out.find(">SAID ");
  if (start == std::string::npos) return browser.err;
  return browser.out.substr(start + 6, browser.out.rfind("</html>") - start - 6);
}

TEST(Report, ARunHasChartsAHeatMapAndATimelineThatZooms) {
  const std::string said =
      Browse("run --op allgather --count 250000 --cluster ideal:4 --algo ring", R"(
    say(labels());
    say(mouse('mousemove', heat, 36 + 1.5 * 59, 18 + 0.5 * 59));
    say('path', data.expenses.reduce((sum, [, time]) => sum + time, 0), data.timeline.path.at(-1)[1]);
    say('drawn', pixels(timeline.canvas, 0, 0x72, 0xb2) > 1000, pixels(timeline.canvas, 0xd7, 0x19, 0x1c) > 500);
    const bar = timeline.lanes[1].bars.find(each => each[2] === 2);
    say(mouse('mousemove', timeline.canvas, ...pointAt(1, bar)));
    mouse('wheel', timeline.canvas, ...pointAt(1, bar), {deltaY: -400});
    say('zoom', Math.round(100 * (timeline.to - timeline.from) / timeline.end));)");
  EXPECT_THAT(said, AllOf(HasSubstr("auto,"), HasSubstr("bound"), HasSubstr("this run")));
  EXPECT_THAT(said, HasSubstr("|rank 0 to rank 1: 2.861 MiB|"));  // three blocks of 10^6 bytes
  EXPECT_THAT(said, HasSubstr("|path 129 129|"));                 // three steps of 3 + 40 us
  EXPECT_THAT(said, AllOf(HasSubstr("|drawn true true|"),
                          HasSubstr("Task TaskType::P2P_MEMCPY: src[0x"), HasSubstr("|zoom 37")));
}

TEST(Report, AFindingJumpsToItsTask) {
  constexpr std::string_view kClick = R"(
    const link = document.querySelector('.jump');
    link.click();
    say(document.querySelector('.error').textContent, link.textContent);
    say(timeline.texts[timeline.selected[4]], timeline.from <= timeline.selected[0] && timeline.selected[1] <= timeline.to);)";
  EXPECT_THAT(Browse("run tests/data/schedules/wait_before_record.jsonl", kClick, 1),
              AllOf(testing::StartsWith("deadlock rank "), HasSubstr("TaskType::WAIT"),
                    testing::EndsWith("true")));
}

TEST(Report, NamesStayText) {
  const std::string name = R"(</script><img src=x onerror=alert(1)><!--)";
  const std::string job = TempFile(
      "<b>.jsonl",
      fmt::format(R"({{"format":"hccl-workload","version":1,"ranks":2,"comms":{{"{0}":[0,1]}}}}
{{"call":"compute","name":"{0}","time_us":5}}
{{"call":"allreduce","comm":"{0}","count":8}})",
                  name));
  EXPECT_EQ(Browse("run '" + job + "'", R"(
    const text = mouse('mousemove', timeline.canvas, ...pointAt(1, timeline.lanes[1].bars[0]));
    say(text.includes('compute <' + '/script><img src=x'), document.querySelector('h1').textContent.includes('<b>'), document.querySelectorAll('img, b').length);)"),
            "true true 0");
}

TEST(Report, SweepsSearchesAndComparisonsHaveTheirSeries) {
  EXPECT_EQ(Browse("sweep --op allreduce -b 64K -e 1M -f 4 --algo ring,mesh",
                   "say(labels(), Chart.instances[0].data.datasets[0].data.length);"),
            "ring,bound,mesh 3");
  EXPECT_THAT(Browse("tune --op allreduce --size 1M", "say(labels());"),
              AllOf(HasSubstr("best"), HasSubstr("default"), HasSubstr("bound")));
  const std::string log = TempFile("test.log",
                                   "data_size(Bytes): | aveg_time(us): | alg_bandwidth(GB/s): | "
                                   "check_result:\n1048576 | 100 | 10.48576 | success\n");
  EXPECT_EQ(Browse("compare --op allreduce --cluster a2:1x8 " + log,
                   "say(labels(), Chart.instances[0].data.datasets[1].data[0].y);"),
            "predicted,measured,bound 10.4858");
}

TEST(Report, StaysSmallAtAThousandRanks) {
  EXPECT_EQ(
      Browse("run --op allreduce --size 64M --cluster a2:128x8 --algo mesh+rhd --no-check", R"(
    say(timeline.lanes.reduce((bars, lane) => bars + lane.bars.length, 0) < 80000, data.heatMap.side, data.notes[0].includes('of 1024 ranks'));)"),
      "true 128 true");
}

}  // namespace
}  // namespace hcclsim
