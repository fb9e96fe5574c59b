"""Reads a saved file as a trace viewer does, and fails where a viewer would report an error."""

import json
from collections import defaultdict


def start_ns(event):
    return round(event["ts"] * 1000)


def end_ns(event):
    return start_ns(event) + round(event["dur"] * 1000)


class Timeline:
    """Each slice gets a "path": the names of the slices around it, and its own."""

    def __init__(self, path):
        events = json.loads(path.read_text(encoding="utf-8"))["traceEvents"]
        slices = [event for event in events if event["ph"] == "X"]
        self.slices = sorted(slices, key=lambda event: (start_ns(event), -event["dur"]))
        self.arrows = []
        self._nest()
        self._join()

    def of(self, *categories):
        return [event for event in self.slices if event["cat"] in categories]

    def paths(self, *categories):
        return [event["path"] for event in self.of(*categories)]

    def _nest(self):
        stacks = defaultdict(list)
        for event in self.slices:
            stack = stacks[event["pid"], event["tid"]]
            while stack and end_ns(stack[-1]) <= start_ns(event):
                stack.pop()
            assert not stack or end_ns(event) <= end_ns(stack[-1]), "slices overlap"
            stack.append(event)
            event["path"] = "/".join(each["name"] for each in stack)

    def _join(self):
        starts = {}
        for event in self.slices:
            if event.get("flow_out"):
                assert starts.setdefault(event["bind_id"], event) is event, "an id is used twice"
            elif event.get("flow_in"):
                self.arrows.append((starts[event["bind_id"]], event))
        assert {start["bind_id"] for start, _ in self.arrows} == set(starts), "an arrow has no end"
