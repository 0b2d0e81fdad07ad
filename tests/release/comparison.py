"""What one surface has taken away from another."""

from tests.release.surface import referred

_ROOTS = ("route ", "command ", "settings", "package ")
_TEXT = ("string", "str")


def losses(then, now):
    """One line for each change that could break a program written against `then`."""
    comparison, found = _Comparison(then, now), []
    for name in then:
        if name not in now and name.startswith((*_ROOTS, "schema ")):
            found.append(f"{name} is gone")
        elif name.startswith(_ROOTS):
            found += comparison.entries(name, name, name, is_input=False)
    return found


class _Comparison:
    """References are followed on both sides, so entries are matched by where they are used and not by name."""

    def __init__(self, then, now):
        self._then = then
        self._now = now
        self._open = set()

    def entries(self, old_name, new_name, place, *, is_input):
        pair = (old_name, new_name, is_input)
        if pair in self._open:
            return []
        self._open.add(pair)
        found = []
        for part, holds_inputs in (("takes", True), ("gives", False), ("fields", is_input)):
            old, new = self._then[old_name].get(part, {}), self._now[new_name].get(part, {})
            found += self._members(old, new, place, is_input=holds_inputs)
        self._open.remove(pair)
        return found

    def _members(self, old, new, place, *, is_input):
        found = []
        for name, member in old.items():
            here = f"{place} > {name}"
            if name not in new:
                found.append(f"{here} is gone")
                continue
            found += self._types(member.get("type", []), new[name].get("type", []), here, is_input=is_input)
            if is_input:
                found += _input_changes(member, new[name], here)
        if is_input:
            found += [
                f"{place} > {name} is now required"
                for name, member in new.items()
                if member.get("required") and not old.get(name, {}).get("required")
            ]
        return found

    def _types(self, old, new, place, *, is_input):
        """Each old alternative must live on in a new one. If none holds it, the nearest says what is lost."""
        found = []
        for alternative in old:
            if not is_input and _is_choice(alternative) and any(each in new for each in _TEXT):
                continue  # an answer that may be any text may still be this one
            attempts = [
                self._alternatives(alternative, candidate, place, is_input=is_input)
                for candidate in new
                if _kind(candidate) == _kind(alternative)
            ]
            found += min(attempts, key=len, default=[f"{place} can no longer be {alternative}"])
        return found

    def _alternatives(self, old, new, place, *, is_input):
        if referred(old):
            return self.entries(referred(old), referred(new), place, is_input=is_input)
        found = []
        if isinstance(old, dict):
            for container, arguments in old.items():
                for old_types, new_types in zip(arguments, new[container], strict=True):
                    found += self._types(old_types, new_types, place, is_input=is_input)
        return found


def _is_choice(alternative):
    return isinstance(alternative, str) and alternative.startswith("=")


def _kind(alternative):
    """Only alternatives of one kind can be compared: two schemas, two arrays, or the same plain type or choice."""
    if name := referred(alternative):
        return ("entry", name.split()[0])
    if isinstance(alternative, dict):
        return [(container, len(arguments)) for container, arguments in alternative.items()]
    return alternative


def _input_changes(old, new, place):
    facts = [fact for fact in old if fact not in ("type", "required", "default")]
    if not old.get("required"):
        facts.append("default")
    return [
        f"{place}: {fact} was {old.get(fact)!r} and is {new.get(fact)!r}"
        for fact in facts
        if old.get(fact) != new.get(fact)
    ]
