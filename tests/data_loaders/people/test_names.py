"""Names go, and everything else stays. All text is model-written."""

# ruff: noqa: RUF001

import names as names_benchmark
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import said, thread, write_json

import hetermpc
from hetermpc.data_loaders.people.names import Names
from hetermpc.data_loaders.people.verbatim import without_contacts

PEOPLE = [
    *("Tom White", "Ann Green", "Jin Park", "May Long", "Will Young", "Dr. Mark Baker (he/him)", "Sean O'Brien"),
    *("Mary-Jane Watson", "Smith, John", "José Núñez", "chidi.okonkwo", "priya", "ll", "aren", "don", "info", "github"),
    *("All", "The Woman", "Flight Attendant", "Speaker 2", "user", "+44 7700 900123"),
    *("いるか", "なると", "田中太郎", "ケン", "张伟", "김민준", "Марина", "Вера", "राम"),
]
NAMES = Names(dict.fromkeys(PEOPLE, ()))


@pytest.mark.parametrize(
    "text",
    [
        "I'll water them, they aren't wet and I don\u2019t mind. we 'll see",
        "More info at https://github.com/priya/pump, www.priya.org and example.org/tom",
        "https://www.reddit.com/u/priya",
        "Push it to GitHub.",
        "Run `priya --all`, or\n```\ncd tom\n```",
        "Edit priya.py, /home/priya/notes, ~/priya and C:\\Users\\priya",
        "Call get_priya(), priya_id or self.priya with --priya and x=priya",
        "priya@laptop:~$ git clone git@example.com:acme/pump.git",
        "The white paint is in the green shed near the park.",
        "White paint may take a long time. Will you mark the date?",
        "We moved to Long Beach in May, near the White House.",
        "They may need it, and the mark was high. thanks will do",
        "All right, the woman and the Flight Attendant asked Speaker 2. @all @user",
        "冬になると傘を持っているかな",
        "ケンカはだめ",
        "Вера в людей, вера в себя",
        "आराम करो",
    ],
)
def test_what_is_no_name_stays(text):
    assert NAMES.remove(text, PEOPLE) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("thanks O'Brien, O\u2019Brien and Mary-Jane", "thanks @user, @user and @user"),
        ("Ask Smith, or John Smith, or Smith, John", "Ask @user, or @user, or @user"),
        ("_priya_, **Priya** and 'priya'", "_@user_, **@user** and '@user'"),
        ("Tom'll come...priya won't", "@user'll come...@user won't"),
        ("jose and Okonkwo met Mark Baker", "@user and @user met @user"),
        ("Will: I agree with Will", "I agree with @user"),
        ("Will is away, so ask mark about it", "@user is away, so ask @user about it"),
        ("I think White is right, Dr. Long", "I think @user is right, Dr. @user"),
        ("where is mark?", "where is @user?"),
        ("ok @447700900123 and @info", "ok @user and @user"),
        ("いるかさん、田中さんとケンが来た", "@userさん、@userさんと@userが来た"),
        ("我问了张伟的意见", "我问了@user的意见"),
        ("@민준님 고마워요 민준이가 왔어", "@user님 고마워요 @user이가 왔어"),
        ("Я отдал их Марине", "Я отдал их @user"),
        ("राम से पूछो", "@user से पूछो"),
    ],
)
def test_every_form_of_a_name_goes(text, expected):
    assert NAMES.remove(text, PEOPLE) == expected


@pytest.mark.parametrize(
    "contact",
    [
        "ana.b+x@mail.example.co.uk",
        "+44 20 7946 0958",
        "+1 (202) 555-0143",
        "(202) 555-0143",
        "202-555-0143",
        "020 7946 0958",
        "07700900123",
        "06 12 34 56 78",
        "0176/1234567",
    ],
)
def test_a_contact_becomes_one_placeholder(contact):
    placeholder = "@email" if "@" in contact else "@phone"
    assert Names({"ana": ()}).remove(f"Try {contact}, or _{contact}").startswith(f"Try {placeholder}, or ")


@pytest.mark.parametrize(
    "text",
    [
        "192.168.100.200 on 2024-03-05 10:15:00 +0000, or 05-03-2024",
        "kernel 2.6.24-1234567, bug 1234567890, $1,200,000 and 100 200 3000",
        "https://example.org/202-555-0143 and https://ana@example.org/x",
    ],
)
def test_other_numbers_stay(text):
    assert without_contacts(text) == text


def test_a_bare_number_goes_where_it_is_called_a_phone_number():
    assert without_contacts("call me at 555 0143 about order 5550143") == "call me at @phone about order 5550143"


def test_someone_whose_messages_were_all_skipped_is_still_removed():
    rows = thread(("a", "", "zed9", "hi"), ("b", "a", "okonkwo", "[deleted]"), ("c", "a", "priya", "ask okonkwo"))
    assert said(hetermpc.build_graphs(rows))[-1][-1] == "ask @user"


def test_an_app_is_not_a_person(tmp_path):
    users = [
        {"id": "U1", "name": "odile"},
        {"id": "U2", "name": "ruben"},
        {"id": "U3", "name": "Zorbit", "is_bot": True},
    ]
    write_json(tmp_path / "users.json", users)
    texts = {"U1": "Does ruben use Zorbit?", "U2": "Ask HelperBot."}
    day = [{"user": user, "ts": f"170963280{n}.1", "text": text} for n, (user, text) in enumerate(texts.items())]
    write_json(tmp_path / "garden" / "2024-03-05.json", day)
    assert [text for *_, text in said(hetermpc.build_graphs(tmp_path))] == ["Does @user use Zorbit?", "Ask HelperBot."]


def test_in_a_crowd_a_short_name_needs_its_owner_or_a_cue():
    names = Names(dict.fromkeys(["tomcat", "zorba64", *(f"p{number}x" for number in range(1000))], ()))
    assert names.remove("install tomcat as zorba64 did") == "install tomcat as @user did"
    assert names.remove("thanks tomcat!") == "thanks @user!"
    assert names.remove("like tomcat did", ["tomcat"]) == "like @user did"


def test_held_out_text_does_not_make_a_name_a_word():
    def last_text(split):
        rows = thread(("a", "", "zork", "hello"), ("b", "a", "q1q", "hi"), split="train")
        for number, text in enumerate(["my zork is slow", "the zork broke", "reboot zork now"]):
            messages = ("a", "", f"x{number}y", text), ("b", "a", "q1q", "yes")
            rows += thread(*messages, conversation=f"c{number}", split=split)
        return said(hetermpc.build_graphs(rows))[-2][-1]

    assert (last_text("train"), last_text("test")) == ("reboot zork now", "reboot @user now")


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.text("xqz_ -'.:/@`İ\n田さ민0+(", max_size=30), st.text("xqz_ -,.İ田민(", max_size=6))
def test_any_name_and_text_give_ordered_mentions_within_the_text(text, name):
    names = Names({name: ()})
    edges = [edge for mention in names.mentions(text, [name]) for edge in mention[:2]]
    assert edges == sorted(edges)
    assert all(0 <= edge <= len(text) for edge in edges)


def test_the_benchmark_finds_its_planted_names_removed():
    result = names_benchmark.planted(seed=0, chats=3)
    assert result["other names"]["right"] == result["ordinary sentences"]["right"] == 1
