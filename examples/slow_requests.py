"""A server that saves its last second whenever a request is slow.

    python slow_requests.py [PORT]
    curl 'localhost:8000/?length=64'      is quick
    curl 'localhost:8000/?length=30000'   is slow, and leaves slow-1.json

Open the file in Perfetto, or with `gpuprof report`.
"""

import itertools
import sys
import threading
import time
import timeit
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import torch

import gpuprof

SLOW_S = 0.1
REST_S = 10  # between two files, so that a bad minute does not fill the disk


class Model:
    def __init__(self):
        layer = torch.nn.TransformerEncoderLayer(1024, 16, 4096, batch_first=True)
        self.layers = torch.nn.TransformerEncoder(layer, 24).to("cuda", torch.bfloat16).eval()

    @torch.no_grad()
    def answer(self, length):
        with gpuprof.range("request"):  # with an id in its name, memory would grow
            prompt = torch.randn(1, length, 1024, device="cuda", dtype=torch.bfloat16)
            return self.layers(prompt)[0, -1].argmax().item()


def launches_in_a_second(model):
    """At full load. A server that is less busy keeps more than a second."""
    quickest_s = min(timeit.repeat(lambda: model.answer(64), number=1, repeat=20))
    with gpuprof.profile() as p:
        model.answer(64)
    return round(len(p.report.launches) / quickest_s)


def save_when_asked(profiler, asked):
    """On a thread of its own, so that no request waits for the file."""
    for number in itertools.count(1):
        asked.wait()
        profiler.snapshot().save(f"slow-{number}.json")
        print(f"saved slow-{number}.json", flush=True)
        time.sleep(REST_S)
        asked.clear()


def main(port="8000"):
    model = Model()
    was_slow = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            start = time.monotonic()
            length = parse_qs(urlsplit(self.path).query).get("length", ["64"])[0]
            token = model.answer(int(length))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"%d\n" % token)
            if time.monotonic() - start > SLOW_S:
                was_slow.set()

    # The oldest rows make way for the newest, so the capture can run for as long as the server.
    with gpuprof.profile(keep="last", max_launches=launches_in_a_second(model)) as profiler:
        threading.Thread(target=save_when_asked, args=(profiler, was_slow), daemon=True).start()
        with HTTPServer(("127.0.0.1", int(port)), Handler) as server:
            print(f"listening on port {server.server_port}", flush=True)
            server.serve_forever()


if __name__ == "__main__":
    main(*sys.argv[1:])
