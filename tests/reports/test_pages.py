"""The pages, driven in headless Chromium. Every rating here is made up by the test."""

import shutil
from collections import Counter

import networkx as nx
import pytest
from playwright.sync_api import sync_playwright
from support import run_json, shaken_model, thread, write_csv

import hetermpc

HOSTILE = "</script><script>document.title='ran'</script><img src=x onerror=\"document.title='ran'\"> {{ 1 + 1 }}"
LONG_THREAD = thread(
    *((f"m{n}", f"m{n // 2}" if n else "", f"<i>{n % 5}", HOSTILE if n == 37 else f"rain {n}") for n in range(40)),
    persona="liberal spectator",
)


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not program:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    """Fails the test if the page asks for anything but itself, or logs an error."""
    context, problems = browser.new_context(offline=True), []
    page = context.new_page()
    page.on("request", lambda request: request.url.startswith(("file:", "blob:")) or problems.append(request.url))
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: problems.append(message.text))
    yield page
    context.close()
    assert not problems


def test_attention_is_labelled_and_adds_up_to_one_at_each_node(trained, tmp_path):
    study = run_json("case-study", "--run", trained.path, "--graphml", tmp_path / "graph.graphml")
    for graph in (
        nx.node_link_graph(study["original"]["graph"], edges="edges"),
        nx.read_graphml(tmp_path / "graph.graphml"),
    ):
        totals = Counter()
        for _, target, about in graph.edges(data=True):
            totals[target] += about["attention"]
            assert about["relation"]
        assert list(totals.values()) == pytest.approx([1] * len(totals), abs=1e-5)


def test_attention_follows_the_relation_that_a_model_favours(backbones, graphs):
    model = shaken_model(backbones["bart"], graphs)
    for layer in model.network.graph.layers:  # every key is the same, and only `speak` scores it
        for projection in layer.attention.project.values():
            projection.weight.detach().zero_()
            projection.bias.detach().fill_(1)
        layer.attention.attention.detach().zero_()[2] = 5
    edges = hetermpc.case_study(model, graphs)["original"]["graph"]["edges"]
    assert [edge["attention"] for edge in edges if edge["relation"] == "speak"] == pytest.approx(
        [1] * sum(edge["relation"] == "speak" for edge in edges)
    )


def test_the_case_study_of_a_long_hostile_thread(page, trained, tmp_path):
    file, html = write_csv(tmp_path / "thread.csv", LONG_THREAD), tmp_path / "study.html"
    study = run_json("case-study", file, "--run", trained.path, "--html", html, "--swap-persona", "expressor")
    page.goto(html.as_uri())
    assert page.title() == "Case study"
    assert page.locator("#thread td.text").all_text_contents() == [row["text"] for row in LONG_THREAD[:-1]]
    assert page.locator("#thread tr.unread").count() == 39 - len(study["context"])
    assert page.locator("img, td i, script").count() == 1
    assert page.locator(".card .text").all_text_contents() == [
        study["original"]["response"],
        study["swapped"][0]["response"],
    ]
    page.locator(".card").last.click()
    graph = page.locator(".graph:visible")
    assert "liberal expressor" in graph.text_content()
    graph.locator("[data-node='interlocutor:0']").click()
    incoming = [edge for edge in study["swapped"][0]["graph"]["edges"] if edge["target"] == "interlocutor:0"]
    assert graph.locator(".edge text:visible").all_text_contents() == [f"{edge['attention']:.2f}" for edge in incoming]
    graph.get_by_label("spoken-by").uncheck()
    assert graph.locator(".edge text:visible").count() == sum(edge["relation"] != "spoken-by" for edge in incoming)


@pytest.mark.parametrize("variant", ["graph", "twin", "flat", "base"])
def test_every_kind_of_run_has_a_page(backbones, graphs, conflicts, tmp_path, variant):
    store, study = (
        (conflicts, hetermpc.compare_authors) if variant in ("graph", "twin") else (graphs, hetermpc.case_study)
    )
    study(shaken_model(backbones["bart"], store, variant=variant), store, html=tmp_path / "page.html", max_new_tokens=3)
    assert ("<svg" in (tmp_path / "page.html").read_text()) == (variant in ("graph", "base"))


@pytest.mark.parametrize("kind", ["criteria", "ranking", "choice"])
def test_a_rater_fills_in_the_page_over_two_sittings(page, trained, tmp_path, kind):
    rows = [row | {"text": HOSTILE} for row in LONG_THREAD[:6]]
    result = hetermpc.export_ratings(trained, tmp_path, hetermpc.build_graphs(rows)["train"], kind=kind, examples=2)
    page.goto((tmp_path / "for-raters/sheet.html").as_uri())
    assert HOSTILE in page.locator(".card .text").all_text_contents()
    for item in page.locator("article").all():
        for index, question in enumerate(item.locator(".question").all()):
            question.locator("input").first.check()
            question.locator("input").nth(index if kind == "ranking" else 0).check()
        if kind == "ranking":  # giving rank 1 again took it from the first
            assert item.locator(":checked").count() == 2
            item.locator("input").first.check()
    page.reload()
    assert page.locator("#progress").text_content() == f"{result['items']} of {result['items']} done"
    with page.expect_download() as download:
        page.get_by_role("button", name="Save answers").click()
    download.value.save_as(tmp_path / "answers.csv")
    assert hetermpc.read_ratings(tmp_path / "answers.csv", tmp_path / "key.json")["unanswered"] == 0
    assert page.title() == "Rate responses"
