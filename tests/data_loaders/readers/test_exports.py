"""Each platform's export, as small model-written samples in its documented shape."""

import bz2
import gzip
import json
import shutil
import zipfile

import pytest
from backports import zstd
from hypothesis import given
from hypothesis import strategies as st
from support import SHARED_DATA, needs_real_data, records_read, run, said, write_csv, write_json

import hetermpc

POST = {
    "id": "p1",
    "title": "Tea?",
    "selftext": "Or coffee",
    "author": "ana_1",
    "subreddit": "Drinks",
    "created_utc": 9,
}
COMMENT = {"link_id": "t3_p1", "subreddit": "Drinks"}
COMMENTS = [
    COMMENT | {"id": "c1", "parent_id": "t3_p1", "author": "bo_2", "body": "Tea &amp; milk", "created_utc": 10},
    COMMENT | {"id": "c3", "parent_id": "t1_c1", "author": "[deleted]", "body": "Later", "created_utc": 100},
    COMMENT | {"id": "c2", "parent_id": "t1_c1", "author": "[deleted]", "body": "Sooner", "created_utc": 20},
    COMMENT | {"id": "c4", "parent_id": "t1_c2", "author": "[deleted]", "body": "[removed]", "created_utc": 200},
]
TREE = [
    ("t3_p1", None, "ana_1", "Tea?\nOr coffee"),
    ("c1", "t3_p1", "bo_2", "Tea & milk"),
    ("c2", "c1", "[unknown p1/c2]", "Sooner"),
    ("c3", "c1", "[unknown p1/c3]", "Later"),
]


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def with_the_largest_window(content):
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
    packed = packer.compress(content) + packer.flush()
    assert 10 + (packed[5] >> 3) == 31  # the frame's window descriptor, by RFC 8878
    return packed


PACKERS = {"": bytes, ".jsonl": bytes, ".gz": gzip.compress, ".bz2": bz2.compress, ".zst": with_the_largest_window}


def zipped(folder):
    return shutil.make_archive(str(folder), "zip", folder.parent, folder.name)


@pytest.mark.parametrize("suffix", PACKERS)
def test_reddit_dumps_in_any_compression(tmp_path, suffix):
    for name, records in (("RC_2020-01", COMMENTS), ("RS_2020-01", [POST])):
        (tmp_path / (name + suffix)).write_bytes(PACKERS[suffix](lines(records)))
    store = hetermpc.build_graphs(tmp_path)
    assert said(store) == TREE
    assert store.summary["skipped"] == {"deleted text": 1}


def test_reddit_parents_and_times_in_every_spelling_give_one_tree(tmp_path):
    parents, times = [None, int("c1", 36), "c1", "t1_c2"], ["10", 100.0, "20.0", 200]
    records = [row | {"parent_id": p, "created_utc": t} for row, p, t in zip(COMMENTS, parents, times, strict=True)]
    assert said(hetermpc.build_graphs(write_json(tmp_path / "all.jsonl", [POST, *records], lines=True))) == TREE
    assert said(hetermpc.build_graphs([[POST], write_csv(tmp_path / "comments.csv", COMMENTS)])) == TREE


def test_reddit_without_posts_with_an_edited_copy_and_another_subreddit(tmp_path):
    other = COMMENTS[0] | {"id": "x", "subreddit": "cats", "link_id": "t3_p2"}
    path = write_json(tmp_path / "RC.jsonl", [*COMMENTS, COMMENTS[0] | {"body": "Edited"}, other], lines=True)
    store = hetermpc.build_graphs(path, subreddit="r/drinks")
    assert said(store) == [("c1", None, "bo_2", "Tea & milk"), *TREE[2:]]
    assert store.summary["skipped"] == {"another subreddit": 1, "deleted text": 1, "repeated record": 1}


@pytest.mark.parametrize("names", [("conversation_id", "speaker", "reply-to"), ("root", "user", "reply_to")])
def test_convokit_as_folder_and_zip_under_old_and_new_names(tmp_path, names):
    rows = [("a", "x1", None, "a", ""), ("a", "x2", "a", "b", "Yes"), ("a", "x1", "gone", "c", "Orphan")]
    records = [dict(zip((*names, "id", "text"), row, strict=True)) for row in rows]
    write_json(tmp_path / "corpus/utterances.jsonl", records, lines=True)
    write_json(tmp_path / "corpus/conversations.json", {"a": {"meta": {"title": "Tea?"}}})
    write_json(tmp_path / "corpus/speakers.json", {"x1": {"meta": {"gender": "female"}}})
    for source in (tmp_path / "corpus", zipped(tmp_path / "corpus")):
        store = hetermpc.build_graphs(source)
        assert said(store) == [("a", None, "x1", "Tea?"), ("b", "a", "x2", "Yes"), ("c", None, "x1", "Orphan")]
        assert store.messages["persona"].null_count == 3


def slack_export(folder, users=True):
    def message(ts, user, text, **more):
        return {"type": "message", "ts": f"{ts}.000100", "user": user, "text": text, **more}

    in_thread = {"thread_ts": "100.000100"}
    first_day = [
        message(99, "U3", "<@U3> has joined the channel", subtype="channel_join"),
        message(100, "U1", "Lunch at <https://example.org|the canteen> &amp; <#C1|food>?", **in_thread),
        message(110, "U2", "Yes", **in_thread),
        message(120, "U3", "No", **in_thread),
    ]
    second_day = [
        message(90000, "U1", "<@U2>: good, bring <@U3> too", **in_thread),
        message(90010, "U2", "New topic <!here>"),
        message(90020, "U3", "Go on"),
        {"type": "message", "subtype": "bot_message", "ts": "90030.000100", "bot_id": "B1", "text": "Build passed"},
    ]
    write_json(folder / "general/1970-01-01.json", first_day)
    write_json(folder / "general/1970-01-02.json", second_day)
    write_json(folder / "channels.json", [{"id": "C0", "name": "general"}])
    if users:
        names = {"U1": "Ilse Varga", "U2": "Tomasz Oyelaran", "U3": "Wen Qiao"}
        people = [{"id": key, "name": name.split()[0].lower(), "real_name": name} for key, name in names.items()]
        write_json(folder / "users.json", people)
    return folder


@pytest.mark.parametrize("users", [True, False])
@pytest.mark.parametrize("pack", [str, zipped])
def test_slack_threads_mentions_and_markup(tmp_path, users, pack):
    store = hetermpc.build_graphs(pack(slack_export(tmp_path / "export", users)))
    assert [(id[:-7], parent and parent[:-7], text) for id, parent, _, text in said(store)] == [
        ("100", None, "Lunch at the canteen & #food?"),
        ("110", "100", "Yes"),
        ("120", "110", "No"),
        ("90000", "110", "good, bring @user too"),
        ("90010", None, "New topic @here"),
        ("90020", "90010", "Go on"),
        ("90030", "90020", "Build passed"),
    ]
    assert said(store)[0][2] == ("ilse" if users else "U1")
    assert (records_read(store), sum(store.summary["examples"].values())) == (8, 4)
    assert store.summary["noted"]["no link given: inferred"] == 5


def discord_export(path, part=slice(None)):
    def user(number, name, **more):
        return {"id": str(number), "name": name, "nickname": f"{name.title()} the Brave", "isBot": False, **more}

    ilse, wen, gone = user(1, "ilse"), user(2, "wen"), user(3, "Deleted User")
    messages = [
        {"author": ilse, "content": "Anyone up?"},
        {"author": gone, "content": "Me"},
        {"author": gone, "content": "Me too"},
        {"author": wen, "content": "Yes", "type": "Reply", "reference": {"messageId": "0"}, "mentions": [ilse]},
        {"author": wen, "content": "Pinned a message.", "type": "ChannelPinnedMessage"},
        {"author": ilse, "content": ""},
        {"author": ilse, "content": "Thanks @Wen the Brave!", "mentions": [wen]},
    ]
    dated = [{"id": str(n), "timestamp": f"2024-01-01T10:0{n}:00.5+02:00", **one} for n, one in enumerate(messages)]
    return write_json(path, {"guild": {}, "channel": {"id": "7", "name": "chat"}, "messages": dated[part]})


def test_discord_replies_mentions_and_deleted_accounts_whole_or_in_parts(tmp_path):
    store = hetermpc.build_graphs(discord_export(tmp_path / "whole.json"))
    assert [(id, parent, text) for id, parent, _, text in said(store)] == [
        ("0", None, "Anyone up?"),
        ("1", "0", "Me"),
        ("2", "1", "Me too"),
        ("3", "0", "Yes"),
        ("6", "3", "Thanks @user!"),
    ]
    assert store.messages["inferred"].to_pylist() == [False, True, True, False, True]
    assert (store.summary["speakers"], records_read(store)) == (4, 7)
    parts = [discord_export(tmp_path / "2.json", slice(3, None)), discord_export(tmp_path / "1.json", slice(3))]
    assert hetermpc.build_graphs(parts).fingerprint == store.fingerprint


@pytest.mark.parametrize(
    "line", ["[{}] <{}> {}", "{} <@{}> {}", "[2020-01-01 {}:00] <{}> {}", "2020-01-01 {}:00\t{}\t{}"]
)
def test_raw_irc_in_several_clients_styles(tmp_path, line):
    talk = [
        ("10:00", "ana", "no sound"),
        ("10:01", "bo", "lunch?"),
        ("10:02", "cy", "ana: unmute"),
        ("15:00", "di", "hi"),
    ]
    (tmp_path / "2020-01-01.log").write_text("--- Log opened\n" + "\n".join(line.format(*row) for row in talk))
    (tmp_path / "LICENSE.txt").write_text("Not a log.")
    store = hetermpc.build_graphs(tmp_path)
    assert said(store)[2:] == [("3", "1", "cy", "unmute"), ("4", None, "di", "hi")]
    assert store.messages["timestamp"][0].as_py() == 1577872800


@pytest.mark.parametrize(
    ("clocks", "minutes"), [(["23:59", "00:01"], 2), (["12:58", "01:01"], 3), (["10:05", "10:04"], 0)]
)
def test_an_irc_clock_never_runs_backwards(tmp_path, clocks, minutes):
    (tmp_path / "2020-01-01.log").write_text(f"[{clocks[0]}] <ana> one\n[{clocks[1]}] <bo> two\n")
    first, second = hetermpc.build_graphs(tmp_path).messages["timestamp"].to_pylist()
    assert second - first == 60 * minutes


def test_overlapping_molweni_dialogues_share_a_split(tmp_path):
    def dialogue(thread, start):
        units = [
            {"speaker": f"p{thread}x{n % 2}", "text": f"this is message {n} in thread number {thread}"}
            for n in range(start, start + 3)
        ]
        return {"edus": units, "relations": [{"x": 0, "y": 1}, {"x": 0, "y": 2}, {"x": 2, "y": 1}]}

    dialogues = [dialogue(thread, start) for thread in range(20) for start in (0, 2, 4)]
    store = hetermpc.build_graphs(write_json(tmp_path / "all.json", {"data": {"dialogues": dialogues}}))
    assert [parent for _, parent, _, _ in said(store)[:3]] == [None, "0", "1"]
    assert all(store.summary["examples"].values())
    assert not any(found["messages"] for found in hetermpc.inspect(store)["overlap"].values())


@pytest.mark.parametrize(
    "header",
    [
        "Speaker ID,Speaker Persona,Addressee ID,Addressee Persona,Utterance ID,Parent ID,Text",
        "Speaker,,Addressee,,Utterance,,\nID,Persona,ID,Persona,ID,Parent ID,Text",
    ],
)
def test_the_slides_table(tmp_path, header):
    body = "1,white male liberal expressor,-1,-,0,-,take 1 joke\n2,avoider,3,female spectator,1,0,no\n"
    (tmp_path / "table.csv").write_text(f"{header}\n{body}{body.replace('joke', 'nap')}")
    store = hetermpc.build_graphs(tmp_path / "table.csv")
    (example,) = store.conversation("table:1").examples()
    assert store.summary["conversations"] == 2
    assert (example.parent.text, example.parent.addressee, example.response.addressee) == ("take 1 joke", None, "3")
    assert example.response.addressee_persona.laconic() == "female spectator"


def cut(content):
    return content[: len(content) * 2 // 3 - 5]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        *((f"RC{suffix}", cut(pack(lines(COMMENTS * 9))), "whole") for suffix, pack in PACKERS.items() if suffix),
        *((f"RC{suffix}", b"not compressed", "whole") for suffix in (".gz", ".bz2", ".zst")),
        *((f"RC{suffix}", b"", "whole") for suffix in (".jsonl", ".gz", ".bz2", ".zst", ".zip", ".xlsx")),
        ("RC.jsonl", lines([COMMENTS[0], {"id": "x", "body": "y"}]), "line 2: neither a comment"),
        ("RC.jsonl", lines([COMMENTS[0] | {"body": "x" * 100_001}]), "line 1: the text is over"),
        ("RC.zst", zstd.compress(b" " * 2**26), "expands over"),
        ("chat.json", b'{\n "channel": {"id": 1},\n "messages": [{"id"', "line 3: invalid JSON"),
        ("chat.json", b'{"channel": {"id": 1}, "messages": [{"id": 1}]}', "message 1: not a Discord message"),
        ("chat.json", b'{"data": {"dialogues": [{"edus": 3}]}}', "dialogue 1: not a Molweni dialogue"),
        ("chat.json", b"[" * 100_000, "too deep"),
        ("chat.json", b"[1, 2]", "record 1: not a JSON object"),
        ("chat.log", b"\x89PNG\r\n", "not UTF-8"),
        ("chat.ods", b"PK", "Save it as .xlsx"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damaged_files_end_in_one_line_with_the_place(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    (line,) = run("build-graphs", tmp_path / name, "--out", tmp_path / "out", status=1).stderr.splitlines()
    assert name in line
    assert message in line
    assert not (tmp_path / "out").exists()


def test_a_zip_that_expands_too_far_is_not_read(tmp_path):
    with zipfile.ZipFile(tmp_path / "big.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("chat.csv", b"\n" * 2**25)
    with pytest.raises(hetermpc.InputError, match=r"big\.zip: it expands over"):
        hetermpc.build_graphs(tmp_path / "big.zip")


def test_reading_stops_at_the_message_that_makes_a_thread_too_long(tmp_path, monkeypatch):
    monkeypatch.setattr("hetermpc.data_loaders.threads.repair.MAX_CONVERSATION_MESSAGES", 2)
    with pytest.raises(hetermpc.InputError, match="line 3: conversation 'p1' has over 2"):
        hetermpc.build_graphs(write_json(tmp_path / "RC.jsonl", [*COMMENTS, "never reached"], lines=True))


any_json = st.recursive(
    st.none() | st.integers(-2, 9) | st.text(max_size=3), lambda inner: st.lists(inner, max_size=2), max_leaves=3
)


@given(st.sampled_from(["reddit", "slack", "discord"]), st.integers(0, 99), any_json)
def test_any_field_of_any_type_is_read_or_explained(tmp_path_factory, format, which, value):
    folder = tmp_path_factory.mktemp(format)
    writers = {
        "reddit": lambda: write_json(folder / "RC.json", COMMENTS),
        "slack": lambda: slack_export(folder) / "general/1970-01-01.json",
        "discord": lambda: discord_export(folder / "chat.json"),
    }
    path = writers[format]()
    content = json.loads(path.read_text())
    record = (content["messages"] if format == "discord" else content)[3]
    record[list(record)[which % len(record)]] = value
    write_json(path, content)
    try:
        outcome = records_read(hetermpc.build_graphs(folder))
    except hetermpc.InputError as error:
        outcome = path.name in str(error)
    assert outcome is True or outcome == {"reddit": 4, "slack": 8, "discord": 7}[format]


@needs_real_data
@pytest.mark.parametrize(
    ("name", "records"), [("irc-raw", 2500), ("molweni", 86042), ("reddit-2006", 12761), ("convokit-cornell", 1519)]
)
def test_the_real_sets_build_with_no_flags_and_reconcile(name, records):
    store = hetermpc.build_graphs(SHARED_DATA / name)
    assert records_read(store) == records
    assert all(store.summary["examples"].values())
