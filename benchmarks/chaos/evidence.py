"""Gathers what the checker reads, again and again until the run has settled or time is up."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import httpx

from benchmarks.chaos.checker import check, gave_up, job_of, shows
from benchmarks.chaos.people import press

_MAY_PASS = ("unsettled", "stale card")


def gather(rig, patience=45):
    evidence = {"requests": {}, "cards": {}, "secret": rig.secret, "verify": None, "unknown copies": 0}
    ids = {entry["request"] for entry in rig.journal.entries if "request" in entry}
    ids |= {id for place in rig.places.values() for id in place.requests()}
    ids |= _stored(rig)
    key = {"Authorization": f"Bearer {rig.api_key}"}
    with (
        httpx.Client(base_url=rig.url, headers=key, timeout=30, trust_env=False, verify=False) as api,
        ThreadPoolExecutor(2) as readers,
    ):
        began = None
        while ids:
            list(readers.map(lambda id: _read(rig, api, id, evidence), ids))
            evidence["journal"] = [_with_reply(entry) for entry in list(rig.journal.entries)]
            began = began or time.time()
            waiting = {finding.request for finding in check(evidence) if finding.point in _MAY_PASS}
            ids = {
                id for id in waiting if time.time() < _due(rig, evidence["requests"][id], began) + patience
            }
            for id in ids:
                evidence["unknown copies"] += _click_unknown_copy(rig, id, evidence)
            time.sleep(0.5 * bool(ids))
    verified = rig.ringi("audit", "verify")
    return evidence | {"verify": (verified.returncode, verified.stdout)}


def _stored(rig):
    """A proposal whose every reply was lost, and that got no card in a chat, is known to the gate alone."""
    lines = rig.ringi("audit", "list", "--json", "--limit", "0").stdout.splitlines()
    return {json.loads(line)["id"] for line in lines if line.startswith("{")}


def _due(rig, request, began):
    """When it should have settled. One whose executor gave up in an outage closes only by expiry."""
    if job_of(request) not in gave_up(rig.journal.all("ended")):
        return began
    changed = request["events"][-1]["at"]
    lapses = {"pending": request["expires_at"], "approved": changed + rig.expiry, "expired": changed}
    return max(began, lapses.get(request["state"], began))


def _read(rig, api, id, evidence):
    while id:
        if (found := api.get(f"/v1/requests/{id}")).status_code == 404:
            evidence["requests"][id] = None
            return
        request = found.raise_for_status().json()
        request |= api.get(f"/v1/requests/{id}/events").raise_for_status().json()
        if request["events"] and request["events"][-1]["state"] != request["state"]:
            request |= api.get(f"/v1/requests/{id}").raise_for_status().json()  # It moved between the reads.
        evidence["requests"][id] = request
        cards = _place(rig, request).cards(id, request["requester"])
        evidence["cards"][id] = [{"text": card.text, "buttons": list(card.buttons)} for card in cards]
        id = request["superseded_by"]


def _place(rig, request):
    return rig.places[request["requester"].partition(":")[0]]


def _with_reply(entry):
    return entry | {"told": entry["told"]() or None} if "told" in entry else entry


def _click_unknown_copy(rig, id, evidence):
    """Telegram cannot be asked about a post whose reply was lost. Such a copy is put right at a click."""
    request = evidence["requests"][id]
    if not request or not request["requester"].startswith("telegram:"):
        return False
    place, known = _place(rig, request), sum(event["type"] == "delivered" for event in request["events"])
    cards = place.cards(id)
    stale = [card for card in cards if not shows(vars(card), request["state"])]
    # Only once every copy that the gate knows of is right, so that the click hides no other fault.
    if (
        not stale
        or len(cards) - len(stale) < known
        or request["state"] in ("pending", "approved", "executing")
    ):
        return False
    label = "Deny" if "Deny" in stale[0].buttons else "View details"
    press(rig, place, request["requester"], id, stale[0], label)
    return True
