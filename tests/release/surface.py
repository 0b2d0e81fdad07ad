"""The notation in which a public surface is written, and its file.

A surface maps names such as `route GET /api/v1/health` to entries. An entry lists members under `takes` (inputs),
`gives` (outputs) or `fields` (inputs or outputs, according to where the entry is referred to). A member's `type` lists
alternatives: a plain type's name, `=value` for a choice, `$name` for another entry, or a container with one such list
for each of its arguments. A member without a `type` is held to none, and one without a `default` has None.
"""

from pathlib import Path

import yaml

HERE = Path(__file__).parent


class Member(dict):
    """One parameter, field or answer. It takes one line of the file."""

    @classmethod
    def of(cls, types, *, required=False, **facts):
        facts = {"type": types or None, "required": required or None, **facts}
        return cls({name: value for name, value in facts.items() if value is not None})


def choice(value):
    return f"={value}"


def reference(name):
    return f"${name}"


def referred(alternative):
    """The name of the entry that an alternative refers to, if it refers to one."""
    return alternative[1:] if isinstance(alternative, str) and alternative.startswith("$") else None


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data):
        return True

    def represent_member(self, member):
        return self.represent_mapping("tag:yaml.org,2002:map", member, flow_style=True)


_Dumper.add_representer(Member, _Dumper.represent_member)


def to_text(surface):
    return yaml.dump(surface, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1000)


def from_text(text):
    return yaml.safe_load(text)
