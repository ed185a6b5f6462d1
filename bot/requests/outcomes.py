from ringi.bot.core import Core


def add_outcomes(core: Core) -> None:
    pass
