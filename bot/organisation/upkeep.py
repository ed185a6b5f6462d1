from ringi.bot.core import Core


def add_organisation(core: Core) -> None:
    pass
