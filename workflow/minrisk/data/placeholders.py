"""The parts of a line that a program reads: placeholders, tags and addresses."""

from collections import Counter

import regex

ADDRESS = regex.compile(
    r"""
      (?:\b[a-z]+://|\bwww\.)[^\s<>"{}]*[\w/] | (?<![\w.+-])[\w.+-]++@[\w-]+(?:\.[\w-]+)+
    | (?:\b[A-Za-z]:|(?<!\S)\\)\\[^\s<>"{}%]*[\w\\]
    """,
    regex.VERBOSE,
)
_PRINTF = r"[-+0#']*(?:\d+|\*)?(?:\.(?:\d+|\*))?(?:hh|ll|[hlLqjzt](?=[diouxXfeEgGsc]))?[A-Za-z@]"
_TAG = r"""</?(?:[A-Za-z][\w:.-]*|\d+)(?:\s(?:"[^"]*"|[^<>])*+)?/?>"""
# Markdown's. A link's text, between its start and its end, is translated.
_CODE_SPAN = r"(?<![A-Za-z\d`])(?P<ticks>`++)[^`\s](?:[^`]*[^`\s])?(?P=ticks)(?![A-Za-z\d`])"
_LINK_END = r"""\]\((?:[^\s()]|\([^\s()]*\))++(?:\s"[^"]*")?\)"""
_LINK_START = rf"(?:(?<![A-Za-z])!)?\[(?=[^\[\]]*+{_LINK_END})"
_MARKUP = rf"""
      %% | %[A-Z_]{{2,}}% | %(?:\([\w.]+\)|\d+\$){_PRINTF} | (?<!\d)%(?:{_PRINTF}|[1-9](?!\d))
    | \{{\{{[^{{}}]*\}}\}}\}}? | \{{%[^{{}}]*%\}}
    | [$%\#]?\{{(?:\s*[^\s{{}}]*\s*|\w+\s*[,:][^{{}}]*)\}}
    | (?<!\w)\$[A-Za-z_]\w+ | {_TAG} | <!--.*?--> | &(?:[a-z]+|\#\d+|\#x[0-9a-fA-F]+);
    | \\[nt](?![a-z]) | {_CODE_SPAN} | {_LINK_START} | {_LINK_END}
"""
# An ICU message's branches are text to translate. What stands between them is markup.
_CHOICE = regex.compile(r"\{\s*\w+\s*,\s*(?:plural|selectordinal|select)\s*,")
_BRANCH = r"\s*(?:offset:\d+\s*)?=?\w+\s*\{"
_PLAIN = regex.compile(f"{ADDRESS.pattern} | (?P<markup>{_MARKUP})", regex.VERBOSE)
_WITH_CHOICES = regex.compile(
    rf"{ADDRESS.pattern} | (?P<markup>{_CHOICE.pattern}{_BRANCH} | \}}{_BRANCH} | \}}\s*\}}"
    rf"| {_MARKUP} | \#)",
    regex.VERBOSE,
)
_UNNAMED = regex.compile(rf"%{_PRINTF}|\{{(?::[^{{}}]*)?\}}|{_CHOICE.pattern}.*|\}}.*")
_TAG_NAME = regex.compile(r"<(/?)([\w:.-]+)")

Span = tuple[int, int]


def _matches(line: str, is_branch: bool = False) -> list[regex.Match[str]]:
    return list((_WITH_CHOICES if is_branch or _CHOICE.search(line) else _PLAIN).finditer(line))


def markup_spans(line: str, is_branch: bool = False) -> list[Span]:
    """Those of its placeholders and tags. In a branch of an ICU message, # is one."""
    return [match.span() for match in _matches(line, is_branch) if match["markup"]]


def choice_spans(line: str) -> list[Span]:
    """Those of what stands around and between the branches of its ICU messages."""
    found = _matches(line) if _CHOICE.search(line) else ()
    return [x.span() for x in found if x[0][0] == "}" or _CHOICE.match(x[0])]


def literal_spans(line: str) -> list[Span]:
    """Those of its placeholders, tags and addresses."""
    return [match.span() for match in _matches(line)]


def overwritten(line: str, spans: list[Span], filler: str) -> str:
    """With a filler for each character of the spans, so that all others keep their places."""
    characters = list(line)
    for start, end in spans:
        characters[start:end] = filler * (end - start)
    return "".join(characters)


def without_literals(line: str) -> str:
    return overwritten(line, literal_spans(line), " ")


def literals(line: str) -> list[str]:
    """What a translation must repeat. Languages differ in their plural forms, so an ICU message
    counts by its head and its end."""
    found = (match[0] for match in _matches(line))
    kept = (x for x in found if x != "#" and not (x[0] == "}" and x[-1] == "{"))
    return ["".join(head[0].split()) if (head := _CHOICE.match(x)) else x for x in kept]


def tag_name(text: str) -> str | None:
    return found[2] if (found := _TAG_NAME.match(text)) else None


def _badly_nested(marks: list[str]) -> int:
    """The closing tags that do not close the latest open one. A tag like <br> is never open."""
    tags = [found.groups() for found in map(_TAG_NAME.match, marks) if found]
    closed, opened, faults = {name for slash, name in tags if slash}, list[str](), 0
    for slash, name in tags:
        if not slash and name in closed:
            opened.append(name)
        elif slash:
            faults += not opened or opened.pop() != name
    return faults


def _unopened_links(marks: list[str]) -> int:
    return sum(x.startswith("](") - x.endswith("[") for x in marks)


def misplaced(wanted: list[str], found: list[str]) -> int:
    """How many of a translation's literals would break a program by their order, given the
    source's: placeholders that are filled in turn, tags that no longer nest, and a link's end
    without its start."""
    given, own = (
        [x for x in marks if x in others and _UNNAMED.fullmatch(x)]
        for marks, others in ((wanted, found), (found, wanted))
    )
    swapped = sum(map(str.__ne__, given, own)) if len(given) == len(own) else 0
    names = Counter(map(tag_name, found))
    paired = [x for x in found if names[tag_name(x)] > 1]
    unopened = _unopened_links(found) - _unopened_links(wanted)
    return swapped + max(_badly_nested(paired) - _badly_nested(wanted), 0) + max(unopened, 0)
