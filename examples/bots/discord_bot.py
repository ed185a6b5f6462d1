"""Needs `ringi serve`, DISCORD_TOKEN, OPENAI_API_KEY and MODEL. Mention the bot."""

import os

import discord
from mailer import answer

from ringi.discord import attach

bot = discord.Client(intents=discord.Intents.default(), allowed_mentions=discord.AllowedMentions.none())
cards = attach(bot)


@bot.event
async def on_message(message):
    if bot.user in message.mentions and not message.author.bot:
        async with cards.acting_for(message) as turn:
            await message.channel.send(await answer(turn.text))


bot.run(os.environ["DISCORD_TOKEN"])
