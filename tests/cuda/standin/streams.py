"""Streams that do nothing until they must."""

import collections


class Stream:
    def __init__(self, gpu):
        self.gpu, self.pending, self.queued = gpu, collections.deque(), 0

    @property
    def finished(self):
        return self.queued - len(self.pending)

    def add(self, work):
        self.pending.append(work)
        self.queued += 1

    def mark(self):
        return Mark(self, self.queued)

    def drain(self):
        self.mark().reach()


class Mark(collections.namedtuple("Mark", "stream position")):
    """A point in a stream, as an event records it."""

    def is_reached(self):
        return self.stream.finished >= self.position

    def reach(self):
        while not self.is_reached():
            self.stream.pending.popleft()()
