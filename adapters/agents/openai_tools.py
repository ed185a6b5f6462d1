"""Runs a function tool of the OpenAI Agents SDK under an approval."""

import copy
import inspect
import json
from typing import Any

from agents import (
    FunctionTool,
    RunContextWrapper,
    ToolInputGuardrailData,
    ToolInputGuardrailTripwireTriggered,
    ToolOutputFileContent,
    ToolOutputImage,
    ToolOutputText,
)
from agents import tool as sdk
from agents.agent_tool_state import get_agent_tool_state_scope, peek_agent_tool_run_result
from agents.function_schema import function_schema
from agents.tool_context import ToolContext
from pydantic import ValidationError

from ringi.adapters.agents.openai_run import Run, calling_gate, identity, parse
from ringi.adapters.agents.tool_gate import PAUSED, Refused, ToolCall, ToolGate, faults, misfit
from ringi.adapters.agents.words import revision
from ringi.client.approval import Approval


def gated_tool(tool: FunctionTool, gate: ToolGate, run: Run) -> FunctionTool:
    async def invoke(context: ToolContext[Any], arguments: str) -> Any:
        token = calling_gate.set(gate)
        try:
            if fault := _fault(tool, arguments):
                raise Refused(f"Correct its arguments: {fault}")
            named = [identity(context.tool_call), _paused_at(context)]
            history = run.follow(context, [])
            delegates = tool._is_agent_tool
            call = ToolCall(
                tool.qualified_name, parse(arguments), tool.description, named, history, context, delegates
            )
            async with gate.hold_async(call) as approval:
                return await _run(tool, context, call, approval)
        except Refused as refused:
            return _unchecked(context, str(refused))
        finally:
            calling_gate.reset(token)

    gated = copy.copy(tool)
    gated.on_invoke_tool = invoke
    gated.timeout_seconds = None  # It starts with the tool, not with the card.
    return gated


async def _run(tool: FunctionTool, context: ToolContext[Any], call: ToolCall, approval: Approval) -> Any:
    # Encoded afresh, so that a key given twice cannot be read in another way than the card shows.
    arguments = json.dumps(approval.input)
    if notice := revision(call.input, approval.input):
        context.tool_arguments = arguments
        if fault := _fault(tool, arguments) or await _objection(tool, context, approval):
            raise misfit(approval, fault)
    ran = await sdk._invoke_function_tool_with_metadata(
        function_tool=_watched(tool, approval), context=context, arguments=arguments
    )
    if _paused_at(context):
        approval.stopped = PAUSED
    if notice:
        return _unchecked(context, _told(notice, ran.output))
    return _unchecked(context, ran.output) if ran.is_sdk_generated_error else ran.output


def _watched(tool: FunctionTool, approval: Approval) -> FunctionTool:
    """The SDK turns a tool's errors into results, which would be reported as successes."""

    async def failed(context: RunContextWrapper[Any], error: Exception) -> Any:
        approval.error = f"{type(error).__name__}: {error}"
        return await sdk.maybe_invoke_function_tool_failure_error_function(
            function_tool=tool, context=context, error=error
        )

    async def timed_out(context: RunContextWrapper[Any], error: Exception) -> Any:
        approval.error = str(error)
        told = tool.timeout_error_function(context, error) if tool.timeout_error_function else str(error)
        return await told if inspect.isawaitable(told) else told

    watched = sdk.set_function_tool_failure_error_function(copy.copy(tool), failed)
    watched.timeout_error_function = timed_out
    return watched


def _fault(tool: FunctionTool, arguments: str) -> str | None:
    """Only a `@function_tool` can check its arguments without running."""
    if inspect.isfunction(function := getattr(tool, "__wrapped__", None)):
        schema = function_schema(function, use_docstring_info=False, strict_json_schema=False)
        try:
            schema.params_pydantic_model.model_validate(parse(arguments))
        except ValidationError as error:
            return faults(error.errors())
    return None


async def _objection(tool: FunctionTool, context: ToolContext[Any], approval: Approval) -> str | None:
    """The tool's guardrails have seen only the model's arguments."""
    approval.started = False
    for guardrail in tool.tool_input_guardrails or ():
        output = await guardrail.run(ToolInputGuardrailData(context, context.agent))  # type: ignore[arg-type]
        if output.behavior["type"] == "raise_exception":
            raise ToolInputGuardrailTripwireTriggered(guardrail, output)
        if output.behavior["type"] == "reject_content":
            return output.behavior["message"] or "A guardrail rejected it."
    approval.started = True
    return None


def _paused_at(context: ToolContext[Any]) -> list[object]:
    """The calls for which an agent that runs as this tool awaits the SDK's own approval."""
    scope = get_agent_tool_state_scope(context)
    result = context.tool_call and peek_agent_tool_run_result(context.tool_call, scope_id=scope)
    return [item.call_id for item in getattr(result, "interruptions", None) or ()]


def _told(notice: str, output: Any) -> Any:
    items = output if isinstance(output, list) else [output]
    if items and all(
        isinstance(each, ToolOutputText | ToolOutputImage | ToolOutputFileContent) for each in items
    ):
        return [ToolOutputText(text=notice), *items]
    if items and all(
        isinstance(each, dict) and each.get("type") in ("text", "image", "file") for each in items
    ):
        return [{"type": "text", "text": notice}, *items]
    return f"{notice}\n{output}"


def _unchecked(context: ToolContext[Any], output: Any) -> Any:
    """Exempts it from the tool's output schema, as the SDK does its own messages."""
    setattr(context, sdk._DEFAULT_FAILURE_HANDLED_ATTR, True)
    return output
