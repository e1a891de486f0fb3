"""Runs inside a debugger, and carries out the calls that debuggers.py sends."""
import importlib
import json
import os


def main(name):
    requests, replies = map(int, os.environ.pop("DRIVER_PIPES").split())
    os.set_inheritable(requests, False)
    os.set_inheritable(replies, False)
    session = importlib.import_module(f"in_{name}").Session()
    with open(requests) as reader, open(replies, "w") as writer:
        for line in reader:
            method, arguments = json.loads(line)
            try:
                reply = [True, getattr(session, method)(*arguments)]
            except Exception as error:
                reply = [False, str(error)]
            print(json.dumps(reply), file=writer, flush=True)
    session.end()
