"""The agent behind the three example bots: one model call and one gated tool, which only prints."""

import json
import os

from openai import AsyncOpenAI

import ringi

model = AsyncOpenAI()
FIELDS = {"to": {"type": "string"}, "body": {"type": "string"}}
PARAMETERS = {"type": "object", "properties": FIELDS, "required": list(FIELDS)}
TOOL = {"type": "function", "function": {"name": "send_email", "parameters": PARAMETERS}}


@ringi.gate(kind="message", target_from="to")
async def send_email(to: str, body: str) -> str:
    """Send an e-mail."""
    print(f"SENT to {to}: {body}", flush=True)
    return "The e-mail was sent."


async def answer(text: str) -> str:
    completion = await model.chat.completions.create(
        model=os.environ["MODEL"], messages=[{"role": "user", "content": text}], tools=[TOOL]
    )
    reply = completion.choices[0].message
    if not reply.tool_calls:
        return reply.content or "I have no answer."
    try:
        return await send_email(**json.loads(reply.tool_calls[0].function.arguments))
    except ringi.NotApproved as refusal:
        return f"The e-mail was not sent. {refusal}"
