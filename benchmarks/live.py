"""How long the live tutor takes over a message: python benchmarks/live.py [MODEL]"""

import sys
import time
from itertools import islice
from statistics import median

from tutorium import LiveTutor, read_rooms

ROOMS = 3

if __name__ == "__main__":
    seconds: dict[str, list[float]] = {"silent": [], "writing": []}
    with LiveTutor("Warming up", model=sys.argv[1] if sys.argv[1:] else None) as first:
        for room in islice(read_rooms("starter:test"), ROOMS):
            with first.another_group(room.topic.text, [student.name for student in room.students]) as tutor:
                for message in (message for message in room.messages if message.role == "student"):
                    started = time.perf_counter()
                    judgment = tutor.hear(message.speaker, message.text)
                    seconds["writing" if judgment.why else "silent"].append(time.perf_counter() - started)
    for kind, each in seconds.items():
        if each:
            print(f"{kind}: {len(each)} messages, median {median(each):.2f} s, most {max(each):.2f} s")
