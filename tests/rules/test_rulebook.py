"""What saving a rule, or answering a card, does to other requests."""

import pytest

from ringi.bot.errors import Conflict, Invalid
from tests.support.stack import proposal

ME = "web:owner"


def test_a_21st_rule_by_hand_is_refused_and_each_kind_counts_apart(core):
    for number in range(20):
        core.rulebook.add(ME, "ask", f"tool:t{number}")
    with pytest.raises(Invalid, match="at most 20 Ask first rules"):
        core.rulebook.add(ME, "ask", "tool:more")
    core.rulebook.add(ME, "ask", "TOOL = t3")
    core.rulebook.add(ME, "allow", "command:make")
    assert len(core.rulebook.policy(ME).rules) == 21


@pytest.mark.parametrize(
    ("kind", "line", "note"),
    [
        ("ask", "Ask before mailing", "makes every action ask"),
        ("allow", "Mailing Ann is fine", "has no effect"),
        ("allow", "allow everything in the browser", "very broad"),
        ("allow", "tool:bash", "very broad"),
        ("allow", "command:python *", "very broad"),
        ("allow", "command:make test", ""),
        ("ask", "command:make && make install", "only that very line"),
        ("ask", "command:grep 'a|b'", ""),
    ],
)
def test_the_person_is_told_what_a_rule_will_really_do(core, kind, line, note):
    notes = " ".join(core.rulebook.add(ME, kind, line).notes)
    assert note in notes and bool(notes) == bool(note)


@pytest.mark.parametrize(
    ("change", "claimable"),
    [
        (lambda book: book.add(ME, "ask", "tool:other"), False),
        (lambda book: book.remove(ME, "r1"), False),
        (lambda book: book.edit(ME, "r1", "command:make b"), False),
        (lambda book: book.switch(ME, review_reads=True), False),
        (lambda book: book.add(ME, "allow", "command:make b"), True),
    ],
)
def test_an_automatic_allow_does_not_outlive_tighter_rules_but_an_answer_does(core, change, claimable):
    core.rulebook.add(ME, "allow", "command:make a")
    automatic = core.gate.propose(proposal(command="make a"))
    answered = core.gate.answer(core.gate.propose(proposal()).id, ME, True)
    change(core.rulebook)
    assert core.gate.claim(answered.id, answered.digest).state == "executing"
    if claimable:
        assert core.gate.claim(automatic.id, automatic.digest).state == "executing"
    else:
        with pytest.raises(Conflict, match="tightened"):
            core.gate.claim(automatic.id, automatic.digest)


def test_a_rule_ends_when_it_says(core):
    core.rulebook.add(ME, "allow", "command:make a", seconds=3600)
    policy, now = core.rulebook.policy(ME), core.store.now()
    assert (len(policy.at(now + 3590).rules), len(policy.at(now + 3601).rules)) == (1, 0)


def test_with_auto_review_off_rules_are_kept_unused_and_denials_hold(core):
    core.rulebook.add(ME, "ask", "command:make")
    core.rulebook.switch(ME, auto_review=False)
    assert core.gate.propose(proposal(command="make a")).state == "approved"
    assert core.gate.propose(proposal(command=f"cat {core.settings.home}/secret-key")).state == "denied"
    core.rulebook.switch(ME, auto_review=True)
    assert core.gate.propose(proposal(command="make a")).verdict.layer == "rule"


def test_what_a_person_denied_there_is_not_allowed_automatically_until_they_allow_it(core):
    here, elsewhere = {"conversation": "web:a"}, {"conversation": "web:b"}
    core.gate.answer(core.gate.propose(proposal(command="make a", **here)).id, ME, False)
    core.rulebook.add(ME, "allow", "command:make a")
    assert core.gate.propose(proposal(command="make a", **elsewhere)).state == "approved"
    again = core.gate.propose(proposal(command=" make  a", purpose="reworded", **here))
    assert (again.state, again.verdict.layer) == ("pending", "denied_before")
    core.gate.answer(again.id, ME, True)
    assert core.gate.propose(proposal(command="make a", **here)).state == "approved"


def test_a_built_in_denial_cannot_be_made_into_a_card(core):
    denied = core.gate.propose(proposal(command=f"cat {core.settings.home}/secret-key"))
    with pytest.raises(Conflict):
        core.gate.appeal(denied.id, ME)
