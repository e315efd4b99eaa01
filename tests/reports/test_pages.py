"""The pages, driven in headless Chromium."""

from collections import Counter
from itertools import combinations

import networkx as nx
import pytest
from playwright.sync_api import expect
from support import run_json, shaken_model, thread, write_csv

import hetermpc
from hetermpc.reports.drawing import draw
from hetermpc.reports.pages import save_simulation
from hetermpc.reports.terminal import print_case_study, print_simulation

HOSTILE = "</script><script>document.title='ran'</script><img src=x onerror=\"document.title='ran'\"> {{ 1 + 1 }}"
LONG_THREAD = thread(
    *((f"m{n}", f"m{n // 2}" if n else "", f"<i>{n % 5}", HOSTILE if n == 37 else f"rain {n}") for n in range(40)),
    persona="liberal spectator",
)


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
    assert page.locator("#thread .text").all_text_contents() == [row["text"] for row in LONG_THREAD]
    assert page.locator("#thread .unread").count() == 39 - len(study["context"])
    assert page.locator("img, #thread i, script").count() == 1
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


@pytest.fixture(scope="module")
def study_page(trained, tmp_path_factory):
    html = tmp_path_factory.mktemp("study") / "study.html"
    rows = [row | {"text": f"{row['text']} {'soup and a blue desk ' * 3}today"} for row in LONG_THREAD[:12]]
    hetermpc.case_study(trained, rows, html=html, swap_persona="expressor", max_new_tokens=3)
    return html.as_uri()


def boxes(locator):
    return locator.evaluate_all("elements => elements.map(element => element.getBoundingClientRect().toJSON())")


def test_on_a_phone_the_text_has_the_width_and_the_graph_is_not_shrunk(page, study_page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(study_page)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert min(box["width"] for box in boxes(page.locator("#thread .text"))) > 300
    assert min(box["height"] for box in boxes(page.locator(".node text:visible"))) > 10
    (response,) = boxes(page.locator(".node.response:visible rect"))
    assert 0 < response["left"] < response["right"] < 390
    weights = page.locator(".weights b:visible").all_text_contents()
    assert weights == sorted(page.locator(".edge text:visible").all_text_contents(), reverse=True)


def test_no_weight_covers_another(page, study_page):
    page.goto(study_page)
    for node in page.locator(".node:visible").all():
        node.focus()
        labels = boxes(page.locator(".edge text:visible"))
        assert len(labels) == page.locator(".weights li:visible").count()
        for first, second in combinations(labels, 2):
            beside = first["right"] <= second["left"] or second["right"] <= first["left"]
            assert beside or first["bottom"] <= second["top"] or second["bottom"] <= first["top"]


def test_after_back_the_graph_is_the_chosen_responses(page, study_page, tmp_path):
    (tmp_path / "other.html").write_text("<title>other</title>")
    page.goto(study_page)
    page.locator(".card").last.click()
    page.goto((tmp_path / "other.html").as_uri())
    page.go_back()
    expect(page.locator(".card:has(:checked) b")).to_have_text("liberal expressor")
    expect(page.locator(".graph:visible")).to_contain_text("liberal expressor")


def test_a_users_own_relation_and_type_of_node_are_drawn():
    nodes = [{"id": "u", "type": "utterance", "label": "rain"}, {"id": "t", "type": "topic", "label": "weather"}]
    drawing = draw({"nodes": nodes, "edges": [{"source": "t", "target": "u", "relation": "about", "attention": 1.0}]})
    assert list(drawing.headings) == ["utterances", "topics"]
    assert [(relation.name, relation.mean) for relation in drawing.relations] == [("about", 1)]


def test_a_response_made_as_a_real_person_is_marked(page, trained, tmp_path, capsys):
    print_case_study(hetermpc.case_study(trained, as_speaker="p0", html=tmp_path / "page.html", max_new_tokens=2))
    assert "(generated as p0)" in capsys.readouterr().out
    page.goto((tmp_path / "page.html").as_uri())
    assert page.locator(".card").last.inner_text().split()[:2] == ["p0", "generated"]


def test_a_simulation_marks_just_its_generated_messages(page, tmp_path, capsys):
    rows = [row | {"generated": row["id"] == "m37"} for row in LONG_THREAD[36:38]]
    save_simulation(rows, tmp_path / "page.html")
    page.goto((tmp_path / "page.html").as_uri())
    assert page.locator(".message:has(.mark) .text").all_text_contents() == [HOSTILE]
    print_simulation(rows)
    assert ["(generated" in line for line in capsys.readouterr().out.splitlines()] == [False, False, True]


def test_the_answered_message_stands_beside_the_responses_as_typed(page, trained, tmp_path, capsys):
    rows = thread(("a", "", "Ottoline", "Soup today?"), ("b", "a", "Barnaby", "Ottoline: no, rain"))
    study = hetermpc.case_study(trained, rows, speaker="Ottoline", html=tmp_path / "page.html", max_new_tokens=2)
    page.goto((tmp_path / "page.html").as_uri())
    assert page.locator("#answered .text").text_content() == "Ottoline: no, rain"
    assert page.locator(".card .mark").all_text_contents() == ["generated"] * (1 + len(study["swapped"]))
    print_case_study(study)
    assert "Ottoline: no, rain" in capsys.readouterr().out
