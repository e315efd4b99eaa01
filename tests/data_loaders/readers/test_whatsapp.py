import zipfile
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import records_read, said

import hetermpc

EVENING = datetime(2024, 3, 15, 22, 5, tzinfo=UTC).timestamp()


def build(tmp_path, content, name="chat.txt", **settings):
    (tmp_path / name).write_text(content, encoding=settings.get("encoding", "utf-8"))
    return hetermpc.build_graphs(tmp_path / name, **settings)


def texts(store):
    return store.messages["text"].to_pylist()


@pytest.mark.parametrize(
    "start",
    [
        "15/03/2024, 22:05 - ",
        "3/15/24, 10:05\u202fPM - ",
        "15/3/24, 10:05\xa0p.\xa0m. - ",
        "15.03.24, 10:05 abends - ",
        "15.03.24, 10:05 nachts - ",
        "15-03-2024 22:05 - ",
        "2024-03-15, 10:05 p.m. - ",
        "15.3.2024 klo 22.05 - ",
        "15/03/2024 à 22:05 - ",
        "2024/3/15 下午10:05 - ",
        "2024. 3. 15. 오후 10:05 - ",
        "15/3/67 22:05 - ",
        "١٥\u200f/٣\u200f/٢٠٢٤، ١٠:٠٥ م - ",  # noqa: RUF001
        "[15/03/2024, 22:05:00] ",
        "[3/15/24, 10:05:00\u202fPM] ",
        "[15.03.24 22:05:00] ",
        "[22:05, 15/03/2024] ",
        "15/03/2024 22:05:00: ",
    ],
)
def test_every_spelling_of_a_date_is_the_same_moment(tmp_path, start):
    store = build(tmp_path, f"{start}Odile: Is it 10:30: or later?\n{start}Tamsin: Later,\n\nI think.\n")
    assert said(store) == [("1", None, "Odile", "Is it 10:30: or later?"), ("2", "1", "Tamsin", "Later,\n\nI think.")]
    assert store.messages["timestamp"].to_pylist() == [EVENING, EVENING]


def test_twelve_is_the_first_hour_of_its_half(tmp_path):
    store = build(tmp_path, "3/15/24, 12:05 AM - A: a\n3/15/24, 12:06 AM - B: b\n3/15/24, 12:05 PM - A: c\n")
    assert [time % 86400 for time in store.messages["timestamp"].to_pylist()] == [300, 360, 43500]


def test_dates_that_allow_both_orders_follow_the_chat_or_the_option(tmp_path):
    content = "3/5/24, 23:59 - Odile: Still up?\n3/6/24, 00:01 - Tamsin: Yes.\n3/6/24, 00:02 - Odile: Good.\n"
    store = build(tmp_path, content)
    assert store.messages["timestamp"][0].as_py() == datetime(2024, 3, 5, 23, 59, tzinfo=UTC).timestamp()
    assert any("read month first" in reason for reason in store.summary["noted"])
    store = build(tmp_path, content, date_order="day-first")
    assert store.messages["timestamp"][0].as_py() == datetime(2024, 5, 3, 23, 59, tzinfo=UTC).timestamp()


def test_dates_in_no_one_order_are_refused(tmp_path):
    with pytest.raises(hetermpc.InputError, match=r"chat\.txt, line 2: 3/16/24 is no date"):
        build(tmp_path, "15/3/24, 10:00 - A: a\n3/16/24, 10:00 - B: b\n")


def test_androids_own_lines_are_skipped_and_their_people_are_names(tmp_path):
    lines = [
        "Messages and calls are end-to-end encrypted.",
        'Odile created group "Trip: Rome"',
        "Odile added Quenna Dray and Zorvik",
        "Maldo: <Media omitted>",
        "Odile: <Medien ausgeschlossen>",
        "Odile: This message was deleted",
        "Odile: IMG-20240315-WA0001.jpg (file attached)\nDid Zorvik or Maldo pack this?",
        "Tamsin: <insert joke here>",
        "Odile: No. <This message was edited>",
    ]
    store = build(tmp_path, "".join(f"15/03/2024, 10:00 - {line}\n" for line in lines))
    assert texts(store) == ["Did @user or @user pack this?", "<insert joke here>", "No."]
    assert store.summary["skipped"] == {"system line": 3, "attachment without text": 2, "deleted text": 1}


def test_an_ios_zip_with_its_attachments(tmp_path):
    lines = [
        "[15/03/2024, 10:00:00] Allotment: \u200eMessages and calls are end-to-end encrypted.",
        "\u200e[15/03/2024, 10:00:01] Odile: \u200e<attached: 00000002-PHOTO-2024-03-15.jpg>",
        "\u200e[15/03/2024, 10:00:02] Odile: plan.pdf • \u200e3 pages \u200edocument omitted",
        "\u200e[15/03/2024, 10:00:03] Odile: The Allotment in spring \u200eimage omitted",
        "[15/03/2024, 10:00:04] ~\u202fTamsin: Lovely.\r\n1/3/24, 9:00 - Bo: pasted \u200e<This message was edited>",
        "[15/03/2024, 10:00:05] \u202a+44\xa07700\xa0900123\u202c: Thanks @\u2068Odile\u2069!",
    ]
    with zipfile.ZipFile(tmp_path / "WhatsApp Chat - Allotment.zip", "w") as archive:
        archive.writestr("_chat.txt", "\r\n".join(lines))
        archive.writestr("00000002-PHOTO-2024-03-15.jpg", b"\xff\xd8\0")
        archive.writestr("00000003-seeds.csv", "name,text\nleek,sow in March\nkale,sow in May\n")
    store = hetermpc.build_graphs(tmp_path / "WhatsApp Chat - Allotment.zip")
    assert said(store) == [
        ("1", None, "Odile", "The Allotment in spring"),
        ("2", "1", "Tamsin", "Lovely.\n1/3/24, 9:00 - Bo: pasted"),
        ("3", "1", "+44 7700 900123", "Thanks @user!"),
    ]
    assert store.messages["conversation_id"][0].as_py() == "WhatsApp Chat - Allotment:1"


def test_overlapping_exports_merge_and_other_chats_do_not(tmp_path):
    lines = [f"15/03/2024, 10:0{n} - {'AB'[n % 2]}: line {n}\n" for n in range(6)]
    (tmp_path / "early.txt").write_text("".join(lines[:4]))
    (tmp_path / "late.txt").write_text("".join(lines[2:]))
    (tmp_path / "other.txt").write_text(lines[0] + "15/03/2024, 10:01 - C: elsewhere\n")
    store = hetermpc.build_graphs(tmp_path)
    assert texts(store) == [*(f"line {n}" for n in range(6)), "line 0", "elsewhere"]
    assert (store.summary["conversations"], store.summary["skipped"]) == (2, {"repeated record": 2})


def test_bursts_are_joined_unless_told_otherwise(tmp_path):
    content = "".join(f"15/03/2024, 10:00 - {line}\n" for line in ("A: one", "A: two", "B: three", "B: four"))
    assert texts(build(tmp_path, content)) == ["one\ntwo", "three\nfour"]
    assert texts(build(tmp_path, content, merge_turns=False)) == ["one", "two", "three", "four"]


def test_a_chat_in_another_encoding(tmp_path):
    content = "15/03/2024, 10:00 - A: café?\n15/03/2024, 10:00 - B: oui\n"
    assert texts(build(tmp_path, content, encoding="utf-16")) == ["café?", "oui"]


lines = st.text("abé中🙂 :-,/[]1", min_size=1).map(lambda text: f"x{text}x")
entries = st.tuples(st.integers(0, 5000), st.sampled_from(["Odile", "Tam Sin", "李"]), st.lists(lines, min_size=1))


@given(
    st.lists(entries, max_size=6),
    st.sampled_from(["%d/%m/%Y, %H:%M - ", "%m/%d/%y, %I:%M %p - ", "[%d.%m.%y, %H:%M:%S] ", "%Y-%m-%d %H:%M - "]),
)
def test_any_chat_reads_back(tmp_path_factory, rest, style):
    moment, content, expected = datetime(2023, 12, 31, 23, tzinfo=UTC), "", []
    for minutes, speaker, message in [(0, "Odile", ["Hello"]), (1, "李", ["Hello"]), *rest]:
        moment += timedelta(minutes=minutes)
        expected.append({"speaker": speaker, "text": "\n".join(message), "timestamp": moment.timestamp()})
        content += f"{moment.strftime(style)}{speaker}: {expected[-1]['text']}\n"
    store = build(tmp_path_factory.mktemp("chat"), content, keep_names=True, merge_turns=False)
    rows = sorted(store.messages.to_pylist(), key=lambda row: int(row["id"]))
    assert [{name: row[name] for name in expected[0]} for row in rows] == expected
    assert records_read(store) == len(expected)
