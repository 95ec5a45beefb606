"""A file in memory, for the targets that read one."""

import os

_descriptor = os.memfd_create("fuzz")
PATH = f"/proc/self/fd/{_descriptor}"


def holding(content):
    os.ftruncate(_descriptor, 0)
    os.pwrite(_descriptor, content, 0)
    return PATH
