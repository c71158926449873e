"""A world as a document that an archive can hold, and back."""

from navkit.map.saving.archive import Document, require, whole
from navkit.map.saving.parts import LAST_ID
from navkit.saving.decoding import Decoder
from navkit.saving.encoding import Encoder
from navkit.saving.memento import Checkpoint, WorldParts, capture, reinstate
from navkit.steering.agents import Event
from navkit.steering.memento import has_sound_links, set_down_afresh
from navkit.steering.states import EventKind


def take_checkpoint(parts: WorldParts) -> Checkpoint:
    own = parts.is_planning, parts.reviews, parts.events.copy()
    return Checkpoint(parts, parts.map._editor.mark(), capture(parts), own)


def roll_back(parts: WorldParts, checkpoint: Checkpoint) -> None:
    parts.map._editor.return_to(checkpoint._mark)
    with parts.map._editor.working():
        reinstate(parts, checkpoint._memento)
    parts.is_planning, parts.reviews, events = checkpoint._own
    parts.events = events.copy()


def describe_world(parts: WorldParts, settings: Document) -> Document:
    """All but the map."""
    parts.map._editor.end_preview()
    external = [job.id for job in parts.scheduler.requests() if job._is_external]
    own = {
        "content": "world",
        "settings": settings,
        "reviews": parts.reviews,
        "events": [(agent._slot, agent._serial, int(kind)) for kind, agent in parts.events],
        "lost_jobs": [*parts.lost_jobs, *external],
    }
    return own | Encoder(parts.map, capture(parts)).document()


def fill_world(parts: WorldParts, document: Document) -> None:
    """The parts must be those of a new world on the saved map."""
    pool = parts.handles.pool
    decoder = Decoder(parts, parts.handles.orders, parts.planner, document)
    memento = decoder.memento(parts.end_round)
    rounds = sum(work is parts.planner for _, work, _, _ in memento.agenda.jobs)
    require(rounds <= 1, "the queue of jobs")
    with parts.map._editor.working():
        reinstate(parts, memento)
    require(has_sound_links(pool), "an agent's link")
    if decoder.under_way is not None:
        set_down_afresh(pool, decoder.under_way)
    parts.is_planning = rounds == 1
    parts.reviews = whole(document["reviews"], 0, LAST_ID, "a count")
    parts.lost_jobs = {
        id: parts.scheduler.cancelled_job(whole(id, 1, LAST_ID, "a job's id"))
        for id in document.get("lost_jobs", ())
    }
    parts.events = [
        Event(EventKind(kind), parts.handles.agent(slot, serial))
        for slot, serial, kind in document["events"]
    ]
