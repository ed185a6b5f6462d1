from ringi.bot.core import Core


def add_members(core: Core) -> None:
    pass
