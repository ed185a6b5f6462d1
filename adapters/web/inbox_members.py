from fastapi import APIRouter

from ringi.adapters.web.inbox_pages import Pages
from ringi.adapters.web.inbox_sessions import Door
from ringi.bot.core import Core


def add_member_routes(router: APIRouter, core: Core, door: Door, pages: Pages) -> None:
    pass
