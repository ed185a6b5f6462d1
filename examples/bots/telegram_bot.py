"""Needs `ringi serve`, TELEGRAM_BOT_TOKEN, OPENAI_API_KEY and MODEL. Write to the bot."""

import os

from mailer import answer
from telegram.ext import Application, MessageHandler, filters

from ringi.telegram import attach

builder = Application.builder().token(os.environ["TELEGRAM_BOT_TOKEN"]).concurrent_updates(True)
application = builder.base_url(os.getenv("TELEGRAM_API_URL", "https://api.telegram.org") + "/bot").build()
cards = attach(application)


async def on_message(update, context):
    async with cards.acting_for(update) as turn:
        await update.message.reply_text(await answer(turn.text))


application.add_handler(MessageHandler(filters.UpdateType.MESSAGE & filters.TEXT, on_message))
application.run_polling()
