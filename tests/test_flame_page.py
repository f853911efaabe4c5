"""The flame graph page, in headless Chromium."""

import os
import random
from array import array
from pathlib import Path

import pytest

from support.profiles import NamedStacks

webdriver = pytest.importorskip("selenium.webdriver")
Keys = webdriver.Keys
pytestmark = pytest.mark.native

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
           --disable-component-update --disable-sync --window-size=1280,800""".split()
MS = 10**6


@pytest.fixture(scope="module")
def browser(tool, tmp_path_factory):
    options = webdriver.ChromeOptions()
    options.binary_location = tool("chromium").command[0]
    for flag in FLAGS + [f"--user-data-dir={tmp_path_factory.mktemp('chromium')}"]:
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    service = webdriver.chrome.service.Service(tool("chromedriver").command[0])
    with webdriver.Chrome(options=options, service=service) as driver:
        yield driver


class Page:
    def __init__(self, browser, path):
        self.browser = browser
        self.run = browser.execute_script
        browser.get(Path(path).absolute().as_uri())

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def text(self, selector):
        return self.find(selector).get_attribute("textContent")

    def press(self, *keys):
        self.browser.switch_to.active_element.send_keys(*keys)

    def choose(self, menu, text):
        [option] = [option for option in self.find(menu).find_elements("tag name", "option")
                    if option.text.startswith(text)]
        option.click()

    def point(self, share, level):
        x, y = self.run("""const {left, top, width} = graph.canvas.getBoundingClientRect();
                           return [left + width * arguments[0],
                                   top + TOP_MARGIN + ROW_HEIGHT * (arguments[1] + 0.5)];""",
                        share, level)
        actions = webdriver.ActionChains(self.browser, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(x, y)
        return actions

    def rows(self):
        """What is drawn: for each level, the names with their percentage of the width."""
        return [dict(row) for row in self.run("""return graph.rows.map(row => row.map(
            box => [box.frame.label.name, Math.round(100 * box.width / graph.width)]))""")]

    def table(self):
        return self.run("""return [...document.querySelectorAll('tbody tr')].map(
            row => [...row.cells].slice(0, -1).map(cell => cell.textContent))""")

    def pixel(self, share, level):
        return self.run("""return [...graph.canvas.getContext('2d').getImageData(
            graph.width * arguments[0], TOP_MARGIN + ROW_HEIGHT * arguments[1] + 3, 1, 1).data]""",
                        share, level)


@pytest.fixture
def show(perfmill, browser):
    def run(*command):
        perfmill(*command, "--symfs", ".", "--to-flamegraph", "page.html")
        return Page(browser, "page.html")
    yield run
    # A script that fails shows here, and so does a request that the page's policy refuses.
    assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []


@pytest.fixture
def page(show, tmp_path):
    stacks = NamedStacks(tmp_path, "event cpu-clock sample=+callchain\n"
                                   "event page-faults sample=+callchain")
    stacks.recording.fork(tid=101, ppid=100)
    stacks.sample("main parse malloc", 40 * MS)
    stacks.sample("main parse parse", 20 * MS)
    stacks.sample("main emit malloc", 15 * MS)
    stacks.sample("worker hash", 25 * MS, tid=101)
    stacks.sample("main emit touch", 1234, event=1)
    return show("convert", "-i", stacks.write("perf.data"))


def test_widths_and_the_table_follow_the_weights(page):
    assert page.rows() == [{"all": 100}, {"app": 100}, {"main": 75, "worker": 25},
                           {"parse": 60, "emit": 15, "hash": 25}, {"malloc": 15, "parse": 20}]
    assert page.text("#total") == "100.0 ms"
    assert page.table()[:3] == [["55.0 ms", "55.0%", "55.0 ms", "55.0%", "malloc"],
                                ["25.0 ms", "25.0%", "25.0 ms", "25.0%", "hash"],
                                ["20.0 ms", "20.0%", "60.0 ms", "60.0%", "parse"]]
    page.find("th:nth-child(3) button").click()
    assert page.table()[0][-1] == "main"
    assert page.pixel(0.5, 3)[3] == 255 and page.pixel(0.9, 4)[3] == 0


def test_the_mouse_describes_and_zooms(page):
    page.point(0.3, 3).perform()
    assert page.text("#tooltip").startswith("parse60.0 ms, 60.0% of all\n")
    page.point(0.5, 4).perform()
    assert "self 20.0 ms" in page.text("#tooltip")
    page.point(0.3, 3).click().perform()
    assert page.rows()[2:] == [{"main": 100}, {"parse": 100}, {"malloc": 67, "parse": 33}]
    page.find("#reset").click()
    assert page.rows()[2] == {"main": 75, "worker": 25}


def test_the_keyboard_moves_zooms_and_reverses(page):
    page.press(Keys.DOWN, Keys.DOWN, Keys.DOWN, Keys.RIGHT)
    assert page.text("#status").startswith("emit")
    page.press(Keys.ENTER)
    assert page.rows()[3:] == [{"emit": 100}, {"malloc": 100}]
    page.press(Keys.BACKSPACE)
    assert len(page.rows()[3]) == 3
    page.press("r")
    assert page.rows()[1] == {"malloc": 55, "hash": 25, "parse": 20}
    page.press(Keys.DOWN, Keys.ENTER)
    assert page.rows()[2] == {"parse": 73, "emit": 27}
    page.press("f?")
    assert page.find("#help").is_displayed() and not page.find("#table").is_displayed()


def test_search_marks_frames_and_counts_each_stack_once(page):
    plain = page.pixel(0.3, 3)
    page.press("/")
    page.press("^(parse|hash)")
    assert page.text("#matched") == "85.0%" and page.pixel(0.3, 3) != plain
    assert [row[-1] for row in page.table()] == ["hash", "parse"]
    page.press(Keys.ENTER)
    page.press("n")
    assert page.text("#status").startswith("hash")
    page.press(Keys.ESCAPE)
    assert page.pixel(0.3, 3) == plain
    page.find("tbody tr").click()
    assert page.text("#matched") == "55.0%"


def test_a_choice_of_thread_and_event(page):
    page.choose("#thread", "app (101)")
    assert page.rows()[2:] == [{"worker": 100}, {"hash": 100}]
    page.choose("#event", "page-faults")
    assert page.text("#total") == "1,234 events" and page.rows()[-1] == {"touch": 100}


def test_two_themes(page):
    def look():
        return page.find("body").value_of_css_property("background-color"), page.pixel(0.5, 3)
    first = look()
    page.press("t")
    assert all(one != other for one, other in zip(first, look()))


def test_names_stay_text(show, tmp_path):
    names = ["</script><script>document.title='run'</script>", "<!--<script>", "a&amp;b\"'\\",
             "<img src=x onerror=alert(1)>", "__proto__", "operator[]", "日本語😀" * 100]
    stacks = NamedStacks(tmp_path, 'event "<b>event</b>" sample=+callchain', comm=b"<i>\xff")
    stacks.sample(names + ["right\u202eleft"])
    page = show("convert", "-i", stacks.write("<u>.data"))
    assert [name for row in page.rows() for name in row] == [
        "all", r"<i>\xff", *names, r"right\xe2\x80\xaeleft"]
    assert set(names[:-1]) < {row[-1] for row in page.table()}
    assert page.browser.title.startswith("<u>.data") and page.text("#event") == "<b>event</b>"
    page.point(0.5, 5).perform()
    assert page.text("#tooltip b") == names[3]
    page.find("#search").send_keys("operator[")
    assert [row[-1] for row in page.table()] == ["operator[]"]


def test_long_names_lose_their_least_telling_parts(page):
    name = "std::vector<std::pair<int, int>, alloc>::push_back"
    rooms = (60, 30, 20, 9, 5)
    assert [page.run("return shorten(...arguments)", name, room) for room in rooms] == [
        name, "std::vector‹…›::push_back", "vector‹…›::push_back", "push_back", "push…"]


def test_a_comparison(show, tmp_path):
    before, after = NamedStacks(tmp_path), NamedStacks(tmp_path, pid=200)
    for stacks, costs in ((before, {"gone": 30, "slower": 10}), (after, {"slower": 20})):
        for name, cost in costs.items():
            stacks.sample(["main", name], cost * MS)
    page = show("diff", before.write("before"), after.write("after"))
    assert page.text("#total") == "40.0 ms → 20.0 ms, −20.0 ms (−50.0%)"
    assert page.run("""return [byId('title'), byId('total').parentElement].map(
        part => part.scrollWidth <= part.clientWidth)""") == [True, True], "the heading is cut"
    assert page.rows()[2] == {"slower": 100}
    assert page.table()[0] == ["−30.0 ms", "30.0 ms", "0"] * 2 + ["gone"]
    page.choose("#side", "Widths: before")
    assert page.rows()[2] == {"gone": 75, "slower": 25}
    shrank, grew = page.pixel(0.5, 2), page.pixel(0.9, 2)
    assert shrank[2] > shrank[0] and grew[0] > grew[2]


def test_work_follows_what_is_drawn_and_not_the_stacks(show, tmp_path):
    stacks = NamedStacks(tmp_path)
    leaves = array("Q", [stacks.address(f"leaf_{i}") for i in range(1000)])
    chance = random.Random(5)
    for caller in range(100):
        chain = [f"caller_{caller}"] + [f"step_{chance.randrange(3)}" for _ in range(20)]
        stacks.recording.bulk("sample", len(leaves), ip=leaves, period=MS,
                              callchain=["user", 1, *map(stacks.address, chain)])
    page = show("convert", "-i", stacks.write("perf.data"))
    assert page.run("return profile.selected.length") == 100000
    assert page.text("#total") == "100.0 s" and len(page.table()) == 100
    assert page.run("return graph.rows.flat().length") < 2500
    page.press("r")
    assert len(page.rows()) == 2 and len(page.rows()[1]) == 1000
