"""A Griffe extension that gives the API pages the docstrings that `help()` shows, as Markdown.

Griffe reads the source, but `@public` adds the shared options to a docstring only when its module is imported.
"""

import inspect
import re

import griffe

import offdiag

PAGE_NAME = re.compile(r"\bdocs/(\w+\.md(?:#[\w-]+)?)")
DOCTEST = re.compile(r"(?m)^>>> .*(?:\n.+)*")


class CompletedDocstrings(griffe.Extension):
    def on_package(self, *, pkg, **_):
        for name in offdiag.__all__:
            documented, imported = pkg[name], getattr(offdiag, name)
            complete(documented, imported)
            for member in documented.all_members.values() if documented.is_class else ():
                if member.is_function or "property" in member.labels:
                    complete(member, getattr(imported, member.name))


def complete(documented, imported):
    if documented.docstring and imported.__doc__:
        linked = PAGE_NAME.sub(r"[\1](../\1)", inspect.cleandoc(imported.__doc__))
        documented.docstring.value = DOCTEST.sub(r"```pycon\n\g<0>\n```", linked)
