"""One number for the state of a world, which peers compare to detect a desync."""

import hashlib
import struct

import numpy as np

from navkit.map.map import Map
from navkit.map.saving.map_file import digest_map
from navkit.scheduler.jobs import Scheduler
from navkit.steering.pool import AgentPool
from navkit.steering.saving import digest_agents

DIGEST_BYTES = 8


def checksum_of(map: Map, pool: AgentPool, scheduler: Scheduler) -> int:
    agents = digest_agents(pool)
    ids = np.array([job.id for job in scheduler.requests() if not job._is_external], "<i8")
    summed = b"".join([digest_map(map), struct.pack("<Q", agents), ids.tobytes()])
    return int.from_bytes(hashlib.blake2b(summed, digest_size=DIGEST_BYTES).digest(), "little")
