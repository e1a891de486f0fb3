"""Says "ready" in a known stack, and again in a new function once its input has a byte."""
import os


def leaf():
    os.write(1, b"ready\n")
    os.read(0, 1)


class Middle:
    def method(self):
        sorted([1], key=lambda item: leaf())


def outer():
    Middle().method()


def later():
    leaf()


outer()
later()
