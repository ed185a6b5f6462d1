"""An agent of the OpenAI Agents SDK, whose tool calls wait for approval.

Beside `ringi serve`, with OPENAI_API_KEY set: python examples/openai_agent.py MODEL
"""

import sys

from agents import Agent, OpenAIChatCompletionsModel, RunConfig, Runner, function_tool
from openai import AsyncOpenAI

from ringi.openai_agents import gate


@function_tool
def send_email(to: str, body: str) -> str:
    """Sends an e-mail."""
    print(f"Sending to {to}: {body}")
    return "Sent."


model = OpenAIChatCompletionsModel(sys.argv[1], AsyncOpenAI())
agent = gate(Agent("Assistant", model=model, tools=[send_email]), tools={"send_email": {"target_from": "to"}})
prompt = "Tell finance@example.com that the summary is ready."
print(Runner.run_sync(agent, prompt, run_config=RunConfig(tracing_disabled=True)).final_output)
