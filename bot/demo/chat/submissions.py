"""What Slack's client does with a form before it is sent, and with the app's answer afterwards."""

from collections.abc import Mapping

from bot.demo.chat.controls import Answer
from bot.demo.chat.limits import Refusal
from bot.demo.chat.store import ChatStore
from bot.demo.chat.surfaces import Modal, Surface
from bot.demo.chat.workspace import Json


def form_state(surface: Surface, answers: Mapping[str, Answer]) -> Json:
    """Slack's `state.values`: each field's answer, or its initial value."""
    given = [(surface.control(name), answer) for name, answer in answers.items()]
    state: Json = {}
    for field in surface.fields:
        answer = next((answer for control, answer in given if control == field), field.initial)
        state.setdefault(field.block["block_id"], {})[field.action_id] = field.state(answer)
    return state


def form_errors(modal: Modal, state: Json) -> dict[str, str]:
    errors = {}
    for field in modal.fields:
        block_id = field.block["block_id"]
        answer = next(value for key, value in state[block_id][field.action_id].items() if key != "type")
        least, most = field.element.get("min_length", 0), field.element.get("max_length", 3000)
        if not answer and field.block["type"] == "input" and not field.block.get("optional"):
            errors[block_id] = "Please complete this required field."
        elif isinstance(answer, str) and not least <= len(answer) <= most:
            errors[block_id] = f"Please enter {least} to {most} characters."
    return errors


def settle(store: ChatStore, view_id: str, ack: Json, trigger_id: str) -> None:
    """Carry out the `response_action` of a submission's acknowledgement."""
    modal = store.find_modal(view_id)
    if not (modal and modal.open):
        return
    match ack.get("response_action"):
        case None | "clear":
            store.close_modal(modal)
        case "update":
            store.update_modal(modal, ack.get("view"))
            modal.trigger_id = trigger_id
        case "errors":
            inputs = {block["block_id"] for block in modal.blocks if block["type"] == "input"}
            if not ack.get("errors") or not inputs.issuperset(ack["errors"]):
                raise Refusal("invalid_errors", f"errors must name input blocks: {sorted(inputs)}")
            modal.errors, modal.changed = ack["errors"], store.mark_changed()
        case other:
            raise Refusal("invalid_response_action", str(other))
