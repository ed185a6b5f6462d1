"""Puts the core together. Every process and every test starts here."""

from pathlib import Path

from ringi.bot.access.access import Access
from ringi.bot.cards.answers import Answers
from ringi.bot.cards.commands import CardCommands
from ringi.bot.cards.desk import Desk
from ringi.bot.cards.rule_buttons import RuleButtons
from ringi.bot.cards.rule_commands import RuleCommands
from ringi.bot.core import Core
from ringi.bot.requests.gate import Gate
from ringi.bot.requests.intake import Intake
from ringi.bot.requests.timers import Timers
from ringi.bot.requests.updater import Updater
from ringi.bot.review.findings import Protected
from ringi.bot.review.review import Review
from ringi.bot.review.reviewer import Reviewer
from ringi.bot.review.standings import Standings
from ringi.bot.rules.rulebook import Rulebook
from ringi.bot.store.connection import Store
from ringi.bot.store.jobs import JobQueue
from ringi.bot.store.ledger import Ledger
from ringi.bot.store.policies import Policies
from ringi.bot.store.preferences import Preferences
from ringi.config.settings import Settings


def build_review(settings: Settings) -> Review:
    paths = (settings.home.expanduser().absolute(), Path("ringi.toml").absolute())
    protected = Protected(tuple(map(str, paths)), settings.redis_prefix)
    return Review(protected, Reviewer(settings.reviewer_model, settings) if settings.reviewer_model else None)


def build_core(settings: Settings) -> Core:
    if not (settings.redis_url and settings.secret_key):
        raise ValueError("The core needs REDIS_URL and RINGI_SECRET_KEY.")
    store = Store(settings.redis_url.get_secret_value(), settings.redis_prefix)
    ledger = Ledger(store, settings.secret_key.get_secret_value().encode())
    updater = Updater(settings, store, ledger)
    access = Access(settings)
    reviews = JobQueue(store, "reviews", "ringi.workers.jobs.review")
    preferences, policies = Preferences(store), Policies(store)
    standings = Standings(policies)
    intake = Intake(settings, store, ledger, updater, preferences, standings, build_review(settings), reviews)
    gate = Gate(settings, store, ledger, updater, access, preferences, standings, intake)
    rulebook = Rulebook(gate, policies)
    desk = Desk(gate)
    answers = Answers(gate)
    for feature in (
        answers,
        RuleButtons(gate, rulebook, answers),
        CardCommands(gate),
        RuleCommands(rulebook, desk),
    ):
        feature.register(desk)
    return Core(settings, store, access, gate, Timers(settings, store, ledger, updater), desk, rulebook)
