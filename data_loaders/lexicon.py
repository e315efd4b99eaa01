"""English words: those of the tagger's lexicon that TextBlob ships, and model-written lists of what it lacks."""

from functools import cache
from importlib.metadata import distribution
from pathlib import Path


def word_set(words: str) -> frozenset[str]:
    """The words of a list that is written with spaces between them."""
    return frozenset(words.split())


# The lexicon comes from newspapers of the 1990s. People take all of these as account names too.
ONLINE_WORDS = word_set("""
    admin admins afaik afk alt android anime anon api apps asana aws backend bitcoin blog bluetooth bot bots bro bruh
    btw calendly chatgpt cli config cpu crypto css csv ctrl debian desktop dev devops devs didnt discord docker docs
    doesnt download dropbox dude dvd ebay email emoji facebook faq figma firefox frontend ftp fyi gif giphy git github
    gitlab gmail gonna google gotta gpu gui hah haha hehe hm hmm hmmm html http https huh idk imo inbox info instagram
    intel internet ios ipad iphone isnt java javascript jira jpeg jpg json kinda kubernetes laptop linkedin linux lmao
    localhost login meh meme microsoft mod mods nah netflix newb newbie noob noone nope nvidia offline omg online ooh
    outlook paypal pdf php pls plugin png podcast reddit repo router salesforce skype smartphone spam spec spotify sql
    ssh sudo sync sysadmin tbh techie thats thinkpad thx tiktok todo trello twitter ubuntu unix url usb username usr
    wanna webcam webhook webmaster website whats whatsapp whoa wifi wiki wikipedia wordpress wtf xbox xml yah yay yea
    yeh yep youre youtube yup zapier
""")
CAPITALISED_WORDS = word_set("""
    monday tuesday wednesday thursday friday saturday sunday january february july september october november december
    african american arabic asian chinese dutch european finnish french german greek indian irish italian japanese
    korean norwegian portuguese russian spanish swedish turkish christmas easter
""")
# Words that are also common given names, so that `ask mark` names someone and `ask nicely` does not.
GIVEN_NAMES = word_set("""
    al alexa amber angel angelica april art ash august autumn barb basil bill bob bobby brad brandy brook buck candy
    carol chad charity chase cherry chip chuck clay cliff crystal daisy dale dawn dean derrick destiny diamond dick
    don dot drew earl ebony eve faith fern flora frank gene ginger glen grace grant hank harmony harry hazel heath
    heather holly homer hope hunter iris ivy jack jade jasmine jay jean jenny jimmy josh joy june ken kit lance lee
    lily mark marshal mason max may melody mike miles misty nick olive pat patty pearl peg penny pierce poppy ray reed
    rich river rob robin rocky rod rose ruby sage sally sandy sherry sky sue summer tad ted tommy troy victor viola
    violet wade ward warren will willow
""")
# The lexicon has these in lower case, but nobody means anything but a person by them.
NAMES_ONLY = word_set("""
    charlotte cole darin donna dustin john lacey louis maria matt peter santos terry tony william
""")
# What transcripts and chat logs call a speaker in place of a name.
ROLES = word_set("""
    admin administrator advocate agent ai all announcer anon anonymous applicant assistant attendant attorney audience
    author bot both boy buyer caller candidate cashier chair chairman chairwoman chatbot child clerk client coach
    counsel counsellor counselor crowd customer dad detective developer doctor driver employee everybody everyone
    facilitator father female friend girl gpt group guard guest host human instructor interviewee interviewer judge
    kid lady male man manager me member men model moderator mom mother mum narrator nurse officer op operator other
    others owner panelist parent participant passenger patient people person player presenter professor prompter
    receptionist reporter researcher respondent reviewer seller somebody someone speaker staff stranger student
    subject support system teacher team therapist tutor unidentified unknown user visitor voice waiter waitress
    witness woman women you
""")


@cache
def _tags() -> dict[str, str]:
    lexicon = Path(str(distribution("textblob").locate_file("textblob/en/en-lexicon.txt")))  # importing it is slow
    entries = (line.partition(" ") for line in lexicon.read_text(encoding="utf-8").splitlines())
    return {word: tag for word, _, tag in entries if word.islower()}


@cache
def ordinary_words() -> frozenset[str]:
    """The words that the lexicon has in lower case."""
    return frozenset(_tags())


def part_of_speech(word: str) -> str:
    """The Penn Treebank tag of a lower-case word's commonest use, such as `NN`. It is empty for an unknown word."""
    return _tags().get(word, "")
