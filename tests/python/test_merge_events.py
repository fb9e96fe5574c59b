"""The reader through which merge parses a report's events."""

import json
import tracemalloc

import pytest

from gpuprof._job import events

EVENTS = [{"ph": "X", "name": 'a "traceEvents": [ ] é', "ts": 1.5, "args": {"grid": [1, 2]}}, {}]
SECTIONS = {"number": 1.25e-30, "text": "traceEvents", "nested": {"traceEvents": [{"ph": "?"}]}}


def read(tmp_path, text):
    (tmp_path / "trace.json").write_text(text, encoding="utf-8")
    return list(events.read_events(tmp_path / "trace.json"))


@pytest.mark.parametrize("layout", [{"separators": (",", ":")}, {"indent": "\t"}])
@pytest.mark.parametrize("items", [EVENTS, []])
def test_other_sections_are_skipped_wherever_a_chunk_ends(tmp_path, monkeypatch, layout, items):
    text = json.dumps({**SECTIONS, "traceEvents": items, "z": [1]}, ensure_ascii=False, **layout)
    for chunk in range(1, len(text)):
        monkeypatch.setattr(events, "_CHUNK", chunk)
        assert read(tmp_path, text) == items


def test_a_file_that_is_cut_short_is_an_error(tmp_path):
    text = json.dumps({**SECTIONS, "traceEvents": EVENTS})
    for length in range(len(text) - 1):
        with pytest.raises(json.JSONDecodeError):
            read(tmp_path, text[:length])


def test_memory_does_not_grow_with_the_events(tmp_path):
    path = tmp_path / "trace.json"
    path.write_text(json.dumps({"traceEvents": [{"name": "k" * 400}] * 20_000}))
    tracemalloc.start()
    try:
        assert sum(1 for _ in events.read_events(path)) == 20_000
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 10
    finally:
        tracemalloc.stop()


def test_a_long_section_is_decoded_only_a_few_times(tmp_path, monkeypatch):
    attempts = []

    class Counting(json.JSONDecoder):
        def raw_decode(self, text, at):
            attempts.append(len(text) - at)
            return super().raw_decode(text, at)

    monkeypatch.setattr(events, "_DECODER", Counting())
    text = json.dumps({"section": ["x" * 100] * 40_000, "traceEvents": []})
    assert read(tmp_path, text) == []
    assert sum(attempts) < 4 * len(text)
