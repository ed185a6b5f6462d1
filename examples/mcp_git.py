"""An agent that knows nothing of Ringi, with the git MCP server behind `ringi mcp`.

pip install mcp-server-git
ringi serve &
export OPENAI_API_KEY=… MODEL=…
python examples/mcp_git.py /path/to/repository "Make a branch for the login fix"
"""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters
from openai import AsyncOpenAI


async def work(git: Client, task: str) -> str:
    tools = [
        {
            "type": "function",
            "function": {"name": tool.name, "description": tool.description, "parameters": tool.input_schema},
        }
        for tool in (await git.list_tools()).tools
    ]
    messages = [{"role": "user", "content": task}]
    async with AsyncOpenAI() as openai:
        while True:
            reply = await openai.chat.completions.create(
                model=os.environ["MODEL"], messages=messages, tools=tools
            )
            message = reply.choices[0].message
            if not message.tool_calls:
                return message.content
            messages.append(message.model_dump(exclude_none=True))
            for call in message.tool_calls:
                result = await git.call_tool(call.function.name, json.loads(call.function.arguments))
                text = "\n".join(part.text for part in result.content)
                messages.append({"role": "tool", "tool_call_id": call.id, "content": text})


def gated_git(repository: str) -> Client:
    server = [sys.executable, "-m", "mcp_server_git", "--repository", repository]
    gated = ["-m", "ringi", "mcp", "--name", "git", "--trust", "--", *server]
    settings = {name: value for name, value in os.environ.items() if name.startswith("RINGI_")}
    return Client(StdioServerParameters(command=sys.executable, args=gated, env=settings))


async def main(repository: str, task: str) -> None:
    async with gated_git(repository) as git:
        print(await work(git, f"In the repository {repository}: {task}"))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
