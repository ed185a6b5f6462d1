"""Needs `ringi serve`, SLACK_BOT_TOKEN, SLACK_APP_TOKEN, OPENAI_API_KEY and MODEL. Mention or DM it."""

import asyncio
import html

from mailer import answer
from slack_bolt.adapter.socket_mode.async_handler import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp

from ringi.slack import attach

app = AsyncApp()
cards = attach(app)


@app.event("app_mention")
async def on_mention(body, event, say):
    async with cards.acting_for(body) as turn:
        await say(html.escape(await answer(turn.text), quote=False), thread_ts=event.get("thread_ts"))


@app.event("message")
async def on_message(body, event, say):
    if event.get("channel_type") == "im" and not event.get("subtype"):
        await on_mention(body, event, say)


async def main():
    await AsyncSocketModeHandler(app).start_async()


asyncio.run(main())
